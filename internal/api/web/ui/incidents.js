import { get, seldom } from "./api.js";
import { badge } from "./badge.js";
import { address, causeAndOrigin, fill, h, missing, table } from "./dom.js";
import { filterForm } from "./filter.js";
import { clock, count, plural, seconds } from "./format.js";

const shown = 200;

/** @param {Params} params @param {() => void} again @returns {Page} */
export function incidents(params, again) {
  const form = filterForm("incidents", params, again, true);
  const list = h("section", "card");
  /** @type {(params: Params) => Promise<Incidents>} */
  const read = seldom((asked) => get("incidents", asked));
  return {
    title: "Incidents",
    nodes: [h("h1", "", "Incidents"), form.element, list],
    async load() {
      const [body, drawForm] = await Promise.all([read(params), form.load()]);
      return () => {
        drawForm();
        fill(list, incidentTable(body));
      };
    },
  };
}

/** An open incident's severity is left to its own page, since the list has only the highest that it reached. @param {IncidentSummary} one */
export const incidentBadge = (one) => (one.closed_at ? badge(one.resolution === "recovered" ? "ok" : "closed", one.resolution) : badge("warning", "open"));

/** @param {IncidentSummary} one @param {string} now */
export const lasted = (one, now) => seconds(Math.max(0, Date.parse(one.closed_at ?? now) - Date.parse(one.opened_at)) / 1000);

/** Lists the open ones first, and a storm in place of its incidents. @param {Incidents} body @param {string} [forMore] */
export function incidentTable(body, forMore = "Choose a shorter period.") {
  const all = [...body.storms, ...body.incidents.filter((one) => !body.storms.some((storm) => storm.id === one.storm))]
    .sort((a, b) => Number(Boolean(a.closed_at)) - Number(Boolean(b.closed_at)) || Date.parse(b.opened_at) - Date.parse(a.opened_at));
  return [
    missing(body),
    table(all.slice(0, shown), [
      ["State", "", incidentBadge],
      ["Incident", "name", (one) => [h("a", { href: address("incident", { id: one.id }) }, one.groups ? `Storm: ${one.summary}` : one.summary),
        h("div", "faint", `began ${clock(one.onset_at)}`, one.listed !== undefined && ` · ${count(one.open ?? 0)} of ${plural(one.listed, "incident")} open`,
          one.acknowledged && ` · acknowledged by ${one.acknowledged.author || "someone"}`),
        h("div", "on-phone", causeAndOrigin(one))]],
      ["Cause", "minor", causeAndOrigin],
      ["Reached", "minor", (one) => one.severity],
      ["Open for", "number", (one) => lasted(one, body.at)],
      ["Messages", "number minor", (one) => count(one.pages)],
    ], "No incident is recorded for this period.", (one) => ({ "data-key": one.id })),
    all.length > shown && h("p", "faint", `These are ${shown} of ${body.truncated ? "more than " : ""}${plural(all.length, "incident")}. ${forMore}`),
  ];
}
