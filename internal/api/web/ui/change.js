// Requests that change something, and the questions that they may need to ask first.
import { call, Refusal } from "./api.js";
import { field, h } from "./dom.js";

/** The name that the server records, if the user cannot choose it. Each refresh brings it up to date. @type {{fixedAuthor?: string}} */
export const session = {};

/**
 * Shows a dialog. With an input, it resolves to what was typed, or to "" if the user cancels.
 * @param {string} message @param {{label: string, input: HTMLInputElement}} [question]
 * @returns {Promise<string>}
 */
export function ask(message, question) {
  const cancel = h("button", { type: "button" }, "Cancel");
  const form = h("form", "", question && field(question.label, question.input, "wide"), h("button", "primary", "OK"), question && cancel);
  const dialog = document.body.appendChild(h("dialog", "card", h("p", "", message), form));
  cancel.addEventListener("click", () => dialog.close());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    dialog.close(question?.input.value.trim());
  });
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue);
  }));
}

/**
 * Makes a change under the user's name. The browser offers the last name that the server has taken, and asks again if it refuses one.
 * @param {string} why @param {(author: string) => Promise<any>} act
 * @returns {Promise<any>} the server's answer, or nothing if the user cancels
 */
export async function asAuthor(why, act) {
  if (session.fixedAuthor) return act(session.fixedAuthor);
  for (let message = why, name = localStorage.getItem("author") ?? ""; ;) {
    const input = h("input", { name: "author", required: true, value: name });
    input.select();
    name = await ask(message, { label: "Your name", input });
    if (!name) return undefined;
    try {
      const answer = await act(name);
      localStorage.setItem("author", name);
      return answer;
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 400)) throw error;
      message = `Nothing was changed: ${error.message}.`;
    }
  }
}

/** Takes the token out of a link that "lagwatch dashboard" has printed, and keeps it in this browser. */
export function signInFromLink() {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return;
  localStorage.setItem("token", token);
  sessionStorage.removeItem("token");
  history.replaceState(history.state, "", "#/");
}

/**
 * Makes a change, and asks for the API token for as long as the server refuses it. A token that is typed is kept until the tab is closed.
 * @param {string} method @param {string} path @param {object} [body] @returns {Promise<any>} the server's answer
 */
export async function change(method, path, body) {
  for (;;) {
    const token = sessionStorage.getItem("token") || localStorage.getItem("token") || "";
    const headers = { "Content-Type": "application/json", "X-Lagwatch-Token": token, "X-Lagwatch-Page": location.origin };
    try {
      const answer = await call(path, { method, headers, body: body && JSON.stringify(body) });
      document.dispatchEvent(new Event("lagwatch-changed"));
      return answer;
    } catch (error) {
      if (!(error instanceof Refusal && error.isFromLagwatch && error.status === 401)) throw error;
    }
    const input = h("input", { name: "token", type: "password", autocomplete: "off", required: true, pattern: "[ -~]+" });
    const need = token ? "That token is wrong, so nothing was changed." : "This needs lagwatch's API token.";
    const typed = await ask(`${need} If you gave lagwatch none, paste the link that "lagwatch dashboard" prints.`, { label: "API token", input });
    const given = typed.replace(/^http.*#token=/, "");
    sessionStorage.setItem("token", given);
    if (!given) throw new Refusal(401, "Nothing was changed, because that needs the API token.");
  }
}

/** @param {unknown} error from change */
export const whyNot = (error) =>
  (error instanceof Refusal ? error.message : "lagwatch did not answer. Look whether the change was made before you try again.");
