// The parts of a group's page that go through its partitions and members.
import { badge } from "./badge.js";
import { sparkline } from "./chart.js";
import { card, h, keyOf, table } from "./dom.js";
import { count, current, isCurrent, numeric, plural, rate, seconds } from "./format.js";

const rowsShown = 200;

/** Finds the partition that the group's description names. A healthy group has none. @param {GroupDetail} g @param {GroupHistory} history */
export function worstPartition(g, { names_worst, trends: [first] }) {
  if (!names_worst || !isCurrent(g) || (g.cause === "none" && g.status === "ok")) return undefined;
  return g.partitions.find((p) => p.topic === first.topic && p.partition === first.partition);
}

/** @param {GroupDetail} g @param {GroupHistory} history */
export function partitions(g, history) {
  const trends = new Map(history.trends.map((t) => [keyOf(t.topic, t.partition), t.lag]));
  const most = Math.max(0, ...history.trends.flatMap((t) => t.lag.map(numeric)).filter(Number.isFinite), numeric(g.signals.produce_rate) || 0);
  const worst = worstPartition(g, history);
  const shownOf = (/** @type {Partition} */ p) => (isCurrent(g) ? current(p) : {});
  // Those that keep up go by number, so that their rows stay where they are.
  const behind = (/** @type {Partition} */ p) => (p === worst ? Number.MAX_VALUE : Math.floor(numeric(shownOf(p).behind) / 10) || 0);
  const rows = g.partitions.slice(0, rowsShown).sort((a, b) => behind(b) - behind(a) || a.topic.localeCompare(b.topic) || a.partition - b.partition);
  return card("Partitions", table(rows, [
    ["Partition", "name", (p) => [`${p.topic} ${p.partition} `, p === worst && badge("warning", "worst"), p.status !== "ok" && badge(p.status)]],
    ["Lag", "number", (p) => count(shownOf(p).lag)],
    ["Behind", "number", (p) => seconds(shownOf(p).behind)],
    ["Last 20 minutes", "minor", (p) => sparkline("lag", [["lag", trends.get(keyOf(p.topic, p.partition)) ?? [], most]])],
    ["Offset", "number minor", (p) => p.offset ?? "–"],
    ["Consume", "number minor", (p) => rate(shownOf(p).consume_rate)],
    ["Produce", "number minor", (p) => rate(shownOf(p).produce_rate)],
    ["Owner", "name narrow", (p) => (p.member ? [p.signals.client_id, h("span", "faint", ` on ${p.signals.host}`)] : h("span", "faint", "none"))],
  ], "It has no partitions that are watched.", (p) => ({ class: p === worst ? "worst" : "", "data-key": keyOf("partition", p.topic, p.partition) })),
  g.partitions.length > rowsShown && h("p", "faint", `These are the worst ${rowsShown} of ${count(g.partitions.length)}. "lagwatch status" lists them all.`));
}

/** @param {GroupDetail} g */
export function members(g) {
  const owned = Map.groupBy(g.partitions, (p) => p.member);
  const rows = g.members.map((m) => {
    const own = owned.get(m.id) ?? [];
    const known = (/** @type {string} */ signal) => (isCurrent(g) ? own : []).map((p) => numeric(current(p)[signal])).filter(Number.isFinite);
    const sum = (/** @type {number[]} */ values) => (values.length ? values.reduce((a, b) => a + b) : null);
    return { ...m, own, lag: sum(known("lag")), consume: sum(known("consume_rate")), behind: known("behind").length ? Math.max(...known("behind")) : null };
  }).sort((a, b) => (b.behind ?? 0) - (a.behind ?? 0) || a.client_id.localeCompare(b.client_id));
  return card("Members", table(rows.slice(0, rowsShown), [
    ["Client", "name", (m) => [m.client_id, h("div", "faint", m.host)]],
    ["Partitions", "number minor", (m) => m.own.length],
    ["Lag", "number", (m) => count(m.lag)],
    ["Behind", "number", (m) => seconds(m.behind)],
    ["Consume", "number", (m) => rate(m.consume)],
  ], "It has no members. A consumer that assigns its own partitions never joins."));
}

/** @param {GroupDetail} g */
export function capacity(g) {
  const s = current(g);
  const bars = /** @type {const} */ ([["Traffic", "produce", s.produce_rate], ["Consume rate", "", s.consume_rate], ["Capacity", "lag", s.capacity]]);
  const most = Math.max(1e-9, ...bars.map(([, , value]) => numeric(value) || 0));
  return card("Capacity against traffic", bars.map(([text, classes, value]) => [
    h("div", "", `${text}: ${rate(value)}`),
    Number.isFinite(numeric(value)) && h("progress", { class: classes, value: String(numeric(value) / most), "aria-hidden": "true" }),
  ]), h("p", "faint", typeof s.members_needed === "number"
    ? `At the pace that it has kept under a backlog, it needs ${plural(s.members_needed, "member")}. It has ${plural(g.partitions.length, "partition")}.`
    : "Capacity is the best rate kept up under a backlog on most of its traffic, and is unknown until there has been one."));
}
