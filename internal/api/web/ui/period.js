// A period is in the link as the API takes it: from and to, each a time or how long ago.
import { field, h, offer } from "./dom.js";

/** @type {[from: string, text: string][]} */
const periods = [["6h", "Last 6 hours"], ["24h", "Last 24 hours"], ["7d", "Last 7 days"], ["28d", "Last 28 days"]];
const byHand = "other";

export const isTime = (/** @type {string} */ text) => /^\d{4}-/.test(text);

/** Gives a time as an input of the type datetime-local has it. @param {string} time */
function local(time) {
  const at = new Date(time);
  return isTime(time) && at.getTime() ? new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toISOString().slice(0, 16) : "";
}

const timeInput = (/** @type {string} */ name) => h("input", { name, type: "datetime-local", min: "2000-01-01T00:00" });

export class PeriodPicker {
  /**
   * @param {import("./filter.js").Choose} choose @param {number} days for which what the page shows is kept
   * @param {[from: string, text: string][]} [first] choices that go before the usual ones
   */
  constructor(choose, days, first = []) {
    /** @type {[from: string, text: string][]} */
    this.choices = [...first, ...periods, [`${days}d`, `Last ${days} days`], [byHand, "Between two times"]];
    this.select = h("select", { name: "from" });
    this.since = timeInput("since");
    this.until = timeInput("until");
    this.times = [field("From", this.since), field("Until", this.until)];
    this.elements = [field("Period", this.select), this.times];
    this.shown = "none yet";
    this.select.addEventListener("change", () => {
      if (this.select.value !== byHand) choose({ from: this.select.value, to: "" });
      this.revealTimes();
    });
    for (const input of [this.since, this.until]) input.addEventListener("change", () => this.readTimes(choose));
  }

  revealTimes() {
    for (const time of this.times) time.hidden = this.select.value !== byHand;
  }

  /** It waits until they make a period, since each key that is typed is a change. @param {import("./filter.js").Choose} choose */
  readTimes(choose) {
    const [from, to] = [this.since, this.until].map((input) => (input.value && input.validity.valid ? new Date(input.value).toISOString() : ""));
    const isPeriod = from !== "" && Date.parse(from) < Math.min(Date.parse(to) || Infinity, Date.now());
    this.since.ariaInvalid = String(!isPeriod);
    if (!isPeriod) return;
    this.shown = `${from} ${to}`;
    choose({ from, to }, "period");
  }

  /** It leaves the fields alone until the period changes. @param {Params} period */
  show({ from = "", to = "" }) {
    if (this.shown === `${from} ${to}`) return;
    this.shown = `${from} ${to}`;
    const isListed = !to && this.choices.some(([value]) => value === from);
    const isAgo = !isListed && !isTime(from) && !isTime(to);
    const ago = `${from && `${from} ago`} until ${to ? `${to} ago` : "now"}`;
    offer(this.select, isAgo ? [[from, ago], ...this.choices.filter(([value]) => value !== from)] : this.choices, isListed || isAgo ? from : byHand);
    this.since.value = local(from);
    this.until.value = local(to);
    this.revealTimes();
  }
}
