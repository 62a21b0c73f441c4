import { badge } from "./badge.js";
import { card, groupLink, h, keyOf, table } from "./dom.js";
import { rate, seconds } from "./format.js";

/** @param {Verdict} v */
const hasAlert = (v) => v.state === "firing" || v.state === "pending";

/** A rule without an alert is shown on whichever subject is furthest behind, and must stay open when that changes. @param {Verdict} v */
const verdictKey = (v) => keyOf("rule", v.rule, hasAlert(v) ? v.subject : "");

/** Shows what "lagwatch explain" prints. Rules that have an alert start expanded. @param {Verdict[]} verdicts */
export const explanation = (verdicts) => verdicts.map((v) => h("details", { "data-key": verdictKey(v), open: hasAlert(v) },
  h("summary", "", h("strong", "", v.rule), ` on ${v.subject} `, badge(v.state === "firing" ? "failing" : v.state, v.state),
    v.remaining !== null && ` ${v.state === "pending" ? "fires" : "resolves"} in ${seconds(Math.max(0, v.remaining))}`),
  v.held && h("p", "", `It is held, because ${v.held}.`),
  v.state === "unmatched" ? h("p", "", "Its match or exclude leaves this group out.") : [parts(v), routing(v)]));

/** @param {Verdict} v */
function parts(v) {
  const rows = (/** @type {string} */ name, /** @type {Part[]} */ all) => all.map((part) => {
    const text = h("td", "code", "\u2003".repeat(part.depth), part.depth === 0 && h("strong", "", `${name}: `), part.text);
    return h("tr", "", h("td", `code ${part.value === "true" ? "" : "faint"}`, part.value), text);
  });
  return h("table", "parts", h("tbody", "", rows("expr", v.expr), rows("clear", v.clear)));
}

/** @param {Verdict} v */
function routing(v) {
  const receivers = v.goes_to.map((to) => to.receiver + (to.route ? ` by route ${to.route}` : "") + (to.muted ? ", which is in a mute window" : ""));
  const goes = v.state === "firing" && v.silenced_by.length === 0 ? "It goes" : "It would go";
  return h("p", "", v.silenced_by.length > 0 && ["It is ", h("a", { href: "#/silences" }, "silenced"), ". "], `${goes} to ${receivers.join("; ") || "no receiver"}.`);
}

/** A replica of an earlier release sends no envelopes. @param {Envelope[]} [envelopes] */
export const normal = (envelopes = []) => envelopes.length > 0 && card("What is normal",
  envelopes.map((e) => h("p", "", h("strong", "name", e.topic), ` ${e.description} `, h("span", "faint", e.basis))));

/** Shows what a group's trouble has to do with other groups. @param {Group} g @param {Link | null} [shared] */
export function link({ cluster }, shared) {
  if (!shared) return null;
  const upstream = shared.origin.match(/^group (.*)$/s)?.[1];
  const origin = upstream ? ["group ", groupLink({ cluster, group: upstream })] : shared.origin;
  return card("Linked to other groups",
    h("p", "name", h("strong", "", "Origin. "), origin || "None can be named."),
    h("p", "", h("strong", "", "Evidence. "), shared.evidence),
    shared.related.length > 0 && h("p", "name", h("strong", "", "In the same trouble. "),
      shared.related.map((group, i) => [i > 0 && ", ", groupLink({ cluster, group })])));
}

/** @param {Growth | null} [sums] */
export function growth(sums) {
  if (!sums) return null;
  const named = (/** @type {string} */ kind, /** @type {GrowthLine[]} */ lines) => lines.map((line) => ({ ...line, place: `${kind} ${line.place}` }));
  return card("How the backlog grows", table([sums.total, ...sums.partitions, ...named("member", sums.members), ...named("host", sums.hosts)], [
    ["Place", "name", (line) => line.place],
    ["Usual traffic", "number minor", (line) => rate(line.usual)],
    ["Producers added", "number", (line) => rate(line.added)],
    ["Consumers dropped", "number", (line) => rate(line.dropped)],
    ["Growth", "number minor", (line) => rate(line.growth)],
  ], ""), !sums.usual_is_known && h("p", "faint", "The backlog is older than lagwatch's history, so the usual traffic is only that of the first polls."));
}
