import { change, get, Refusal } from "./api.js";
import { card, field, fill, h, table } from "./dom.js";
import { clock } from "./format.js";

/** Splits at the spaces that are outside quotes. @param {string} text */
const split = (text) => text.match(/(?:[^\s"]|"(?:\\.|[^"\\])*")+/g) ?? [];

/** @param {Record<string, string>} params @param {() => void} again @returns {Page} */
export function silences(params, again) {
  const matchers = h("input", { name: "matchers", class: "code", required: true, value: params.matchers ?? "", placeholder: 'group=billing or group=~"search-.*"' });
  const lasting = h("select", { name: "for" }, ["30m", "2h", "8h", "1d", "7d"].map((time) => new Option(time, time, false, time === "2h")), new Option("Until it has caught up", ""));
  const author = h("input", { name: "author", required: true, value: localStorage.getItem("author") ?? "" });
  const reason = h("input", { name: "reason", required: true });
  const token = h("input", { name: "token", type: "password", autocomplete: "off" });
  const tokenField = field("API token", token);
  const outcome = h("p", { role: "alert" });
  const form = h("form", "", field("Matchers", matchers, "wide"), field("For", lasting), field("Your name", author), field("Reason", reason, "wide"), tokenField, h("button", "primary", "Silence"));
  tokenField.hidden = true;

  /** @param {string} method @param {string} path @param {string} done @param {object} [body] */
  async function send(method, path, done, body) {
    try {
      await change(method, path, token.value, body);
      fill(outcome, done);
      again();
    } catch (error) {
      if (error instanceof Refusal && error.status === 401) {
        tokenField.hidden = false;
        token.focus();
      }
      fill(outcome, h("span", "error", error instanceof Refusal ? error.message : "lagwatch did not answer. Try again."));
    }
  }
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    localStorage.setItem("author", author.value);
    send("POST", "silences", "Silenced. Resolves of alerts that were already sent still go out.",
      { matchers: split(matchers.value), for: lasting.value, until_caught_up: lasting.value === "", author: author.value, reason: reason.value });
  });

  /** @param {Silence} s */
  function expireButton(s) {
    const button = h("button", { type: "button", "data-key": s.id }, "Expire");
    button.addEventListener("click", () => send("DELETE", `silences/${s.id}`, "The silence has ended."));
    return button;
  }
  const list = h("div", "");
  return {
    title: "Silences",
    nodes: [h("h1", "", "Silences"), card("New silence", form, outcome), card("In force", list)],
    async refresh() {
      /** @type {{silences: Silence[]}} */
      const body = await get("silences");
      fill(list, table(body.silences, [
        ["Matchers", "name code", (s) => s.matchers.join(" ")],
        ["Why", "name", (s) => [s.reason, h("div", "faint", `${s.author} · until ${s.until_caught_up ? "caught up, or " : ""}${clock(s.ends_at)}`)]],
        ["", "number", expireButton],
      ], "There are no silences."));
    },
  };
}
