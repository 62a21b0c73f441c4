import { h } from "./dom.js";

/** @type {Record<string, [classes: string, symbol: string]>} */
const looks = {
  critical: ["critical", "▲"], warning: ["warning", "◆"], info: ["info", "●"], pending: ["warning", "◔"], ok: ["good", "✓"],
  recovering: ["info", "↘"], blind: ["blind", "?"],
};

/** Gives the class that colours a text. @param {string} tone */
export const colourOf = (tone) => looks[tone]?.[0] ?? "";

/**
 * Shows a state as a symbol and a word, so that nothing depends on colour alone.
 * @param {string} tone @param {string} [text]
 */
export function badge(tone, text = tone) {
  const [classes, symbol] = looks[tone] ?? ["faint", "○"];
  return h("span", `badge ${classes}`, h("span", { "aria-hidden": "true" }, `${symbol} `), text);
}

/** Shows a state as the server has worded it. @param {Phrase} phrase */
export const state = ({ tone, text }) => badge(tone, text);
