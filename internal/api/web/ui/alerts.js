import { get } from "./api.js";
import { badge } from "./badge.js";
import { card, fill, groupLink, h, missing, table } from "./dom.js";
import { filterForm } from "./filter.js";
import { clock, count } from "./format.js";
import { seesAll } from "./health.js";
import { foldStorms, troubleCard } from "./trouble.js";

const shown = 100;

/** @param {Params} params @param {() => void} again @returns {Page} */
export function alerts(params, again) {
  const form = filterForm("alerts", params, again, false);
  const content = h("div", "stack");
  return {
    title: "Alerts",
    nodes: [h("h1", "", "Alerts"), form.element, content],
    async load(status) {
      /** @type {[Troubles, {deliveries: Delivery[], unsent: Delivery[], missing?: string[]}, () => void]} */
      const [all, messagesOfAll, drawForm] = await Promise.all([get("troubles", params), get("receivers"), form.load()]);
      const isForAll = !params.owner; // a message does not say whose group it is about
      const { cards, folded, others } = foldStorms(all);
      return () => {
        drawForm();
        fill(content,
          missing(all),
          all.matched === 0 && h("section", "card",
            seesAll(status) ? badge("ok", "Nothing is firing or pending") : "Nothing is firing or pending among the groups that lagwatch can see."),
          cards,
          others.map((trouble) => troubleCard(trouble)),
          all.matched - folded > others.length && h("p", "faint", `These are the worst ${others.length} of ${count(all.matched - folded)}.`),
          isForAll && messageCards(messagesOfAll));
      };
    },
  };
}

/** @param {{deliveries: Delivery[], unsent: Delivery[], missing?: string[]}} all */
const messageCards = (all) => [
  all.unsent.length > 0 && card("Messages that wait", messages(all.unsent, (d) => [badge("pending", "not yet delivered"), ` ${d.error}`])),
  card("Recent messages", missing(all), messages(all.deliveries, (d) => (d.error ? [badge("failing", "not delivered"), ` ${d.error}`] : badge("ok", "delivered")))),
];

/** @param {Delivery[]} all @param {(delivery: Delivery) => Child} result */
const messages = (all, result) => table(all.slice(0, shown), [
  ["Message", "name", (d) => [d.group ? groupLink(d, d.summary) : d.summary, h("div", "faint", `${d.reason}, to ${d.receiver}`)]],
  ["Result", "name", (d) => [result(d), h("div", "faint", d.done_at ? clock(d.done_at) : `since ${clock(d.at)}`)]],
], "Nothing has been sent since lagwatch started.", (d) => ({ "data-key": JSON.stringify([d.at, d.done_at, d.receiver, d.cluster, d.summary]) }));
