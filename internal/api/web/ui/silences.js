import { get, Refusal } from "./api.js";
import { colourOf } from "./badge.js";
import { ask, change, whyNot } from "./change.js";
import { card, field, fill, h, offer } from "./dom.js";
import { clock } from "./format.js";
import { remember } from "./place.js";
import { table } from "./table.js";

/** @type {[text: string, seconds: number][]} */
const lengths = [["30m", 1800], ["1h", 3600], ["2h", 2 * 3600], ["8h", 8 * 3600], ["1d", 86400], ["7d", 7 * 86400]];
const typingPause = 250; // ms

/** Splits at the spaces that are outside quotes. @param {string} text */
const split = (text) => text.match(/(?:[^\s"]|"(?:\\.|[^"\\])*")+/g) ?? [];

/**
 * Asks what some matchers would match. It gives their mistake if they have one, and null if there are none.
 * @param {string[]} matchers @returns {Promise<Reach | Refusal | null>}
 */
async function reachOf(matchers) {
  if (matchers.length === 0) return null;
  try {
    return await get("silence-reach", matchers.map((matcher) => ["matcher", matcher]));
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

/** @param {Reach | Refusal | null} reach */
const matchesNothing = (reach) => reach !== null && !(reach instanceof Refusal) && reach.alert_count + reach.group_count + reach.logs.count === 0;

/** @param {Reach | Refusal | null} reach */
function describe(reach) {
  if (reach === null) return null;
  if (reach instanceof Refusal) return h("p", "error", reach.message);
  return reach.says.map(({ text, tone }) => h("p", colourOf(tone), text));
}

/** @param {Params} params @param {() => void} again */
function silenceForm(params, again) {
  const matchers = h("input", {
    name: "matchers", class: "code", required: true, autocapitalize: "off", value: params.matchers ?? "", placeholder: 'group=billing or group=~"search-.*"',
  });
  const lasting = h("select", { name: "for" }, new Option("1h"));
  const author = h("input", { name: "author", required: true, value: localStorage.getItem("author") ?? "" });
  const reason = h("input", { name: "reason", required: true });
  const anyway = h("input", { name: "anyway", type: "checkbox" });
  const anywayField = h("label", { class: "check", hidden: true }, anyway, "Add it although it matches nothing");
  const submit = h("button", "primary", "Silence");
  const [rights, preview, outcome] = [h("p", "faint"), h("div", { id: "reach" }), h("p", { id: "added", role: "alert" })];
  const form = h("form", "", field("Matchers", matchers, "wide"), field("For", lasting), field("Your name", author), field("Reason", reason, "wide"), anywayField, submit);

  /** @param {Reach | Refusal | null} reach */
  function show(reach) {
    fill(preview, describe(reach));
    anywayField.hidden = !matchesNothing(reach);
  }

  async function add() {
    const wanted = split(matchers.value);
    const reach = await reachOf(wanted);
    show(reach);
    if (matchesNothing(reach) && !anyway.checked) return h("span", "error", "Nothing was silenced, because the matchers match nothing.");
    await change("POST", "silences", { matchers: wanted, for: lasting.value, until_caught_up: lasting.value === "", author: author.value, reason: reason.value });
    if (!author.readOnly) localStorage.setItem("author", author.value);
    reason.value = ""; // so that a second click or Enter cannot add the same silence again
    return "Silenced. Resolves of alerts that were already sent still go out.";
  }

  let typing = 0;
  matchers.addEventListener("input", () => {
    anyway.checked = false;
    fill(outcome);
    remember({ matchers: matchers.value }, "matchers");
    clearTimeout(typing);
    typing = setTimeout(again, typingPause);
  });
  let isAdding = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isAdding) return;
    isAdding = true;
    fill(outcome, "Adding it…");
    fill(outcome, await add().catch((error) => h("span", "error", whyNot(error))));
    isAdding = false;
  });
  return {
    element: card("New silence", rights, form, preview, outcome),
    /** @param {Status} status */
    async load({ user, fixed_author: fixed, longest_silence_seconds: longest = Infinity }) {
      const asked = matchers.value;
      const reach = await reachOf(split(asked));
      const times = lengths.filter(([, length]) => length <= longest).map(([text]) => text);
      if (times.length === 0) times.push(`${longest}s`);
      /** @type {[string, string][]} */
      const choices = [...times.map((time) => /** @type {[string, string]} */ ([time, time])), ["", "Until it has caught up"]];
      return () => {
        offer(lasting, choices, choices.some(([value]) => value === lasting.value) ? lasting.value : times[0]);
        author.readOnly = Boolean(fixed);
        if (fixed) author.value = fixed;
        fill(rights, user && !user.admin && (user.teams.length ? `You may silence the groups of ${user.teams.join(" and ")}.` : "You are in no team, so you may silence nothing."));
        if (asked === matchers.value) show(reach);
      };
    },
  };
}

/** @param {Silence[]} all @param {(silence: Silence) => string} when */
const silenceTable = (all, when) => table(all, [
  ["Matchers", "lead code", (s) => s.matchers.join(" ")],
  ["Why", "name bare", (s) => [s.reason, h("div", "faint", `${s.author} · ${when(s)}`)]],
  ["", "number bare", (s) => h("button", { type: "button", "data-expire": s.id }, "Expire")],
], "There are no silences in force.", (s) => ({ "data-key": s.id }));

/** @param {Silence} s */
const until = (s) => `until ${s.until_caught_up ? "caught up, or " : ""}${clock(s.ends_at)}`;

/** @param {Params} params @param {() => void} again @returns {Page} */
export function silences(params, again) {
  const form = silenceForm(params, again);
  const lists = h("div", "stack");
  const outcome = h("p", { id: "expired", role: "alert", tabindex: "-1" });
  lists.addEventListener("click", async ({ target, detail }) => {
    // The second click of a double click would hit the row that has moved up.
    if (!(target instanceof HTMLElement && target.dataset.expire) || detail > 1) return;
    outcome.focus({ preventScroll: true }); // the button is about to go, and Enter must then do nothing
    fill(outcome);
    await change("DELETE", `silences/${target.dataset.expire}`).then(() => fill(outcome, "The silence has ended."), (error) => ask(whyNot(error)));
  });
  return {
    title: "Silences",
    nodes: [h("h1", "", "Silences"), form.element, lists, outcome],
    async load(status) {
      /** @type {[{at: string, silences: Silence[]}, () => void]} */
      const [body, drawForm] = await Promise.all([get("silences"), form.load(status)]);
      const { now = [], later = [] } = Object.groupBy(body.silences, (s) => (Date.parse(s.starts_at) > Date.parse(body.at) ? "later" : "now"));
      return () => {
        drawForm();
        fill(lists,
          card("In force", silenceTable(now, until)),
          later.length > 0 && card("Starting later", silenceTable(later, (s) => `from ${clock(s.starts_at)} ${until(s)}`)));
      };
    },
  };
}
