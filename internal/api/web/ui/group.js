import { acceptanceCard, acceptancesOf, acceptButton } from "./accept.js";
import { get, ofGroup, Refusal, seldom } from "./api.js";
import { badge, state } from "./badge.js";
import { Chart, firstTime, timeOf, within } from "./chart.js";
import { card, fill, h, missing } from "./dom.js";
import { affected, explanation, link, normal } from "./explain.js";
import { chooser, filterForm } from "./filter.js";
import { cause, clock, count, plural, unknown } from "./format.js";
import { someIncidents } from "./incidents.js";
import { capacity, members, partitions, worstPartition } from "./partitions.js";
import { isTime, PeriodPicker } from "./period.js";
import { figure, tableCard } from "./table.js";
import { nextStep, silenceAddress, troubleCard } from "./trouble.js";

const historyDays = 35;

/** @param {Params} params @param {() => void} again @returns {Page} */
export function group(params, again) {
  const { cluster = "", group: name = "" } = params;
  const choose = chooser(params, again);
  const picker = new PeriodPicker(choose, historyDays, [["", "Last hour"]]);
  const lag = new Chart("Lag over time", ["lag"], 200, choose);
  const rates = new Chart("Produce and consume rates over time", ["produce_rate", "consume_rate"], 200, choose);
  const [top, key, bottom] = [h("div", "stack"), h("div", ""), h("div", "stack")];
  const readPast = seldom(pastOf);
  const fromIt = { cluster, origin: `group ${name}` };
  /** @type {(params: Params) => Promise<Overview>} */
  const readAffected = seldom((asked) => get("overview", { ...asked, brief: "true" }));
  return {
    title: name,
    nodes: [top, filterForm("short", picker.elements),
      h("div", "halves", card("Lag", lag.element, key), card("Produce and consume rates", rates.element)), bottom],
    leave: () => [lag, rates].forEach((chart) => chart.destroy()),
    async load() {
      const { from = "", to = "" } = params;
      const [now, { troubles: [trouble] }, past, said, victims] = await Promise.all([
        presentOf(cluster, name), /** @type {Promise<Troubles>} */ (get("troubles", { cluster, group: name })), readPast({ cluster, group: name, from, to }),
        acceptancesOf(cluster, name), readAffected(fromIt)]);
      const isGone = now instanceof Refusal;
      return () => {
        fill(top, isGone ? absent(name, now, trouble) : [summary(now, trouble, said), acceptanceCard(said)], affected(victims, fromIt), !isGone && cards(now));
        picker.show({ from, to });
        const recent = !isGone && recentPart(now.history.series, past.chart.series, { from, to });
        const series = recent || past.chart.series;
        for (const chart of [lag, rates]) chart.show(series, recent ? now.history : past.marks, !recent || Boolean(from));
        const step = series.step_seconds % 60 ? `${series.step_seconds}s` : `${series.step_seconds / 60}m`;
        fill(key, h("p", "faint", `The most in each ${step}. Drag over a chart to zoom in. `,
          recent ? ["It is shaded while an alert fired, and ", h("span", "blind", "▲"), " is a rebalance."] : "It is shaded during an incident."), !recent && missing(past.chart));
        fill(bottom,
          !isGone && partitions(now.group, now.history),
          past.objectives.rows.length > 0 && tableCard(past.objectives),
          card(from ? "Incidents in this period" : "Incidents of the last 7 days", someIncidents(past.list, past.asked), !isGone && lastIncident(past.list, said)),
          !isGone && details(now));
      };
    },
  };
}

/**
 * Gives a period from the last hour, which is finer than the history. It is false if that lacks some of what the history has.
 * @param {Series} hour @param {Series} stored @param {Params} period
 */
function recentPart(hour, stored, { from, to }) {
  if (!from && !to) return hour;
  const start = isTime(from) ? Date.parse(from) : timeOf(stored, 0);
  const end = isTime(to) ? Date.parse(to) : to ? timeOf(stored, stored.lag.length) : Infinity;
  const hasItAll = start >= timeOf(hour, 0) && firstTime(hour) <= Math.max(start, firstTime(stored)) + 1000 * stored.step_seconds;
  return hasItAll && start < timeOf(hour, hour.lag.length) && within(hour, start, end);
}

/**
 * Gives the server's reason if it has no such group, or cannot tell. The group's past is still worth showing then.
 * @param {string} cluster @param {string} name @returns {Promise<GroupNow | Refusal>}
 */
