// Formats what only the browser can: times in the reader's zone, the values of charts, and counts. The server words all else.

/** An unknown value is a dash, never 0. */
export const unknown = "–";

/** @param {Value | undefined} value */
export const numeric = (value) => (value === "+Inf" ? Infinity : typeof value === "number" ? value : NaN);

/** @param {Value | undefined} value */
export function count(value) {
  const n = numeric(value);
  if (!Number.isFinite(n)) return Number.isNaN(n) ? unknown : "∞";
  return n.toLocaleString("en", Math.abs(n) >= 10 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 2 });
}

/** @param {number} n */
export const compact = (n) => n.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {Value | undefined} value */
export const rate = (value) => (Number.isNaN(numeric(value)) ? unknown : `${count(value)}/s`);

/** Formats a day in the reader's time zone. @param {Date} at */
export const day = (at) => at.toLocaleDateString(undefined, { month: "short", day: "numeric" });

/** Formats a time in the reader's time zone, which it names. It adds the date unless that is today's. @param {string | number} time */
export function clock(time) {
  const at = new Date(time);
  const date = at.toDateString() === new Date().toDateString() ? "" : `${day(at)} `;
  return date + at.toLocaleTimeString(undefined, { hourCycle: "h23", timeZoneName: "short" });
}

/** Gives a cause in words, or "" for none. @param {string} name */
export const cause = (name) => (name === "none" ? "" : name.replaceAll("_", " "));

/** @param {number} n @param {string} thing */
export const plural = (n, thing) => `${count(n)} ${thing}${n === 1 ? "" : "s"}`;
