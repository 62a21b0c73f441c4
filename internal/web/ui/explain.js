import { badge, h } from "./dom.js";
import { seconds } from "./format.js";

/** Shows what "lagwatch explain" prints. Rules that have an alert start expanded. @param {Verdict[]} verdicts */
export const explanation = (verdicts) => verdicts.map((v) => h("details", { open: v.state === "firing" || v.state === "pending" },
  h("summary", { "data-key": `${v.rule} ${v.subject}` }, h("strong", "", v.rule), ` on ${v.subject} `, badge(v.state === "firing" ? "failing" : v.state, v.state),
    v.remaining !== null && ` ${v.state === "pending" ? "fires" : "resolves"} in ${seconds(Math.max(0, v.remaining))}`),
  v.held && h("p", "", `It is held, because ${v.held}.`),
  v.state === "unmatched" ? h("p", "", "Its match or exclude leaves this group out.") : [parts(v), routing(v)]));

/** @param {Verdict} v */
function parts(v) {
  const rows = (/** @type {string} */ name, /** @type {Part[]} */ all) => all.map((part) => {
    const text = h("td", "code", part.depth === 0 && h("strong", "", `${name}: `), part.text);
    text.style.paddingLeft = `${part.depth}em`;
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