async function presentOf(cluster, name) {
  try {
    const [{ group }, { history }, explained] = await Promise.all(["groups", "history", "explain"].map((route) => ofGroup(route, cluster, name)));
    return { group, history, explained };
  } catch (error) {
    if (error instanceof Refusal && error.isFromLagwatch) return error;
    throw error;
  }
}

/**
 * @param {Params} params
 * @returns {Promise<{chart: {series: Series, missing?: string[]}, marks: Marks, asked: Params, list: IncidentPage, objectives: Table}>}
 */
async function pastOf(params) {
  const asked = { ...params, from: params.from || "7d" };
  /** @type {[{series: Series}, IncidentPage, {table: Table}]} */
  const [chart, list, { table }] = await Promise.all([
    get("series/", { ...params, from: params.from || "1h" }), get("incident-pages", asked), get("objectives", params),
  ]);
  const incidents = list.is_last ? list.rows : /** @type {Incidents} */ (await get("incidents", asked)).incidents;
  const alerts = incidents.map((one) => ({ rule: "", severity: one.severity, from: one.opened_at, to: one.closed_at }));
  return { chart, marks: { alerts }, asked, list, objectives: table };
}

/** @param {string} name @param {Refusal} why @param {Trouble} [trouble] */
const absent = (name, why, trouble) => [
  h("h1", "", name), card("Not judged", h("p", "", why.message)), trouble && troubleCard(trouble, { onGroupPage: true }),
];

/** Offers to call the newest of some incidents normal, once it has closed. @param {IncidentPage} list @param {Acceptances} said */
function lastIncident({ rows: [last] }, said) {
  const button = last?.closed_at && acceptButton(last, said);
  return button && h("div", "row actions", h("span", "faint", `Was the page of ${clock(last.opened_at)} false?`), button);
}

/** @param {GroupNow} now @param {Trouble | undefined} trouble @param {Acceptances} said */
function summary({ group: g, history, explained }, trouble, said) {
  // The history's description names the same worst partition as the rest of the page, since it is of the same moment.
  const description = explained.description && history.description;
  return [
    h("div", "row", h("h1", "", g.group), state(g.shown.state), trouble?.alerts.every((a) => a.silenced_by.length > 0) && badge("", "silenced"),
      h("span", "faint name", [g.cluster, ...Object.entries(g.labels).map((pair) => pair.join("="))].join(" · ")),
      !trouble && h("a", { class: "button end", href: silenceAddress([`cluster=${JSON.stringify(g.cluster)}`, `group=${JSON.stringify(g.group)}`]) }, "Silence")),
    g.claimed_by && h("p", "warning", `Several teams claim this group (${g.claimed_by.join(", ")}), so it has no owner, and its alerts go by the config's routes.`),
    !description && g.shown.caveat && h("p", "blind", g.shown.caveat), // which a description has too
    (!trouble || trouble.alerts[0].held) && h("section", { class: "card", "data-key": "answer" }, h("p", "", explained.answer),
      !trouble && description && [h("p", "", h("strong", "", `Cause: ${cause(g.cause)}. `), description), nextStep(explained.next_step, g.cause)]),
    trouble && troubleCard(trouble, { onGroupPage: true, description, said }),
    link(g, explained.link),
  ];
}

/** @param {GroupNow} now */
function cards({ group: g, history }) {
  const { behind, produce_rate: produced } = g.shown.figures;
  const shape = !g.unreadable && g.signals.shape;
  const worst = worstPartition(g, history);
  return h("div", { class: "cards", "data-key": "figures" }, [
    ["Total lag", figure("lag")(g), behind && `${behind} behind${shape ? `, and ${shape === "staircase" || shape === "sawtooth" ? "a " : ""}${shape}` : ""}`],
    ["Consume rate", figure("consume_rate")(g), produced && `producers write ${produced}`],
    ["Worst partition", worst ? figure("lag")(worst) : unknown, worst ? `records behind, on ${worst.topic} partition ${worst.partition}` : behind && !g.unreadable && "none is to blame"],
    ["Changes of membership", behind ? count(history.rebalances.length) : unknown, behind && `in the last hour; ${plural(g.members.length, "member")} now`],
  ].map(([title, value, note]) => h("section", "card", h("div", "faint", title), h("div", "figure", value), h("div", "faint name", note))));
}

/** @param {GroupNow} now */
const details = ({ group: g, explained }) => [
  explained.growth_table && tableCard(explained.growth_table), normal(g.normal), h("div", "halves", members(g), capacity(g)), card("Rules", explanation(explained.rules)),
];
