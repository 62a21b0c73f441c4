// Formats numbers in the same way as lagwatch's alerts. An unknown value is shown as a dash, never as 0.

const unknown = "–";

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

/** @param {Value | undefined} value */
export function seconds(value) {
  const s = Math.round(numeric(value));
  if (!Number.isFinite(s)) return count(value);
  for (const [large, small, names] of /** @type {const} */ ([[86400, 3600, "dh"], [3600, 60, "hm"], [60, 1, "ms"]])) {
    const rest = Math.floor((s % large) / small);
    if (s >= large) return `${Math.floor(s / large)}${names[0]}${rest ? rest + names[1] : ""}`;
  }
  return `${s}s`;
}

/** Formats a day in the reader's time zone. @param {Date} at */
export const day = (at) => at.toLocaleDateString(undefined, { month: "short", day: "numeric" });

/** Formats a time in the reader's time zone, which it names. It adds the date unless that is today's. @param {string | number} time */
export function clock(time) {
  const at = new Date(time);
  const date = at.toDateString() === new Date().toDateString() ? "" : `${day(at)} `;
  return date + at.toLocaleTimeString(undefined, { hourCycle: "h23", timeZoneName: "short" });
}

/** Rounds down, so that an objective which was just missed does not look met. @param {number} share @param {number} decimals */
export const percent = (share, decimals) => (Number.isFinite(share) ? `${Math.floor(share * 10 ** (decimals + 2)) / 10 ** decimals}%` : unknown);

/** Gives a cause in words, or "" for none. @param {string} name */
export const cause = (name) => (name === "none" ? "" : name.replaceAll("_", " "));

/** @param {number} n @param {string} thing */
export const plural = (n, thing) => `${count(n)} ${thing}${n === 1 ? "" : "s"}`;

/**
 * Returns the signals of a group or partition, or none while lagwatch has no current data for it. Its last known
 * values would be mistaken for current ones.
 * @param {Group | Partition} of
 */
export const current = (of) => (isCurrent(of) ? of.signals : {});

/** @param {Group | Partition} of */
export const isCurrent = (of) => !["blind", "loading", "stale"].includes(of.status);
