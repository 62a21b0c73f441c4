// The parts of a group's page that go through its partitions and members.
import { badge, state } from "./badge.js";
import { sparkline } from "./chart.js";
import { card, h, keyOf } from "./dom.js";
import { count, numeric, plural, unknown } from "./format.js";
import { figure, table } from "./table.js";

const rowsShown = 200;

/** Gives a signal as a number, unless the server does not show it. @param {Group | Partition} of @param {string} signal */
const shownNumber = (of, signal) => (signal in of.shown.figures ? numeric(of.signals[signal]) : NaN);

/** @param {unknown[]} all */
const cutAt = (all) => all.length > rowsShown && h("p", "faint", `These are the worst ${rowsShown} of ${count(all.length)}. "lagwatch status" lists them all.`);

/** Finds the partition that the group's description names. A healthy group has none. @param {GroupDetail} g @param {GroupHistory} history */
export function worstPartition(g, { names_worst, trends: [first] }) {
  if (!names_worst || (g.cause === "none" && !g.severity)) return undefined;
  return g.partitions.find((p) => p.topic === first.topic && p.partition === first.partition && "lag" in p.shown.figures);
}

/** @param {GroupDetail} g @param {GroupHistory} history */
export function partitions(g, history) {
  const trends = new Map(history.trends.map((t) => [keyOf(t.topic, t.partition), t.lag]));
  const most = Math.max(0, ...history.trends.flatMap((t) => t.lag.map(numeric)).filter(Number.isFinite), numeric(g.signals.produce_rate) || 0);
  const worst = worstPartition(g, history);
  // Those that keep up go by number, so that their rows stay where they are.
  const behind = (/** @type {Partition} */ p) => (p === worst ? Number.MAX_VALUE : Math.floor(shownNumber(p, "behind") / 10) || 0);
  const rows = g.partitions.slice(0, rowsShown).sort((a, b) => behind(b) - behind(a) || a.topic.localeCompare(b.topic) || a.partition - b.partition);
  return card("Partitions", table(rows, [
    ["Partition", "lead", (p) => [`${p.topic} ${p.partition} `, p === worst && badge("warning", "worst"), p.shown.state.text !== "ok" && state(p.shown.state)]],
    ["Lag", "number", figure("lag")],
    ["Behind", "number", figure("behind")],
    ["Consume", "number", figure("consume_rate")],
    ["Produce", "number", figure("produce_rate")],
    ["Offset", "number", (p) => p.offset ?? unknown],
    ["Last 20 minutes", "", (p) => sparkline("lag", [["lag", trends.get(keyOf(p.topic, p.partition)) ?? [], most]])],
    ["Owner", "name", (p) => (p.member ? [p.signals.client_id, h("span", "faint", ` on ${p.signals.host}`)] : h("span", "faint", "none"))],
  ], "It has no partitions that are watched.", (p) => ({ class: p === worst ? "worst" : "", "data-key": keyOf("partition", p.topic, p.partition) })),
  cutAt(g.partitions));
}

/** @param {GroupDetail} g */
export const members = (g) => card("Members", table(g.members.slice(0, rowsShown), [
  ["Client", "lead", (m) => [m.client_id, h("div", "faint", m.host)]],
  ["Partitions", "number", (m) => m.partitions],
  ["Lag", "number", figure("lag")],
  ["Behind", "number", figure("behind")],
  ["Consume", "number", figure("consume_rate")],
], "It has no members. A consumer that assigns its own partitions never joins."), cutAt(g.members));

/** @param {GroupDetail} g */
export function capacity(g) {
  const bars = [["Traffic", "produce", "produce_rate"], ["Consume rate", "", "consume_rate"], ["Capacity", "lag", "capacity"]];
  const most = Math.max(1e-9, ...bars.map(([, , signal]) => shownNumber(g, signal) || 0));
  const needed = "capacity" in g.shown.figures && g.signals.members_needed;
  return card("Capacity against traffic", bars.map(([text, classes, signal]) => [
    h("div", "", `${text}: ${figure(signal)(g)}`),
    Number.isFinite(shownNumber(g, signal)) && h("progress", { class: classes, value: String(shownNumber(g, signal) / most), "aria-hidden": "true" }),
  ]), h("p", "faint", typeof needed === "number"
    ? `At the pace that it has kept under a backlog, it needs ${plural(needed, "member")}. It has ${plural(g.partitions.length, "partition")}.`
    : "Capacity is the best rate kept up under a backlog on most of its traffic. It is unknown until there has been one, and while a partition cannot be read."));
}
