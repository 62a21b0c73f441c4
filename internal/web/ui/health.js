import { get } from "./api.js";
import { badge, card, fill, h, table } from "./dom.js";
import { clock, count, plural } from "./format.js";

/** @param {Status["clusters"][number]} c */
const statusOf = (c) => (c.blind || c.shards.blind ? "blind" : c.ready && !c.shards.loading ? "ok" : "loading");

/** @returns {Page} */
export function health() {
  const content = h("div", "stack");
  return {
    title: "Health",
    nodes: [h("h1", "", "lagwatch's own health"), content],
    async refresh(status) {
      /** @type {{receivers: Receiver[]}} */
      const { receivers } = await get("receivers");
      fill(content,
        card("Clusters", table(status.clusters, [
          ["Cluster", "name", (c) => c.cluster],
          ["Status", "", (c) => badge(statusOf(c))],
          ["Groups", "number minor", (c) => count(c.groups)],
          ["Loaded", "number", (c) => `${Math.floor(100 * (c.ready && !c.shards.loading ? 1 : c.loaded))}%`],
          ["Shards", "", (c) => `${c.shards.live} live, ${c.shards.loading} loading, ${c.shards.blind} blind`],
        ], "lagwatch is still connecting.")),
        status.replicas.length > 0 && card("Replicas", table(status.replicas, [
          ["Replica", "name", (r) => r.url],
          ["State", "", (r) => (r.error ? [badge("failing"), ` ${r.error}`] : badge("ok"))],
          ["Groups", "number", (r) => count(r.error ? null : r.groups)],
          ["Shards", "number minor", (r) => count(r.error ? null : r.shards)],
        ], "")),
        card("Receivers", table(receivers, [
          ["Receiver", "name", (r) => r.name],
          ["State", "", (r) => (r.failing_since ? [badge("failing"), ` since ${clock(r.failing_since)}: ${r.last_error}`] : badge("ok"))],
          ["Sent", "number", (r) => count(r.sent)],
          ["Waiting", "number", (r) => count(r.waiting)],
          ["Retried", "number minor", (r) => count(r.retried)],
          ["Lost", "number minor", (r) => count(r.rejected)],
        ], "There are no receivers.")),
        h("p", "faint", `lagwatch ${status.version}. Rules and config were last read at ${clock(status.reload.at)}. `, h("a", { href: "metrics" }, "Metrics"), " · ", h("a", { href: "runbook" }, "Runbook")));
    },
  };
}

/** Builds the warnings at the top of every page. @param {Status} status @param {Receiver[]} receivers */
export function notices(status, receivers) {
  const failing = receivers.filter((r) => r.failing_since);
  const more = (/** @type {string} */ page) => [" ", h("a", { href: `#/${page}` }, "Details")];
  return [
    status.recording && h("p", "info", "This is a recording of a real cluster. It plays in real time, and stands still when it ends."),
    status.clusters.filter((c) => statusOf(c) !== "ok").map((c) => h("p", "blind",
      statusOf(c) === "blind" ? `lagwatch cannot see all of ${c.cluster}, so some groups are not judged.` : `${c.cluster} is ${Math.floor(100 * c.loaded)}% loaded.`, more("health"))),
    status.replicas.some((r) => r.error) && h("p", "blind", "A replica does not answer, so its groups are not shown.", more("health")),
    failing.length > 0 && h("p", "critical", `Messages are not reaching ${plural(failing.length, "receiver")}.`, more("health")),
    !status.reload.ok && h("p", "warning", "A rule file or the config is broken.", more("rules")),
    status.store_error && h("p", "critical", `State is not being saved: ${status.store_error}`),
    status.history_error && h("p", "warning", `The past is not being kept: ${status.history_error}`),
    status.state_damage && h("p", "critical", status.state_damage),
  ];
}
