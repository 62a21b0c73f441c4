import { get } from "./api.js";
import { badge, card, fill, groupLink, h, table } from "./dom.js";
import { clock, count } from "./format.js";

const shown = 100;
const order = ["critical", "warning", "info"];

/** @returns {Page} */
export function alerts() {
  const content = h("div", "stack");
  return {
    title: "Alerts",
    nodes: [h("h1", "", "Alerts"), content],
    async refresh() {
      /** @type {[{alerts: Alert[]}, {deliveries: Delivery[]}]} */
      const [{ alerts: all }, { deliveries }] = await Promise.all([get("alerts"), get("receivers")]);
      all.sort((a, b) => a.state.localeCompare(b.state) || order.indexOf(a.labels.severity) - order.indexOf(b.labels.severity));
      fill(content,
        all.length === 0 && h("section", "card", badge("ok", "Nothing is firing or pending")),
        [...Map.groupBy(all.slice(0, shown), (a) => JSON.stringify([a.labels.cluster, a.labels.group, a.annotations.description, a.annotations.next_step])).values()].map(alertCard),
        all.length > shown && h("p", "faint", `These are the worst ${shown} of ${count(all.length)}.`),
        card("Recent incidents, and what was delivered", table(deliveries.slice(0, shown), [
          ["Time", "nowrap", (d) => clock(d.at)],
          ["Incident", "name", (d) => (d.group ? groupLink(d, d.summary) : d.summary)],
          ["Message", "", (d) => d.reason],
          ["Receiver", "minor", (d) => d.receiver],
          ["Result", "", (d) => (d.error ? [badge("failing", "lost"), ` ${d.error}`] : badge("ok", "delivered"))],
        ], "Nothing has been sent since lagwatch started.")));
    },
  };
}

/** Builds one card for several alerts that have the same evidence. @param {Alert[]} alike */
function alertCard(alike) {
  const { labels, annotations } = alike[0];
  return h("section", `card ${labels.severity}`,
    alike.map((a) => h("p", "row", badge(a.state === "firing" ? a.labels.severity : a.state), h("strong", "", a.annotations.summary),
      a.held && badge("blind", "held"), a.silenced_by.length > 0 && badge("silenced"), h("span", "faint end", `${a.labels.alertname}, since ${clock(a.active_at)}`))),
    h("p", "", annotations.description),
    annotations.next_step && h("p", "", h("strong", "", "Next step. "), annotations.next_step),
    labels.group && h("p", "", groupLink(labels, `See why, on the page of ${labels.group}`)));
}
