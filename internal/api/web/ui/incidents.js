import { get, seldom } from "./api.js";
import { state } from "./badge.js";
import { causeAndOrigin, fill, h, inCluster, missing, narrowedTo } from "./dom.js";
import { allOwners, chooser, filterForm, scopeFields, searchField } from "./filter.js";
import { clock, count } from "./format.js";
import { PeriodPicker } from "./period.js";
import { address } from "./place.js";
import { pager, table } from "./table.js";

/** For how many days an incident is kept. */
export const keptDays = 90;

/** @param {Params} params @param {() => void} again @returns {Page} */
export function incidents(params, again) {
  params.from ||= params.to ? `${keptDays}d` : "7d";
  const choose = chooser(params, again);
  const [period, scope] = [new PeriodPicker(choose, keptDays), scopeFields(params, choose)];
  const list = h("section", "card paged");
  /** @type {(params: Params) => Promise<IncidentPage>} */
  const read = seldom((asked) => get("incident-pages", asked));
  return {
    title: "Incidents",
    nodes: [h("h1", "", "Incidents"), filterForm("", searchField(params, choose, "Group, cause, origin, rule or id"), period.elements, scope.elements), list],
    async load(status) {
      const [body, owners] = await Promise.all([read(params), allOwners({})]);
      return () => {
        period.show(params);
        scope.offer(status, owners);
        fill(list, narrowedTo(params, "group", "origin", "storm"), incidentTable(body), body.rows.length > 0 && pager(body),
          body.older && h("p", "", h("a", { href: address("incidents", { ...params, to: body.older, page: "0" }) }, "Older ones")));
      };
    },
  };
}

/** @param {IncidentPage} body */
export const incidentTable = (body) => [missing(body), table(body.rows, [
  ["State", "bare", (one) => state(one.shown.state)],
  ["Incident", "lead", (one) => [h("a", { href: address("incident", { id: one.id }) }, one.shown.title), inCluster(one.cluster),
    h("div", "faint", `began ${clock(one.onset_at)}`, one.shown.parts && ` · ${one.shown.parts}`,
      one.acknowledged && ` · acknowledged by ${one.acknowledged.author || "someone"}`)]],
  ["Paged for", "", causeAndOrigin],
  ["Reached", "", (one) => one.severity],
  ["Lasted", "number", (one) => one.shown.lasted],
  ["Messages", "number", (one) => count(one.pages)],
], "No incident is recorded for this period.", (one) => ({ "data-key": one.id }))];

/** Shows the first page of a list, with a link to the whole. @param {IncidentPage} body @param {Params} params that ask for it */
export const someIncidents = (body, params) => [
  incidentTable(body),
  (!body.is_last || body.older) && h("p", "faint", `${body.position} `, h("a", { href: address("incidents", params) }, "Show them all")),
];
