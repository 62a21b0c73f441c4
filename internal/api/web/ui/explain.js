import { state } from "./badge.js";
import { card, groupLink, h, keyOf, originLink } from "./dom.js";
import { address } from "./place.js";

/** @param {Verdict} v */
const hasAlert = (v) => v.state === "firing" || v.state === "pending";

/** A rule without an alert is shown on whichever subject is furthest behind, and must stay open when that changes. @param {Verdict} v */
const verdictKey = (v) => keyOf("rule", v.rule, hasAlert(v) ? v.subject : "");

/** Shows what "lagwatch explain" prints. Rules that have an alert start expanded. @param {Verdict[]} verdicts */
export const explanation = (verdicts) => verdicts.map((v) => h("details", { "data-key": verdictKey(v), open: hasAlert(v) },
  h("summary", "name", h("strong", "", v.rule), ` on ${v.subject} `, state(v.shown)), parts(v), v.routing && h("p", "", v.routing)));

/** @param {Verdict} v */
function parts(v) {
  const rows = (/** @type {string} */ name, /** @type {Part[]} */ all) => all.map((part) => {
    const text = h("td", "code", "\u2003".repeat(part.depth), part.depth === 0 && h("strong", "", `${name}: `), part.text);
    return h("tr", "", h("td", `code ${part.value === "true" ? "" : "faint"}`, part.value), text);
  });
  return h("table", "parts", h("tbody", "", rows("expr", v.expr), rows("clear", v.clear)));
}

/** @param {Envelope[]} envelopes */
export const normal = (envelopes) => envelopes.length > 0 && card("What is normal",
  envelopes.map((e) => h("p", "", h("strong", "name", e.topic), ` ${e.description} `, h("span", "faint", e.basis))));

/** @param {string} cluster @param {string[]} groups */
export const groupLinks = (cluster, groups) => groups.map((group, i) => [i > 0 && ", ", h("a", { href: address("group", { cluster, group }) }, group)]);

/** Shows what a group's trouble has to do with other groups. @param {Group} g @param {Link | null} [shared] */
export const link = ({ cluster }, shared) => shared && card("Linked to other groups",
  h("p", "", h("strong", "", "Origin. "), shared.origin ? originLink("", { cluster, origin: shared.origin }) : "None can be named."),
  h("p", "", h("strong", "", "Evidence. "), shared.evidence),
  shared.related.length > 0 && h("p", "", h("strong", "", "In the same trouble. "), groupLinks(cluster, shared.related)));

/** Lists the groups whose trouble began with one. @param {Overview} body @param {Params} params that ask for them */
export const affected = (body, params) => body.matched > 0 && card("Groups that it has affected",
  h("p", "", body.groups.map((g, i) => [i > 0 && ", ", groupLink(g)]), " ", !body.is_last && h("a", { href: address("", params) }, `Show all ${body.matched}`)));
