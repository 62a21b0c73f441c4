import { acceptanceCard, acceptancesOf, acceptButton } from "./accept.js";
import { get, Refusal, seldom } from "./api.js";
import { state } from "./badge.js";
import { Chart } from "./chart.js";
import { card, fill, h, missing, originLink } from "./dom.js";
import { groupLinks } from "./explain.js";
import { cause, clock, plural } from "./format.js";
import { incidentTable, someIncidents } from "./incidents.js";
import { address, correct } from "./place.js";
import { pager } from "./table.js";
import { acknowledgement, stormCard, troubleCard } from "./trouble.js";

/** How much of the time before and after an incident its link to the group's charts covers, in ms. */
const margin = 3600_000;

/**
 * Finds the incident of a link that was made without its id: the group's first that had not closed by some time.
 * @param {Params} params
 */
async function find({ cluster = "", group = "", at = "" }) {
  /** @type {Incidents} */
  const { incidents } = await get("incidents", { cluster, group, from: at });
  const found = incidents.findLast((one) => one.group === group);
  if (!found) throw new Refusal(404, `No incident of ${group || cluster} is recorded for that time.`);
  return found.id;
}

/** @param {Params} params @returns {Page} */
export function incident(params) {
  const [top, bottom] = [h("div", "stack"), h("div", "stack")];
  const lag = new Chart("Lag over time", ["lag"], 200);
  const rates = new Chart("Produce and consume rates over time", ["produce_rate", "consume_rate"], 200);
  const charts = h("div", "halves", card("Lag", lag.element), card("Produce and consume rates", rates.element));
  let id = params.id;
  /** @type {(params: Params) => Promise<IncidentPage>} */
  const readList = seldom((asked) => get("incident-pages", asked));
  return {
    title: "Incident",
    nodes: [top, charts, bottom],
    leave: () => [lag, rates].forEach((chart) => chart.destroy()),
    async load() {
      id ||= await find(params);
      /** @type {Incident} */
      const one = await get(`incidents/${encodeURIComponent(id)}`, { brief: "true" });
      const asked = one.groups ? { ...around(one), storm: id, page: params.page ?? "" } : { ...around(one), origin: `group ${one.group}` };
      const [trouble, series, said, list, firing] = await Promise.all([
        troubleOf(one), seriesOf(one), one.waits && acceptancesOf(one.cluster, one.group), readList(asked), firingIn(one)]);
      return () => {
        if (!params.id) correct({ id });
        const lead = trouble ? troubleCard(trouble, { onIncidentPage: true, said }) : firing ? stormCard(one, firing, true) : outcome(one, said);
        fill(top, heading(one), lead, links(one),
          one.groups ? h("div", "paged", card("Its incidents", incidentTable(list), pager(list)))
            : list.rows.length > 0 && card("Incidents that it has caused", someIncidents(list, asked)),
          said && acceptanceCard({ ...said, acceptances: said.acceptances.filter((a) => a.incident === one.id) }));
        charts.hidden = !series;
        const marks = { onset: one.onset_at, alerts: [{ rule: "", severity: one.severity, from: one.opened_at, to: one.closed_at }] };
        if (series) [lag, rates].forEach((chart) => chart.show(series, marks));
        fill(bottom, card("Timeline", missing(one), timeline(one.timeline)));
      };
    },
  };
}

/** Gives an incident's cluster, and its time with the margins. @param {Incident} one @returns {Params} */
function around({ cluster, onset_at: onset, closed_at: closed }) {
  const shifted = (/** @type {string} */ time, /** @type {number} */ ms) => new Date(Date.parse(time) + ms).toISOString();
  return { cluster, from: shifted(onset, -margin), to: closed ? shifted(closed, margin) : "" };
}

/** Counts the groups of an open storm. @param {Incident} one */
async function firingIn({ id, cluster, groups, closed_at: closed }) {
  return groups && !closed ? /** @type {Troubles} */ (await get("troubles", { cluster, limit: "0" })).in_storm[id] : 0;
}

/** @param {Incident} one */
async function troubleOf(one) {
  if (one.closed_at || one.groups) return undefined;
  /** @type {Troubles} */
  const { troubles } = await get("troubles", { cluster: one.cluster, group: one.group });
  return troubles.find((trouble) => trouble.incident?.id === one.id);
}

/**
 * An open incident's own chart is up to five minutes old, so it is continued with its group's last hour.
 * @param {Incident} one @returns {Promise<Series | null>}
 */
async function seriesOf({ series: stored, closed_at, cluster, group, groups }) {
  if (closed_at || !group || groups) return stored;
  /** @type {Series | undefined} */
  const live = await get("history/", { cluster, group }).then((body) => body.history.series, () => undefined);
  if (!stored || !live) return stored ?? live ?? null;
  const joined = structuredClone(stored);
  const storedSteps = stored.lag.length;
  for (const line of /** @type {const} */ (["lag", "produce_rate", "consume_rate"])) {
    live[line].forEach((value, i) => {
      const sinceStart = (Date.parse(live.from) - Date.parse(stored.from)) / 1000 + i * live.step_seconds;
      const step = Math.floor(sinceStart / stored.step_seconds);
      if (step >= storedSteps) joined[line][step] = value;
    });
  }
  return joined;
}

/** @param {Incident} one */
const heading = (one) => h("div", "row",
  h("h1", "", one.groups ? `Storm of ${plural(one.groups, "group")}` : `Incident of ${one.group || one.topic || "lagwatch"}`), state(one.shown.state),
  h("span", "faint", `${one.cluster} · ${one.id}`),
  one.storm && h("a", { href: address("incident", { id: one.storm }) }, "Part of a storm"),
  one.group && !one.groups && h("a", { class: "button end", href: address("group", { cluster: one.cluster, group: one.group, ...(one.closed_at && around(one)) }) }, "Open the group"));

/** @param {Incident} one */
const links = (one) => (one.origin || one.related) && card("Linked to other groups",
  one.origin && h("p", "", h("strong", "", "Origin. "), originLink("incidents", { ...around(one), origin: one.origin })),
  one.related && h("p", "", h("strong", "", "In the same trouble. "), groupLinks(one.cluster, one.related), one.related_truncated && " and more"));

/** @param {Incident} one @param {Acceptances} [said] */
const outcome = (one, said) => card(one.shown.title,
  h("p", "", `It began at ${clock(one.onset_at)}, and reached ${one.severity}. `,
    one.closed_at && `It ended at ${clock(one.closed_at)}, ${one.shown.lasted} after its first alert. `,
    one.acknowledged && acknowledgement(one.acknowledged)),
  cause(one.cause) && h("p", "", h("strong", "", `Cause: ${cause(one.cause)}.`)),
  acceptButton(one, said));

/** @param {TimelineEntry[]} entries */
function timeline(entries) {
  if (entries.length === 0) return h("p", "faint", "Nothing is recorded. Timelines are kept only where lagwatch has a folder for its state.");
  return h("ol", "timeline", entries.map((entry) =>
    h("li", entry.error ? "lost" : entry.kind, h("span", "faint", clock(entry.at)), h("span", "", entry.text))));
}
