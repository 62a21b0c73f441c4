import { badge } from "./badge.js";
import { card, groupLink, h, keyOf, missing } from "./dom.js";
import { count } from "./format.js";
import { address } from "./place.js";
import { problemLine } from "./rules.js";
import { table } from "./table.js";

/** The owner that stands for the groups which have no team. */
export const noTeam = "team=";

/** Gives the choices of an owner: each label, and the groups without a team. @param {string[]} labels @returns {[string, string][]} */
export function ownerChoices(labels) {
  /** @type {[string, string][]} */
  const choices = labels.map((label) => [label, label]);
  return labels.some((label) => label.startsWith(noTeam)) ? [...choices, [noTeam, "no team"]] : choices;
}

/** @param {Team} team */
const fileState = (team) => [
  team.ok ? badge("ok") : badge("critical", "broken"),
  !team.ok && h("p", "", team.in_force ? "What last worked is in force." : "Its groups have no owner."),
  team.problems.map(problemLine),
];

/** @param {string} title @param {Strays} strays */
const strayCard = (title, strays) => strays.count > 0 && card(title,
  h("p", "faint", "The alerts of those that have no owner go by the config's routes."),
  table(strays.groups, [
    ["Group", "lead", (g) => groupLink(g)],
    ["Claimed by", "name", (g) => [g.claimed_by?.join(", ") ?? "–", g.owner && h("span", "faint", ` · ${g.owner} owns it`)]],
  ], "", (g) => ({ "data-key": keyOf(g.cluster, g.group) })),
  strays.count > strays.groups.length && h("p", "", h("a", { href: address("", { owner: noTeam }) }, `All ${count(strays.count)}`)));

/** Shows who owns what, if there are teams. @param {Teams} all */
export const teamCards = (all) => all.teams.length > 0 && [
  card("Teams", missing(all), table(all.teams, [
    ["Team", "lead", (t) => h("a", { href: address("", { owner: `team=${t.name}` }) }, t.name)],
    ["File", "name", fileState],
    ["Receivers", "name", (t) => t.receivers.join(", ") || "–"],
    ["Groups", "number", (t) => count(t.groups)],
  ], "", (t) => ({ "data-key": keyOf("team", t.name) }))),
  strayCard("Groups that several teams claim", all.contested),
  strayCard("Groups that no team claims", all.unowned),
];
