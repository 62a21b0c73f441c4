import { get } from "./api.js";
import { badge, colourOf, state } from "./badge.js";
import { card, fill, groupLink, h, inCluster, missing } from "./dom.js";
import { clock, count } from "./format.js";
import { table } from "./table.js";
import { teamCards } from "./teams.js";

const messagesShown = 100;

/** @returns {Page} */
export function health() {
  const content = h("div", "stack");
  return {
    title: "Health",
    nodes: [h("h1", "", "lagwatch's own health"), content],
    async load(status) {
      /** @type {[Receivers, Teams]} */
      const [sending, teams] = await Promise.all([get("receivers"), get("teams")]);
      return () => fill(content,
        card("Clusters", table(status.clusters, [
          ["Cluster", "lead", (c) => c.cluster],
          ["Status", "bare", (c) => [state(c.shown), c.reason && h("p", "", c.reason)]],
          ["Groups", "number", (c) => count(c.groups)],
          ["Shards", "", (c) => `${c.shards.live} live, ${c.shards.loading} loading, ${c.shards.blind} blind`],
        ], "lagwatch is still connecting.")),
        status.replicas.length > 0 && card("Replicas", table(status.replicas, [
          ["Replica", "lead", (r) => r.url],
          ["State", "bare", (r) => (r.error ? [badge("critical", "failing"), h("p", "", r.error)] : badge("ok"))],
          ["Groups", "number", (r) => count(r.error ? null : r.groups)],
          ["Shards", "number", (r) => count(r.error ? null : r.shards)],
        ], "")),
        card("Receivers", missing(sending), table(sending.receivers, [
          ["Receiver", "lead", (r) => r.name],
          ["State", "bare", (r) => [badge(r.state === "failing" ? "critical" : r.state, r.state),
            h("p", "faint", r.state_text, r.failing_since && ` Since ${clock(r.failing_since)}: ${r.last_error}`)]],
          ["Sent", "number", (r) => count(r.sent)],
          ["Waiting", "number", (r) => count(r.waiting)],
          ["Retried", "number", (r) => count(r.retried)],
          ["Refused", "number", (r) => count(r.rejected)],
        ], "There are no receivers.")),
        messageCards(sending),
        teamCards(teams),
        h("p", "faint", `lagwatch ${status.version}. Rules and config were last read at ${clock(status.reload.at)}. `, h("a", { href: "metrics" }, "Metrics"), " · ", h("a", { href: "runbook" }, "Runbook")));
    },
  };
}

/** @param {Receivers} all */
const messageCards = (all) => [
  all.unsent.length > 0 && card("Messages that wait", messages(all.unsent, (d) => [badge("pending", "not yet delivered"), ` ${d.error}`])),
  card("Recent messages", messages(all.deliveries, (d) => (d.error ? [badge("critical", "not delivered"), ` ${d.error}`] : badge("ok", "delivered")))),
];

/** @param {Delivery[]} all @param {(delivery: Delivery) => Child} result */
const messages = (all, result) => [
  table(all.slice(0, messagesShown), [
    ["Message", "lead", (d) => [d.group && !d.group.startsWith("__") ? groupLink(d, d.summary) : [d.summary, inCluster(d.cluster)],
      h("div", "faint", `${d.reason}, to ${d.receiver}`)]],
    ["Result", "name bare", (d) => [result(d), h("div", "faint", d.done_at ? clock(d.done_at) : `since ${clock(d.at)}`)]],
  ], "Nothing has been sent since lagwatch started.", (d) => ({ "data-key": JSON.stringify([d.at, d.done_at, d.receiver, d.cluster, d.summary]) })),
  all.length > messagesShown && h("p", "faint", `These are the first ${messagesShown}. Each incident's timeline has all its own.`),
];

/** Builds the warnings at the top of every page. @param {Status} status */
export const notices = (status) => [
  status.recording && h("p", "info", "This is a recording of a real cluster. It plays in real time, and stands still when it ends."),
  status.notices.map(({ text, tone, page }) => h("p", colourOf(tone), text, page && [" ", h("a", { href: `#/${page}` }, "Details")])),
];
