import { get } from "./api.js";
import { badge } from "./badge.js";
import { card, fill, h, missing, table } from "./dom.js";
import { clock, count, plural } from "./format.js";
import { teamCards } from "./teams.js";

/** @param {Status["clusters"][number]} c */
const statusOf = (c) => (c.blind || c.shards.blind || c.reason ? "blind" : c.ready && !c.shards.loading ? "ok" : "loading");

/** Reports whether every group is being judged, so that "nothing is firing" is true. @param {Status} status */
export const seesAll = ({ clusters, replicas }) => clusters.length > 0 && clusters.every((c) => statusOf(c) === "ok") && !replicas.some((r) => r.error);

/** @returns {Page} */
export function health() {
  const content = h("div", "stack");
  return {
    title: "Health",
    nodes: [h("h1", "", "lagwatch's own health"), content],
    async load(status) {
      /** @type {[{receivers: Receiver[], missing?: string[]}, Teams]} */
      const [sending, teams] = await Promise.all([get("receivers"), get("teams")]);
      return () => fill(content,
        card("Clusters", table(status.clusters, [
          ["Cluster", "name", (c) => c.cluster],
          ["Status", "", (c) => [badge(statusOf(c)), c.reason && h("p", "", c.reason)]],
          ["Groups", "number minor", (c) => count(c.groups)],
          ["Loaded", "number minor", (c) => `${Math.floor(100 * (c.ready && !c.shards.loading ? 1 : c.loaded))}%`],
          ["Shards", "minor", (c) => `${c.shards.live} live, ${c.shards.loading} loading, ${c.shards.blind} blind`],
        ], "lagwatch is still connecting.")),
        status.replicas.length > 0 && card("Replicas", table(status.replicas, [
          ["Replica", "name", (r) => r.url],
          ["State", "", (r) => (r.error ? [badge("failing"), h("p", "", r.error)] : badge("ok"))],
          ["Groups", "number", (r) => count(r.error ? null : r.groups)],
          ["Shards", "number minor", (r) => count(r.error ? null : r.shards)],
        ], "")),
        card("Receivers", missing(sending), table(sending.receivers, [
          ["Receiver", "name narrow", (r) => r.name],
          ["State", "", (r) => (r.failing_since ? [badge("failing"), h("p", "", `Since ${clock(r.failing_since)}: ${r.last_error}`)] : badge("ok"))],
          ["Sent", "number minor", (r) => count(r.sent)],
          ["Waiting", "number", (r) => count(r.waiting)],
          ["Retried", "number minor", (r) => count(r.retried)],
          ["Refused", "number minor", (r) => count(r.rejected)],
          ["Lost", "number", (r) => count(r.dropped)],
        ], "There are no receivers.")),
        teamCards(teams),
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
    status.clusters.length === 0 && h("p", "blind", "lagwatch is still connecting, so no group is judged."),
    status.clusters.filter((c) => statusOf(c) !== "ok").map((c) => h("p", "blind",
      statusOf(c) === "blind" ? `Some groups of ${c.cluster} are not judged. ${c.reason ?? ""}`
        : `${c.cluster} is ${Math.floor(100 * c.loaded)}% loaded, so some groups are not yet judged.`, more("health"))),
    status.replicas.some((r) => r.error) && h("p", "blind", "A replica does not answer, so its groups are not shown.", more("health")),
    failing.length > 0 && h("p", "critical", `Messages are not reaching ${failing.length > 3 ? plural(failing.length, "receiver") : failing.map((r) => r.name).join(", ")}.`, more("health")),
    status.delivery_error && h("p", "critical", "Nobody can be told of an alert, so the heartbeat has stopped.", more("health")),
    !status.reload.ok && h("p", "warning", "A rule file or the config is broken.", more("rules")),
    status.broken_teams && h("p", "warning", `The file of ${status.broken_teams.join(", and of ")} is broken.`, more("health")),
    status.reload.awaits_restart && h("p", "warning", `Changes to the config wait for a restart: ${status.reload.awaits_restart.join(", ")}.`),
    status.store_error && h("p", "critical", `State is not being saved: ${status.store_error}`),
    status.history_error && h("p", "warning", `The past is not being kept: ${status.history_error}`),
    status.state_damage && h("p", "critical", status.state_damage),
  ];
}
