// Whatever keeps the page from being current, the reader is told so, and since when.
import { element, fill, h } from "./dom.js";
import { clock } from "./format.js";

const patience = 3000; // ms for which an answer may be awaited

export class Freshness {
  /** @param {HTMLElement} main @param {() => void} refresh */
  constructor(main, refresh) {
    this.main = main;
    this.waitingSince = 0; // 0 while no request is under way
    this.hasSkipped = false; // an answer has not been drawn, because the page was paused
    this.drawnAt = 0; // when what is shown was asked for; 0 while nothing is
    /** @type {"" | "silent" | "refused"} */
    this.failure = "";
    this.release = Promise.resolve();

    // This timer does not depend on any request, since one to a server that hangs takes long to fail.
    setInterval(() => this.show(), 500);
    document.addEventListener("selectionchange", () => {
      if (this.hasSkipped && !this.isPaused()) refresh();
      this.show();
    });
    main.addEventListener("pointerdown", () => {
      this.release = new Promise((resolve) => {
        setTimeout(resolve, patience - 500); // a pointer can go up where the page does not see it
        // The click is dispatched after pointerup, in the same task.
        for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => setTimeout(resolve), { once: true });
      });
    });
  }

  /** Resolves once no click is under way, since a row that moved in the middle of one would lose it. */
  pointerIsUp() {
    return this.release;
  }

  /** The page stands still while text is selected, so that the text can be copied. */
  isPaused() {
    const selection = getSelection();
    return selection !== null && !selection.isCollapsed && selection.containsNode(this.main, true);
  }

  resume() {
    if (this.isPaused()) getSelection()?.removeAllRanges();
  }

  /** Is called for a new page. */
  reset() {
    this.drawnAt = 0;
    this.failure = "";
    this.show();
  }

  /** Is called as a refresh begins, and gives the time. */
  asking() {
    this.hasSkipped = false;
    this.waitingSince ||= Date.now();
    return Date.now();
  }

  /** @param {number} [askedAt] absent if the answer has not been drawn */
  answered(askedAt) {
    this.drawnAt = askedAt ?? this.drawnAt;
    this.hasSkipped = !askedAt;
    this.waitingSince = 0;
    this.failure = "";
    this.show();
  }

  /** @param {boolean} isRefusal lagwatch has answered, with an error */
  failed(isRefusal) {
    this.waitingSince = 0;
    this.failure = isRefusal ? "refused" : "silent";
    this.show();
  }

  show() {
    const isStale = this.failure !== "" || (this.waitingSince > 0 && Date.now() - this.waitingSince > patience);
    const asOf = this.drawnAt ? clock(this.drawnAt) : "";
    this.main.classList.toggle("stale", isStale);
    this.main.classList.toggle("blank", !this.drawnAt);
    fill(element("#updated"), asOf && `As of ${asOf}`);

    const outOfDate = asOf && `This page is out of date: it is as of ${asOf}.`;
    let warning = null;
    if (this.failure === "refused") warning = outOfDate && h("p", "critical", outOfDate);
    else if (isStale) warning = h("p", "critical", `lagwatch does not answer. ${outOfDate}`);
    else if (this.isPaused()) warning = h("p", "warning", `Updates are paused while text is selected. This page is as of ${asOf}.`);
    fill(element("#outdated"), warning);
  }
}
