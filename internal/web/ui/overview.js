import { get } from "./api.js";
import { Chart, lagAgainstRate } from "./chart.js";
import { address, card, field, fill, groupBadge, groupLink, h, offer, table } from "./dom.js";
import { count, current, plural, rate, seconds } from "./format.js";

const statuses = ["firing", "pending", "blind", "loading", "ok", "dormant"];

/** @param {Record<string, string>} params @param {() => void} again @returns {Page} */
export function overview(params, again) {
  const search = h("input", { type: "search", name: "search", value: params.search ?? "", placeholder: "A group's name, or a cause" });
  const [cluster, status, owner] = ["cluster", "status", "owner"].map((name) => h("select", { name }));
  const form = h("form", { role: "search" }, field("Search", search, "wide"), field("Cluster", cluster), field("Status", status), field("Owner", owner));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    params = { search: search.value, cluster: cluster.value, status: status.value, owner: owner.value };
    history.replaceState(null, "", address("", params));
    again();
  });
  const chart = new Chart("Total lag against consume rate", ["lag", "consume_rate"], 170);
  const list = h("section", "card");

  return {
    title: "Groups",
    nodes: [h("h1", "", "Consumer groups"), form, list, card("Total lag against consume rate", chart.element)],
    leave: () => chart.destroy(),
    async refresh({ clusters }) {
      const asked = params;
      /** @type {Overview} */
      const body = await get("overview", asked);
      if (asked !== params) return;
      /** @type {(values: string[], text?: (value: string) => string) => [string, string][]} */
      const anyOr = (values, text = String) => [["", "All"], ...values.map((value) => /** @type {[string, string]} */ ([value, text(value)]))];
      offer(cluster, anyOr(clusters.map((c) => c.cluster)), params.cluster ?? "");
      offer(status, anyOr(statuses, (s) => `${s} (${count(body.statuses[s] ?? 0)})`), params.status ?? "");
      offer(owner, anyOr([...body.owners, "none"]), params.owner ?? "");
      chart.show(body.total);
      fill(list, groupTable(body, clusters.length > 1), pager(body, params));
    },
  };
}

/** @param {Overview} body @param {boolean} severalClusters */
const groupTable = (body, severalClusters) => table(body.groups, [
  ["Status", "", groupBadge],
  ["Group", "name", (g) => [groupLink(g), h("span", "faint", [severalClusters && g.cluster, ...Object.values(g.labels)].map((text) => text && ` · ${text}`))]],
  ["Cause", "", (g) => [g.cause !== "none" && g.cause.replaceAll("_", " "), g.origin && h("div", "faint name", `from ${g.origin}`)]],
  ["Behind", "number", (g) => seconds(current(g).behind)],
  ["Lag", "number minor", (g) => count(current(g).lag)],
  ["Consume", "number minor", (g) => rate(current(g).consume_rate)],
  ["Produce", "number minor", (g) => rate(current(g).produce_rate)],
  ["Lag ── and consume rate ┄┄", "minor", (g) => lagAgainstRate(g.series)],
], "No group fits.");

/** @param {Overview} body @param {Record<string, string>} params */
function pager(body, params) {
  const page = Number(params.page ?? 0) || 0;
  const to = (/** @type {number} */ other, /** @type {string} */ text) => h("a", { href: address("", { ...params, page: String(other) }) }, text);
  const first = page * body.page_size;
  return h("p", "row faint",
    body.matched > body.page_size && `${count(first + 1)} to ${count(first + body.groups.length)} of `, `${plural(body.matched, "group")}, worst first`,
    page > 0 && to(page - 1, "Previous"), first + body.page_size < body.matched && to(page + 1, "Next"));
}
