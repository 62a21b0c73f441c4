// The forms that narrow what a page shows. Each choice goes into the link, and back to the list's first page.
import { get, seldom } from "./api.js";
import { field, h, offer } from "./dom.js";
import { remember } from "./place.js";
import { ownerChoices } from "./teams.js";

/** @typedef {(chosen: Params, typedIn?: string) => void} Choose */

/** @param {Params} params is changed in place @param {() => void} again @returns {Choose} */
export const chooser = (params, again) => (chosen, typedIn) => {
  remember(Object.assign(params, chosen, { page: "" }), typedIn);
  again();
};

/** @param {string} classes @param {Child[]} fields */
export function filterForm(classes, ...fields) {
  const form = h("form", classes, fields);
  form.addEventListener("submit", (event) => event.preventDefault());
  return form;
}

/** @param {Params} params @param {Choose} choose @param {string} placeholder */
export function searchField(params, choose, placeholder) {
  const input = h("input", { type: "search", name: "search", value: params.search ?? "", placeholder, autocapitalize: "off" });
  input.addEventListener("input", () => choose({ search: input.value }, "search"));
  return field("Search", input, "wide");
}

/** A field with nothing to choose from is hidden. @param {string} label @param {Params} params @param {Choose} choose */
export function selectField(label, params, choose) {
  const name = label.toLowerCase();
  const select = h("select", { name });
  const element = field(label, select);
  select.addEventListener("change", () => choose({ [name]: select.value }));
  return {
    element,
    /** @param {[value: string, text: string][]} choices */
    offer(choices) {
      offer(select, [["", "All"], ...choices], params[name] ?? "");
      element.hidden = select.length < 2;
    },
  };
}

/** Gives the fields that choose a cluster and an owner. @param {Params} params @param {Choose} choose */
export function scopeFields(params, choose) {
  const [cluster, owner] = ["Cluster", "Owner"].map((label) => selectField(label, params, choose));
  return {
    elements: [cluster.element, owner.element],
    /** @param {Status} status @param {string[]} owners */
    offer({ clusters }, owners) {
      cluster.offer(clusters.length > 1 ? clusters.map((c) => [c.cluster, c.cluster]) : []);
      owner.offer(ownerChoices(owners));
    },
  };
}

/** No group has the status "none", so the answer has only the owners. */
export const allOwners = seldom(async () => /** @type {Overview} */ (await get("overview", { status: "none" })).owners);
