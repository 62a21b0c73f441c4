// Helpers that build the DOM. They use only text nodes and attributes, so no name from Kafka can become markup.

/** @param {Child[]} children @returns {(Node | string)[]} */
function flatten(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return flatten(child);
    if (child === false || child === null || child === undefined) return [];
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

const focusable = "a, button, summary";

/**
 * Replaces an element's contents, and keeps the keyboard focus and the sections that the user has opened.
 * It skips the update while the user has text selected in the element.
 * @param {Element} element @param {Child[]} children
 */
export function fill(element, ...children) {
  const selection = getSelection();
  if (selection && !selection.isCollapsed && element.contains(selection.anchorNode)) return;
  const key = (/** @type {Element} */ e) => e.getAttribute("data-key") ?? `${e.getAttribute("href")} ${e.textContent}`;
  const focused = document.activeElement && element.contains(document.activeElement) ? key(document.activeElement) : null;
  const open = new Map([...element.querySelectorAll("details")].map((d) => [key(d.children[0]), d.open]));
  const scrolled = [...element.querySelectorAll(".scroll")].map((e) => e.scrollLeft);

  element.replaceChildren(...flatten(children));
  for (const details of element.querySelectorAll("details")) details.open = open.get(key(details.children[0])) ?? details.open;
  element.querySelectorAll(".scroll").forEach((e, i) => { e.scrollLeft = scrolled[i] ?? 0; });
  const again = [...element.querySelectorAll(focusable)].find((e) => key(e) === focused);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/** @param {string} title @param {Child[]} children */
export const card = (title, ...children) => h("section", "card", h("h2", "", title), children);

/**
 * @template R
 * @param {R[]} rows
 * @param {[heading: string, classes: string, cell: (row: R) => Child][]} columns
 * @param {string} ifEmpty
 * @param {(row: R) => string} [rowClass]
 */
export function table(rows, columns, ifEmpty, rowClass) {
  if (rows.length === 0) return h("p", "faint", ifEmpty);
  return h("div", "scroll", h("table", "",
    h("thead", "", h("tr", "", columns.map(([heading, classes]) => h("th", { class: classes, scope: "col" }, heading)))),
    h("tbody", "", rows.map((row) => h("tr", rowClass?.(row) ?? "", columns.map(([, classes, cell]) => h("td", classes, cell(row))))))));
}

/** @param {string} text @param {HTMLElement} control @param {string} [classes] */
export const field = (text, control, classes = "") => h("label", classes, text, control);

/**
 * Sets the options of a select. The chosen value stays selected, even if it is no longer among the options.
 * @param {HTMLSelectElement} select @param {[value: string, text: string][]} options @param {string} chosen
 */
export function offer(select, options, chosen) {
  if (document.activeElement === select) return;
  if (!options.some(([value]) => value === chosen)) options.push([chosen, chosen]);
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value, false, value === chosen)));
}

/** @param {string} page @param {Record<string, string>} [params] */
export function address(page, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return `#/${page}${query && `?${query}`}`;
}

/** @param {{cluster?: string, group?: string}} of @param {string} [text] */
export const groupLink = ({ cluster = "", group = "" }, text = group) => h("a", { href: address("group", { cluster, group }) }, text);

/** @type {Record<string, [classes: string, symbol: string]>} */
const looks = {
  critical: ["critical", "▲"], warning: ["warning", "◆"], info: ["info", "●"], pending: ["warning", "◔"], ok: ["good", "✓"],
  blind: ["blind", "?"], stale: ["blind", "?"], unknown: ["blind", "?"], failing: ["critical", "▲"],
};

/**
 * Shows a state as a symbol and a word, so that nothing depends on colour alone.
 * @param {string} state @param {string} [text]
 */
export function badge(state, text = state) {
  const [classes, symbol] = looks[state] ?? ["faint", "○"];
  return h("span", `badge ${classes}`, h("span", { "aria-hidden": "true" }, `${symbol} `), text);
}

/** @param {Group} group */
export const groupBadge = (group) => badge(group.status === "firing" ? group.severity ?? "" : group.status);
