import { ofGroup } from "./api.js";
import { Chart, sparkline } from "./chart.js";
import { address, badge, card, fill, groupBadge, h, table } from "./dom.js";
import { explanation, growth, link, normal } from "./explain.js";
import { count, current, numeric, plural, rate, seconds } from "./format.js";

const rowsShown = 200;

/** @param {Record<string, string>} params @returns {Page} */
export function group({ cluster = "", group: name = "" }) {
  const [top, bottom] = [h("div", "stack"), h("div", "stack")];
  const lag = new Chart("Lag over time", ["lag"], 200);
  const rates = new Chart("Produce and consume rates over time", ["produce_rate", "consume_rate"], 200);
  const marks = h("p", "faint");
  return {
    title: name,
    nodes: [top, h("div", "halves", card("Lag", lag.element, marks), card("Produce and consume rates", rates.element)), bottom],
    leave: () => [lag, rates].forEach((chart) => chart.destroy()),
    async refresh() {
      /** @type {[{group: GroupDetail}, {history: GroupHistory}, {held: string, rules: Verdict[], growth?: Growth | null, link?: Link | null}]} */
      const [{ group: g }, { history }, explained] = await Promise.all([ofGroup("groups", cluster, name), ofGroup("history", cluster, name), ofGroup("explain", cluster, name)]);
      fill(top, heading(g, explained.rules), diagnosis(g, history, explained.held), link(g, explained.link), cards(g, history));
      for (const chart of [lag, rates]) chart.show(history.series, history);
      fill(marks, "Shaded while an alert fired. ", h("span", "blind", "▲"), " is a rebalance.");
      fill(bottom, partitions(g, history), growth(explained.growth), normal(g.normal), h("div", "halves", members(g), capacity(g)), card("Rules", explanation(explained.rules)));
    },
  };
}

/** @param {GroupDetail} g @param {Verdict[]} verdicts */
const heading = (g, verdicts) => h("div", "row",
  h("h1", "", g.group), groupBadge(g), verdicts.some((v) => v.state === "firing" && v.silenced_by.length) && badge("silenced"),
  h("span", "faint", [g.cluster, ...Object.entries(g.labels).map((pair) => pair.join("="))].join(" · ")),
  h("a", { class: "button end", href: address("silences", { matchers: `cluster=${JSON.stringify(g.cluster)} group=${JSON.stringify(g.group)}` }) }, "Silence"));

/** @param {GroupDetail} g @param {GroupHistory} history @param {string} held */
function diagnosis(g, history, held) {
  if (held || g.status === "blind") return card("Not judged", h("p", "", `This group is not judged, because ${held || "its watermarks are stale"}.`));
  if (g.cause === "none") return null;
  return h("section", `card ${g.severity ?? "warning"}`,
    h("h2", "", `Cause: ${g.cause.replaceAll("_", " ")}`), h("p", "", history.description),
    h("p", "", h("strong", "", "Next step. "), history.next_step, " ", h("a", { href: `runbook#${g.cause}` }, "Runbook")));
}

/** @param {GroupDetail} g @param {GroupHistory} history */
function cards(g, history) {
  const s = current(g);
  const worst = g.partitions.find((p) => p.status === "ok" && p.signals.lag_time === s.max_lag_time && p.signals.lag);
  return h("div", "cards", [
    ["Total lag", count(s.lag), s.shape ? `${seconds(s.behind)} behind, and ${s.shape === "staircase" || s.shape === "sawtooth" ? "a " : ""}${s.shape}` : ""],
    ["Consume rate", rate(s.consume_rate), `producers write ${rate(s.produce_rate)}`],
    ["Worst partition's lag time", seconds(s.max_lag_time), worst && `partition ${worst.partition}${s.max_lag_time === "+Inf" ? ", which is not moving" : ""}`],
    ["Changes of membership", count(history.rebalances.length), `in the last hour; ${plural(g.members.length, "member")} now`],
  ].map(([title, figure, note]) => h("section", "card", h("div", "faint", title), h("div", "figure", figure), h("div", "faint", note))));
}

/** @param {GroupDetail} g @param {GroupHistory} history */
function partitions(g, history) {
  const trends = new Map(history.trends.map((t) => [`${t.topic} ${t.partition}`, t.lag]));
  const most = Math.max(0, ...history.trends.flatMap((t) => t.lag.map(numeric)).filter(Number.isFinite), numeric(g.signals.produce_rate) || 0);
  const isWorst = (/** @type {Partition} */ p) => p === g.partitions[0] && g.cause !== "none";
  return card("Partitions", table(g.partitions.slice(0, rowsShown), [
    ["Partition", "name", (p) => [`${p.topic} ${p.partition} `, isWorst(p) && badge("critical", "worst"), p.status !== "ok" && badge(p.status)]],
    ["Lag", "number", (p) => count(current(p).lag)],
    ["Behind", "number", (p) => seconds(current(p).behind)],
    ["Last 20 minutes", "minor", (p) => sparkline("lag", [["lag", trends.get(`${p.topic} ${p.partition}`) ?? [], most]])],
    ["Offset", "number minor", (p) => p.offset ?? "–"],
    ["Consume", "number minor", (p) => rate(current(p).consume_rate)],
    ["Produce", "number minor", (p) => rate(current(p).produce_rate)],
    ["Owner", "name", (p) => (p.member ? [p.signals.client_id, h("span", "faint", ` on ${p.signals.host}`)] : h("span", "faint", "none"))],
  ], "It has no partitions that are watched.", (p) => (isWorst(p) ? "worst" : "")),
  g.partitions.length > rowsShown && h("p", "faint", `These are the worst ${rowsShown} of ${count(g.partitions.length)}. "lagwatch status" lists them all.`));
}

/** @param {GroupDetail} g */
function members(g) {
  const owned = Map.groupBy(g.partitions, (p) => p.member);
  const rows = g.members.map((m) => {
    const own = owned.get(m.id) ?? [];
    const known = (/** @type {string} */ signal) => own.map((p) => numeric(current(p)[signal])).filter(Number.isFinite);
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
function capacity(g) {
  const s = current(g);
  const bars = /** @type {const} */ ([["Traffic", "produce", s.produce_rate], ["Consume rate", "", s.consume_rate], ["Capacity", "lag", s.capacity]]);
  const most = Math.max(1e-9, ...bars.map(([, , value]) => numeric(value) || 0));
  return card("Capacity against traffic", bars.map(([text, classes, value]) => {
    const bar = h("div", `bar ${classes}`);
    bar.style.width = `${(100 * numeric(value)) / most}%`;
    return [h("div", "", `${text}: ${rate(value)}`), !Number.isNaN(numeric(value)) && bar];
  }), h("p", "faint", typeof s.members_needed === "number"
    ? `At the pace that it has kept under a backlog, it needs ${plural(s.members_needed, "member")}. It has ${plural(g.partitions.length, "partition")}.`
    : "Capacity is the best rate kept up under a backlog on most of its traffic, and is unknown until there has been one."));
}
