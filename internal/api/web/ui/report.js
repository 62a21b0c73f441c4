import { get, seldom } from "./api.js";
import { badge } from "./badge.js";
import { card, fill, groupLink, h, keyOf, missing, table } from "./dom.js";
import { filterForm } from "./filter.js";
import { cause, clock, count, percent, plural, rate, seconds } from "./format.js";

const shown = 200;

/** @param {Params} params @param {() => void} again @returns {Page} */
export function report(params, again) {
  const form = filterForm("report", params, again, true);
  const content = h("div", "stack");
  /** @type {(params: Params) => Promise<Report>} */
  const read = seldom((asked) => get("report", asked));
  return {
    title: "Report",
    nodes: [h("h1", "", "Report"), form.element, content],
    async load() {
      const [body, drawForm] = await Promise.all([read(params), form.load()]);
      return () => {
        drawForm();
        fill(content,
          missing(body),
          h("p", "", `From ${clock(body.from)} to ${clock(body.to)}: ${plural(body.incidents, "incident")}.`),
          card("Objectives", objectiveTable(body.objectives)),
          h("div", "halves",
            card("Incidents by cause", counts("Cause", body.causes, (name) => cause(name) || "none")),
            card("The noisiest rules", counts("Rule", body.rules, String))),
          card("The least headroom, at present", headroom(body)));
      };
    },
  };
}

/** @param {Standing[]} all those with the least budget left first */
export const objectiveTable = (all) => [
  table(all.slice(0, shown), [
    ["Group", "name", (o) => [groupLink(o), h("div", "faint", `${Number((100 * o.share).toPrecision(8))}% within ${seconds(o.within_seconds)}`)]],
    ["Met for", "number", (o) => percent(1 - o.missed_seconds / o.watched_seconds, 3)],
    ["Missed for", "number minor", (o) => seconds(o.missed_seconds)],
    ["Watched for", "number minor", (o) => seconds(o.watched_seconds)],
    ["Budget left", "number", (o) => (o.budget_left > 0 ? percent(o.budget_left, 0) : badge("failing", "spent"))],
  ], "No group has one. An override in the config gives a group an objective.", (o) => ({ "data-key": keyOf("objective", o.cluster, o.group) })),
  all.length > shown && h("p", "faint", `These are the worst ${shown} of ${count(all.length)}.`),
  all.length > 0 && h("p", "faint", "Objectives count whole days in UTC. The budget is that of the last 28 days."),
];

/** @param {string} heading @param {IncidentCount[]} all @param {(name: string) => string} inWords */
const counts = (heading, all, inWords) => table(all, [
  [heading, "name", (c) => inWords(c.name)],
  ["Incidents", "number", (c) => count(c.incidents)],
  ["Messages", "number minor", (c) => count(c.pages)],
  ["Open for", "number", (c) => seconds(c.seconds)],
], "There were none.");

/** @param {Report} body */
const headroom = (body) => [
  table(body.headroom, [
    ["Group", "name", (f) => groupLink(f)],
    ["Peak", "number", (f) => rate(f.peak_rate)],
    ["Members", "number minor", (f) => f.members || "–"],
    ["Each can take", "number minor", (f) => rate(f.member_rate)],
    ["Headroom", "number", (f) => (f.headroom < 1 ? badge("warning", "none") : `${Math.floor(10 * f.headroom) / 10}×`)],
  ], "No group's capacity has been measured. That takes a backlog.", (f) => ({ "data-key": keyOf("headroom", f.cluster, f.group) })),
  body.unmeasured > 0 && body.headroom.length > 0 && h("p", "faint", `The capacity of ${plural(body.unmeasured, "other group")} has not been measured.`),
];
