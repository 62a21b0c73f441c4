import { get, seldom } from "./api.js";
import { field, h, offer, remember } from "./dom.js";
import { PeriodPicker } from "./period.js";
import { ownerChoices } from "./teams.js";

/**
 * Builds the form of a page that covers all owners or one, and perhaps a period.
 * @param {string} page @param {Params} params is changed in place @param {() => void} again @param {boolean} hasPeriod
 */
export function filterForm(page, params, again, hasPeriod) {
  const choose = (/** @type {Params} */ chosen) => {
    remember(page, Object.assign(params, chosen));
    again();
  };
  const period = new PeriodPicker([], choose);
  const owner = h("select", { name: "owner" });
  owner.addEventListener("change", () => choose({ owner: owner.value }));
  // No group has this status, so the answer has only the owners.
  const owners = seldom(async () => /** @type {Overview} */ (await get("overview", { status: "none" })).owners);
  if (hasPeriod) params.from ||= "7d";
  return {
    element: h("form", "short", hasPeriod && period.element, field("Owner", owner)),
    async load() {
      const labels = await owners({});
      return () => {
        period.show(params);
        offer(owner, ownerChoices(labels), params.owner ?? "");
      };
    },
  };
}
