// What is wrong now, and then every group. At the address "alerts" it has a card for each trouble, and not just for the worst.
import { get } from "./api.js";
import { badge, state } from "./badge.js";
import { Chart, lagAgainstRate } from "./chart.js";
import { card, causeAndOrigin, fill, groupLink, h, keyOf, missing, narrowedTo } from "./dom.js";
import { chooser, filterForm, scopeFields, searchField, selectField } from "./filter.js";
import { count } from "./format.js";
import { address, here } from "./place.js";
import { figure, pager, table } from "./table.js";
import { stormCard, troubleCard } from "./trouble.js";

const statuses = ["firing", "pending", "blind", "loading", "partial", "behind", "ok", "dormant"];

/** @param {Params} params @param {() => void} again @returns {Page} */
export function overview(params, again) {
  const showsAll = here()[0] === "alerts";
  const choose = chooser(params, again);
  const [scope, status] = [scopeFields(params, choose), selectField("Status", params, choose)];
  const search = filterForm("", searchField(params, choose, "Group, cause, topic, host or client"), status.element);
  search.role = "search";
  const chart = new Chart("Total lag against consume rate", ["lag", "consume_rate"], 170);
  const [wrong, list, caveat] = [h("div", { id: "wrong", class: "stack" }), h("section", { id: "groups", class: "card paged" }), h("div", "")];

  return {
    title: showsAll ? "Alerts" : "Groups",
    nodes: [filterForm("short", scope.elements), wrong, h("h1", "", "Consumer groups"), search, list, card("Total lag against consume rate", chart.element, caveat)],
    leave: () => chart.destroy(),
    async load(health) {
      /** @type {Overview} */
      const body = await get("overview", { ...params, troubles: showsAll ? "all" : "worst" });
      return () => {
        scope.offer(health, body.owners);
        fill(wrong, whatIsWrong(body.present, params, showsAll));
        status.offer(statuses.map((s) => [s, `${s} (${howMany(body, s)})`]));
        fill(list, missing(body), narrowedTo(params, "origin"), groupTable(body), pager(body, ", worst first"));
        chart.show(body.total);
        fill(caveat, !body.present.is_whole && h("p", "blind", "These totals leave out what cannot be read."));
      };
    },
  };
}

/** @param {Present} now @param {Params} params @param {boolean} showsAll */
function whatIsWrong(now, params, showsAll) {
  const to = (/** @type {string} */ page, /** @type {string} */ text) => h("a", { href: address(page, { ...params, page: "" }), "data-key": "others" }, text);
  return [
    now.state && h("section", { class: "card row", "data-key": "verdict" }, state(now.state), h("span", "name", now.verdict)),
    now.storms.map((storm) => stormCard(storm, storm.firing)),
    now.troubles.map((trouble) => troubleCard(trouble, { brief: !showsAll })),
    showsAll && h("p", "", now.others && `That leaves ${now.others}. The list below has every group. `, to("", "Show only the worst")),
    !showsAll && now.others && h("p", "", to("alerts", `Show ${now.others}`)),
    !showsAll && !now.others && now.troubles.length > 0 && h("p", "", to("alerts", "Show the evidence, and who has been told")),
  ];
}

/** While some groups are not judged, nobody knows how many would fire. @param {Overview} body @param {string} status */
function howMany(body, status) {
  const known = (body.statuses[status] ?? 0) + (status === "firing" ? body.held : 0);
  if (body.present.is_whole || (status !== "firing" && status !== "pending")) return count(known);
  return known > 0 ? `at least ${count(known)}` : "unknown";
}

/** @param {OverviewRow} g */
const groupCell = (g) => [
  groupLink(g), h("span", "faint", Object.values(g.labels).map((text) => ` · ${text}`)),
  [g.found && `has the ${g.found}`, g.acknowledged && `acknowledged by ${g.acknowledged.author || "someone"}`, g.shown.caveat]
    .map((text) => text && h("div", "faint", text)),
];

/** @param {Overview} body */
const groupTable = (body) => table(body.groups, [
  ["Status", "bare", (g) => [state(g.shown.state), g.silenced && [" ", badge("", "silenced")]]],
  ["Group", "lead", groupCell],
  ["Cause", "", (g) => [causeAndOrigin(g), g.hosts && g.origin !== `host ${g.hosts}` && h("div", "faint name", `on ${g.hosts}`)]],
  ["Behind", "number", figure("behind")],
  ["Lag", "number", figure("lag")],
  ["Consume", "number", figure("consume_rate")],
  ["Produce", "number", figure("produce_rate")],
  ["Lag ── and consume rate ┄┄", "bare", (g) => lagAgainstRate(g.series)],
], body.present.is_whole ? "No group fits." : "No group that lagwatch can judge fits.", (g) => ({ "data-key": keyOf(g.cluster, g.group) }));
