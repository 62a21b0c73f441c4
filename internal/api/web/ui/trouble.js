// One card says what is wrong with a group, since when, why, and what to do. Every page that shows a trouble uses it.
import { acceptButton } from "./accept.js";
import { badge, state } from "./badge.js";
import { asAuthor, ask, change, whyNot } from "./change.js";
import { groupLink, h, inCluster, keyOf, originLink } from "./dom.js";
import { cause, clock, plural } from "./format.js";
import { address } from "./place.js";
import { table } from "./table.js";

/**
 * @param {Trouble} trouble
 * @param {{brief?: boolean, description?: string, onGroupPage?: boolean, onIncidentPage?: boolean, said?: Acceptances}} [options]
 *   brief leaves out the evidence where there is a cause, and the deliveries that went well; only with said, the group's acceptances, can it be called normal
 */
export function troubleCard(trouble, { brief, description, onGroupPage, onIncidentPage, said } = {}) {
  const { incident, alerts: [lead] } = trouble;
  const { labels, annotations } = lead;
  const key = keyOf(trouble.cluster, trouble.key);
  const hasCause = annotations.cause && annotations.cause !== "none";
  return h("section", { class: `card trouble ${lead.shown.tone}`, "data-key": key },
    h("div", "row", state(lead.shown), h("h2", "", labels.group && !onGroupPage ? groupLink(labels, trouble.title) : [trouble.title, inCluster(trouble.cluster)]),
      trouble.alerts.every((a) => a.silenced_by.length > 0) && badge("", "silenced"),
      h("span", "faint end", `since ${clock(trouble.since)}`)),
    lead.held && h("p", "", badge("blind", "held"), " It cannot be judged at present, so this is only what was last known."),
    !labels.group && trouble.alerts.length > 1 // then each may be about something else
      ? trouble.alerts.map((a) => h("p", "", h("strong", "", `${a.annotations.summary}. `), a.annotations.description))
      : h("p", "", hasCause && h("strong", "", `Cause: ${cause(annotations.cause)}. `), !(brief && hasCause) && (description || annotations.description)),
    annotations.next_step && nextStep(annotations.next_step, hasCause ? annotations.cause : ""),
    !brief && [annotations.peek_command, annotations.skip_command].map((command) => command && h("p", "code command", command)),
    brief ? undelivered(lead) : deliveries(trouble),
    h("div", "row actions",
      incident && !incident.acknowledged && acknowledgeButton(incident),
      h("a", { class: "button", "data-key": `silence ${key}`, href: silenceAddress(trouble.matchers) }, "Silence"),
      acceptButton(incident, said),
      incident && !onIncidentPage && h("a", { class: "button", "data-key": `open ${key}`, href: address("incident", { id: incident.id }) }, "Timeline"),
      incident?.acknowledged && h("span", "faint", acknowledgement(incident.acknowledged))));
}

/** One card stands for all the troubles of a storm. @param {IncidentRow} storm @param {number} firing @param {boolean} [onIncidentPage] */
export const stormCard = (storm, firing, onIncidentPage) => h("section", { class: `card trouble ${storm.severity}`, "data-key": storm.id },
  h("div", "row", badge(storm.severity), h("h2", "", storm.shown.title, inCluster(storm.cluster)), h("span", "faint end", `since ${clock(storm.onset_at)}`)),
  h("p", "", cause(storm.cause) && h("strong", "", `Cause: ${cause(storm.cause)}. `), `Still firing: ${plural(firing, "group")}.`,
    storm.origin && [" It comes from ", originLink("", { cluster: storm.cluster, origin: storm.origin }), "."]),
  storm.advice && nextStep(storm.advice, storm.cause),
  h("div", "row actions",
    !storm.acknowledged && acknowledgeButton(storm),
    h("a", { class: "button", "data-key": `silence ${storm.id}`, href: silenceAddress([`storm=${storm.id}`]) }, "Silence"),
    !onIncidentPage && h("a", { class: "button", "data-key": `open ${storm.id}`, href: address("incident", { id: storm.id }) }, "Show the groups"),
    storm.acknowledged && h("span", "faint", acknowledgement(storm.acknowledged))));

/** @param {IncidentSummary} one */
const acknowledgeButton = (one) => h("button", { type: "button", "data-key": `ack ${one.id}`, "data-acknowledge": one.id, "data-title": one.summary }, "Acknowledge");

/** @param {string} text @param {string} ofCause empty if there is none */
export const nextStep = (text, ofCause) =>
  h("p", "", h("strong", "", "Next step. "), text, " ", ofCause && h("a", { href: `runbook#${ofCause}` }, "Runbook"));

/** @param {Acknowledgement} ack */
export const acknowledgement = (ack) => `${ack.author || "Someone"} acknowledged it at ${clock(ack.at)}.`;

/** Leads to the form for a silence. @param {string[]} matchers */
export const silenceAddress = (matchers) => address("silences", { matchers: matchers.join(" ") });

/** @param {Receipt} r */
function receipt(r) {
  const at = r.at && clock(r.at);
  switch (r.state) {
    case "delivered": return [badge("ok", "delivered"), ` to ${r.receiver} at ${at}`];
    case "failing": return [badge("critical", "not delivered"), ` to ${r.receiver}, and will be tried again: ${r.why}`];
    case "lost": return [badge("critical", "not delivered"), ` to ${r.receiver}, and given up at ${at}: ${r.why}`];
    case "muted": return [badge("", "not sent"), ` to ${r.receiver}: ${r.why}`];
    default: return [badge("pending", "not yet sent"), ` to ${r.receiver}: ${r.why}`];
  }
}

/** @param {SentAlert} alert @param {Receipt[]} [shown] */
function receipts(alert, shown = alert.receipts) {
  if (alert.state !== "firing") return h("p", "faint", "Nothing is sent while it is pending.");
  if (alert.receipts.length === 0) return h("p", "", badge("warning", "not sent"), " to anyone: its route has no receiver");
  return shown.map((r) => h("p", "", receipt(r)));
}

/** @param {SentAlert} alert */
const undelivered = (alert) => receipts(alert, alert.receipts.filter((r) => r.state === "failing" || r.state === "lost"));

/** @param {Trouble} trouble */
const deliveries = (trouble) => h("div", "deliveries", table(trouble.alerts, [
  ["Alert", "lead", (a) => [state(a.shown), ` ${a.labels.alertname} `,
    h("span", "faint", ["topic", "partition", "receiver", "unwatched"].flatMap((name) => a.labels[name] ?? []).join(" "))]],
  ["Delivery", "bare", (a) => receipts(a)],
], "", (a) => ({ "data-key": a.fingerprint })), trouble.more_alerts > 0 && h("p", "faint", `It has ${plural(trouble.more_alerts, "more alert")}.`));

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement && target.dataset.acknowledge)) return;
  const { acknowledge: id, title } = target.dataset;
  asAuthor(`Acknowledging stops the reminders of "${title}". The timeline will say who did it.`, (author) => change("POST", `incidents/${id}/ack`, { author }))
    .catch((error) => ask(whyNot(error)));
});
