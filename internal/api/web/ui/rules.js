import { get, Refusal } from "./api.js";
import { badge, state } from "./badge.js";
import { card, field, fill, groupLink, h, inCluster, keyOf, missing } from "./dom.js";
import { clock, count } from "./format.js";
import { remember } from "./place.js";
import { table } from "./table.js";

/** @param {Params} params @param {() => void} again @returns {Page} */
export function rules(params, again) {
  const expr = h("input", { name: "expr", class: "code", required: true, value: params.expr ?? "", placeholder: "behind > 30s && lag > 1k", autocapitalize: "off" });
  const scope = h("select", { name: "scope" }, ["group", "topic", "partition", "log"].map((name) => new Option(name, name, false, name === params.scope)));
  const form = h("form", "", field("Expression", expr, "wide"), field("Scope", scope), h("button", "primary", "Try"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    params = { expr: expr.value, scope: scope.value };
    remember(params);
    again();
  });
  const [problems, tried, list] = [h("div", "stack"), h("div", { id: "tried" }), h("div", "")];
  return {
    title: "Rules",
    nodes: [h("h1", "", "Rules"), problems, card("Try an expression on the live groups", form, tried), card("Loaded rules", list)],
    async load() {
      /** @type {[{rules: Rule[], reload: Reload, team_problems: Problem[], missing?: string[]}, Child]} */
      const [body, result] = await Promise.all([get("rules"), params.expr ? trial(params) : null]);
      return () => {
        fill(problems, mistakes(body.reload.at, [...body.reload.problems, ...body.team_problems]));
        fill(list, missing(body), ruleTable(body.rules));
        fill(tried, result);
      };
    },
  };
}

/** @param {Rule[]} all */
const ruleTable = (all) => table(all, [
  ["Rule", "lead", (r) => [h("strong", "", r.name), r.team && h("span", "faint", ` · ${r.team}`), h("div", "code", r.expr), h("div", "faint code", r.file)]],
  ["Severity", "bare", (r) => badge(r.severity)],
  ["Looks at", "number", (r) => `${count(r.subjects)} ${r.scope}${r.subjects === 1 ? "" : "s"}`],
  ["Firing", "number", (r) => count(r.firing)],
  ["Health", "", (r) => state(r.shown)],
], "There are no rules, so nothing will alert.");

/** @param {string} at @param {Problem[]} all */
function mistakes(at, all) {
  const areWarnings = all.every((p) => p.warning);
  return all.length > 0 && h("section", `card ${areWarnings ? "warning" : "critical"}`,
    h("h2", "", areWarnings ? "Warnings" : `The reload at ${clock(at)} met mistakes. Each broken file's last good version is in force.`), all.map(problemLine));
}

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
        ["True for", "lead", (m) => (m.group ? groupLink(m, m.subject) : [m.subject, inCluster(m.cluster)])],
        ["Signals", "code bare", (m) => m.signals.map((s) => `${s.text}=${s.value}`).join("  ")],
      ], "", (m) => ({ "data-key": keyOf(m.cluster, m.subject) })),
      t.true > t.matches.length && h("p", "faint", `These are the worst ${t.matches.length} of ${count(t.true)}.`),
    ];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return h("p", "error", error.message);
  }
}
