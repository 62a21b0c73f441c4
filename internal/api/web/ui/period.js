// A period is in the link as the API takes it: from and to, each a time or how long ago.
import { field, h, offer } from "./dom.js";
import { clock } from "./format.js";

/** @type {[from: string, text: string][]} */
const periods = [["6h", "Last 6 hours"], ["24h", "Last 24 hours"], ["7d", "Last 7 days"], ["28d", "Last 28 days"], ["35d", "Last 35 days"]];

/** @param {string} time a time, or how long ago */
const inWords = (time) => (/^\d{4}-/.test(time) ? clock(time) : `${time} ago`);

export class PeriodPicker {
  /**
   * @param {[from: string, text: string][]} extra choices that go before the usual ones
   * @param {(period: Params) => void} chosen
   */
  constructor(extra, chosen) {
    this.choices = [...extra, ...periods];
    this.select = h("select", { name: "from" });
    this.element = field("Period", this.select);
    this.select.addEventListener("change", () => chosen({ from: this.select.value, to: "" }));
  }

  /** @param {Params} period */
  show({ from = "", to = "" }) {
    if (!to && this.choices.some(([value]) => value === from)) {
      offer(this.select, this.choices, from);
    } else {
      offer(this.select, [["other", `${from && inWords(from)} to ${to ? inWords(to) : "now"}`], ...this.choices], "other");
    }
  }
}
