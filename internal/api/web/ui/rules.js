import { get, Refusal } from "./api.js";
import { badge } from "./badge.js";
import { card, field, fill, groupLink, h, keyOf, missing, remember, table } from "./dom.js";
import { clock, count } from "./format.js";

/** @type {Labels} */
const health = { ok: "ok", unmatched: "matches nothing", unknown: "stays unknown" };

/** @param {Params} params @param {() => void} again @returns {Page} */
export function rules(params, again) {
  const expr = h("input", { name: "expr", class: "code", required: true, value: params.expr ?? "", placeholder: "behind > 30s && lag > 1k", autocapitalize: "off" });
  const scope = h("select", { name: "scope" }, ["group", "topic", "partition", "log"].map((name) => new Option(name, name, false, name === params.scope)));
  const form = h("form", "", field("Expression", expr, "wide"), field("Scope", scope), h("button", "primary", "Try"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    params = { expr: expr.value, scope: scope.value };
    remember("rules", params);
    again();
  });
  const [problems, tried, list] = [h("div", "stack"), h("div", { id: "tried" }), h("div", "")];
  return {
    title: "Rules",
    nodes: [h("h1", "", "Rules"), problems, card("Try an expression on the live groups", form, tried), card("Loaded rules", list)],
    async load() {
      /** @type {[{rules: Rule[], reload: Reload, missing?: string[]}, Child]} */
      const [body, result] = await Promise.all([get("rules"), params.expr ? trial(params) : null]);
      return () => {
        fill(problems, body.reload.problems.length > 0 && mistakes(body.reload));
        fill(list, missing(body), ruleTable(body.rules));
        fill(tried, result);
      };
    },
  };
}

/** @param {Rule[]} all */
const ruleTable = (all) => table(all, [
  ["Rule", "name", (r) => [h("strong", "", r.name), r.team && h("span", "faint", ` · ${r.team}`), h("div", "code", r.expr), h("div", "faint code", r.file)]],
  ["Severity", "minor", (r) => badge(r.severity)],
  ["Looks at", "number minor", (r) => `${count(r.subjects)} ${r.scope}${r.subjects === 1 ? "" : "s"}`],
  ["Firing", "number", (r) => count(r.firing)],
  ["Health", "wraps", (r) => badge(r.health, health[r.health])],
], "There are no rules, so nothing will alert.");

/** @param {Reload} reload */
const mistakes = (reload) => h("section", `card ${reload.ok ? "warning" : "critical"}`,
  h("h2", "", reload.ok ? "Warnings" : `The reload at ${clock(reload.at)} met mistakes. Each broken file's last good version is in force.`),
  reload.problems.map(problemLine));

/** @param {Problem} p */
export const problemLine = (p) => h("p", "", badge(p.warning ? "warning" : "critical", p.warning ? "warning" : "error"), " ",
  h("code", "", p.line ? `${p.file}:${p.line}:${p.column}` : p.file), ` ${p.message}`);

/** @param {Params} params */
async function trial(params) {
  try {
    /** @type {Trial} */
    const t = await get("try", params);
    return [
      missing(t),
      h("p", "", `True for ${count(t.true)}, false for ${count(t.false)}, and unknown for ${count(t.unknown)}.`,
        t.unknown > 0 && h("span", "faint", " A window is unknown unless a loaded rule keeps it.")),
      table(t.matches, [
        ["True for", "name", (m) => (m.group ? groupLink(m, m.subject) : m.subject)],
        ["Signals", "code", (m) => m.signals.map((s) => `${s.text}=${s.value}`).join("  ")],
      ], "", (m) => ({ "data-key": keyOf(m.cluster, m.subject) })),
    ];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return h("p", "error", error.message);
  }
}
