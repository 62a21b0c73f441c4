// "This is normal": the button that says so of an incident, and the list of what has been said.
import { get } from "./api.js";
import { badge } from "./badge.js";
import { asAuthor, ask, change, whyNot } from "./change.js";
import { card, h, missing } from "./dom.js";
import { clock } from "./format.js";
import { address } from "./place.js";
import { table } from "./table.js";

/** @type {Record<string, [state: string, text: string]>} */
const states = { in_force: ["ok", "in force"], waiting: ["pending", "waiting"], lapsed: ["lapsed", "lapsed"] };

/** @param {string} cluster @param {string} group @returns {Promise<Acceptances>} */
export const acceptancesOf = (cluster, group) => get("acceptances", { cluster, group });

/**
 * An incident has waits only if it can be called normal.
 * @param {IncidentSummary | null | undefined} incident @param {Acceptances} [said] of its group
 */
export function acceptButton(incident, said) {
  const isSaid = said?.acceptances.some((a) => a.incident === incident?.id && a.state !== "lapsed");
  return incident?.waits && said && !isSaid
    && h("button", { type: "button", "data-key": `accept ${incident.id}`, "data-accept": incident.id }, "This is normal");
}

/** @param {Acceptances} said */
export const acceptanceCard = (said) => (said.acceptances.length > 0 || said.missing) && card("Called normal", missing(said), table(said.acceptances, [
  ["What is allowed", "lead", (a) => [badge(...states[a.state] ?? [a.state]), ` ${a.description}`,
    h("div", "faint", `${a.author} · ${clock(a.at)} · `, h("a", { href: address("incident", { id: a.incident }) }, "its incident"), a.reason && ` · ${a.reason}`)]],
  ["", "number bare", (a) => h("button", { type: "button", "data-undo": a.id }, "Undo")],
], "", (a) => ({ "data-key": a.id })));

/** @param {Promise<{reply: string} | undefined>} changing */
const tell = (changing) => changing.then((done) => done && ask(done.reply), (error) => ask(whyNot(error)));

/** @param {string} incident */
async function accept(incident) {
  const reason = await ask("A wait of this kind and length will no longer page for this group. A longer one still will, and you can undo this.",
    { label: "Why it is normal", input: h("input", { name: "reason", required: true, maxlength: "120" }) });
  if (!reason) return;
  await tell(asAuthor("What is called normal is kept with the name of whoever says so.", (author) => change("POST", "acceptances", { incident, author, reason })));
}

/** @param {string} id */
const undo = (id) => tell(asAuthor("The timeline will say who has undone it.", (author) => change("DELETE", `acceptances/${id}?${new URLSearchParams({ author })}`)));

document.addEventListener("click", ({ target, detail }) => {
  // The second click of a double click could hit the row that has moved up.
  if (!(target instanceof HTMLElement) || detail > 1) return;
  if (target.dataset.accept) accept(target.dataset.accept);
  if (target.dataset.undo) undo(target.dataset.undo);
});
