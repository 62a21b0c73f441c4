// Helpers that build the DOM. They use only text nodes and attributes, so no name from Kafka can become markup.
import { cause } from "./format.js";
import { address, here } from "./place.js";

/** Each refresh brings it up to date. */
export const site = { hasClusters: false };

/** @param {Child[]} children @returns {(Node | string)[]} */
export function flatten(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return flatten(child);
    if (child === false || child === null || child === undefined || child === "") return [];
    return [typeof child === "number" ? String(child) : child];
  });
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string | Record<string, string | boolean>} attributes or just its classes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...flatten(children));
  return element;
}

/** Finds an element of index.html. @param {string} selector */
export const element = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** Makes a data-key, which must be unique within what one call of fill draws. @param {(string | number)[]} parts */
export const keyOf = (...parts) => JSON.stringify(parts);

/**
 * Changes an element's contents in place, so that what is under the pointer or has the focus stays the same element.
 * An element with a data-key keeps its identity when it moves. Listeners and styles on the new contents are not taken over.
 * @param {Element} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const focused = document.activeElement;
  window.morphdom(parent, h("div", "", children), {
    childrenOnly: true,
    getNodeKey: (node) => (node instanceof HTMLElement ? node.dataset.key : undefined),
    onBeforeElUpdated(shown, next) {
      if (shown instanceof HTMLDetailsElement) next.toggleAttribute("open", shown.open);
      return true;
    },
  });
  const wasMoved = focused instanceof HTMLElement && focused.isConnected && focused !== document.activeElement;
  if (wasMoved) focused.focus({ preventScroll: true });
}

/** @param {string} title @param {Child[]} children */
export const card = (title, ...children) => h("section", { class: "card", "data-key": keyOf("card", title) }, h("h2", "", title), children);

/** @param {{cause: string, origin?: string}} of a group or an incident */
export const causeAndOrigin = (of) => [cause(of.cause), of.origin && h("div", "faint name", `from ${of.origin}`)];

/** Says why an answer of the API may not be whole. @param {{missing?: string[]}} answer */
export const missing = (answer) => answer.missing?.map((why) => h("p", "blind", `This may not be all: ${why}`));

/** @param {string} text @param {HTMLElement} control @param {string} [classes] */
export const field = (text, control, classes = "") => h("label", classes, text, control);

/**
 * Sets the options of a select. The chosen value stays selected, even if it is no longer among the options.
 * @param {HTMLSelectElement} select @param {[value: string, text: string][]} options @param {string} chosen
 */
export function offer(select, options, chosen) {
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  const hasTheSame = all.length === select.length && all.every(([value], i) => value === select.options[i].value);
  if (!hasTheSame) select.replaceChildren(...all.map(([value]) => new Option("", value))); // this would close an open list
  all.forEach(([, text], i) => {
    if (select.options[i].text !== text) select.options[i].text = text;
  });
  if (select.value !== chosen) select.value = chosen;
}

/** Names a thing's cluster, if there are several. @param {string} cluster */
export const inCluster = (cluster) => site.hasClusters && cluster && h("span", "faint name", ` in ${cluster}`);

/** @param {{cluster?: string, group?: string}} of @param {string} [text] */
export const groupLink = ({ cluster = "", group = "" }, text = group) => [h("a", { href: address("group", { cluster, group }) }, text), inCluster(cluster)];

/** Leads to the group upstream, or else to a page's list of all that have the origin. @param {string} page @param {Params} params with the origin */
export function originLink(page, params) {
  const upstream = params.origin.match(/^group (.*)$/s)?.[1];
  return h("a", { href: upstream ? address("group", { cluster: params.cluster, group: upstream }) : address(page, params) }, params.origin);
}

/** Shows the filters that only a link can set. @param {Params} params @param {string[]} names */
export const narrowedTo = (params, ...names) => names.map((name) => params[name] && h("p", "", `Only those of the ${name} `, h("strong", "", params[name]), ". ",
  h("a", { href: address(here()[0], { ...params, [name]: "", page: "" }) }, "Show the others too")));
