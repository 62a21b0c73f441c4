import { get, seldom } from "./api.js";
import { fill, h, missing } from "./dom.js";
import { allOwners, chooser, filterForm, scopeFields } from "./filter.js";
import { clock, plural } from "./format.js";
import { keptDays } from "./incidents.js";
import { PeriodPicker } from "./period.js";
import { tableCard } from "./table.js";

/** @param {Params} params @param {() => void} again @returns {Page} */
export function report(params, again) {
  if (!params.to) params.from ||= "7d";
  const choose = chooser(params, again);
  const [period, scope] = [new PeriodPicker(choose, keptDays), scopeFields(params, choose)];
  const content = h("div", "stack");
  /** @type {(params: Params) => Promise<Report>} */
  const read = seldom((asked) => get("report", asked));
  return {
    title: "Report",
    nodes: [h("h1", "", "Report"), filterForm("short", period.elements, scope.elements), content],
    async load(status) {
      const [body, owners] = await Promise.all([read(params), allOwners({})]);
      const [objectives, causes, rules, headroom] = body.tables.map(tableCard);
      return () => {
        period.show(params);
        scope.offer(status, owners);
        fill(content, missing(body), h("p", "", `From ${clock(body.from)} to ${clock(body.to)}: ${plural(body.incidents, "incident")}.`),
          objectives, h("div", "halves", causes, rules), headroom);
      };
    },
  };
}
