import { h } from "./dom.js";
import { clock, compact, count, day, numeric, rate } from "./format.js";

/** @typedef {"lag" | "produce_rate" | "consume_rate"} Line */

/**
 * Each line has its own dash pattern, so that lines can be told apart without colour.
 * @type {Record<Line, {label: string, colour: string, dash: number[], scale: string}>}
 */
const styles = {
  lag: { label: "Lag", colour: "--lag", dash: [], scale: "records" },
  produce_rate: { label: "Produce rate", colour: "--produce", dash: [2, 3], scale: "rate" },
  consume_rate: { label: "Consume rate", colour: "--consume", dash: [7, 4], scale: "rate" },
};

const tickSpacings = [1, 2, 5, 10, 15, 30, 60, 180, 360, 720, 1440, 2 * 1440, 4 * 1440, 7 * 1440, 14 * 1440, 60 * 1440].map((minutes) => 60 * minutes);

/** Resolves a CSS colour for the current theme, since a canvas cannot evaluate light-dark(). @param {string} name */
function colour(name) {
  const probe = document.body.appendChild(h("span", ""));
  probe.style.color = `var(${name})`;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

/**
 * Returns the index at which a chart starts: the first known value, but at least ten minutes before the end.
 * @param {Series} series
 */
function firstKnown(series) {
  const latest = series.lag.length - 600 / series.step_seconds;
  const known = series.lag.findIndex((value) => value !== null);
  return Math.max(0, Math.floor(known < 0 ? latest : Math.min(known, latest)));
}

/** Gives when a step begins, in ms. @param {Series} series @param {number} step */
export const timeOf = (series, step) => Date.parse(series.from) + 1000 * step * series.step_seconds;

/** Gives the time of the first known value, or Infinity. @param {Series} series */
export const firstTime = (series) => (series.lag.every((value) => value === null) ? Infinity : timeOf(series, series.lag.findIndex((value) => value !== null)));

/** Cuts out the steps that reach from one time to another, in ms. @param {Series} series @param {number} from @param {number} to @returns {Series} */
export function within(series, from, to) {
  const [first, last] = [from, to].map((time) => Math.floor((time - timeOf(series, 0)) / 1000 / series.step_seconds));
  const [lag, produced, consumed] = [series.lag, series.produce_rate, series.consume_rate].map((line) => line.slice(first, last + 2));
  return { ...series, from: new Date(timeOf(series, first)).toISOString(), lag, produce_rate: produced, consume_rate: consumed };
}

/** Labels a time axis with the time of day, and with the date at midnight. @param {number} time in Unix seconds */
function tickLabel(time) {
  const at = new Date(time * 1000);
  const timeOfDay = at.toTimeString().slice(0, 5);
  return timeOfDay === "00:00" ? day(at) : timeOfDay;
}

/** Finds the values that have no neighbour, which a line alone would not show. @param {ArrayLike<number | null | undefined>} values */
const loneValues = (values) => Array.from(values).flatMap((n, i) => (n !== null && (values[i - 1] ?? values[i + 1] ?? null) === null ? [i] : []));

/** A time series chart. Its lines have gaps where values are unknown. */
export class Chart {
  /**
   * @param {string} title @param {Line[]} lines @param {number} height
   * @param {(period: Params) => void} [zoom] is given a period that the user has dragged over
   */
  constructor(title, lines, height, zoom) {
    this.lines = lines;
    this.element = h("div", { role: "img", "aria-label": title });
    /** @type {Marks} */
    this.marks = {};
    const scales = [...new Set(lines.map((line) => styles[line].scale))];
    const axis = { stroke: () => colour("--faint"), grid: { stroke: () => colour("--line"), width: 1 }, ticks: { show: false } };
    this.plot = new window.uPlot({
      width: 300, height, padding: [16, scales.length > 1 ? 0 : 22, 0, 0], cursor: { y: false, bind: { mousedown: () => null } },
      scales: Object.fromEntries(scales.map((scale) => [scale, { range: (_, __, most) => [0, Math.max(1, (most ?? 0) * 1.08)] }])),
      axes: [
        { ...axis, size: 30, space: 70, values: (_, ticks) => ticks.map(tickLabel), incrs: tickSpacings },
        ...scales.map((scale, i) => ({
          ...axis, scale, side: i ? 1 : 3, size: 54, grid: { ...axis.grid, show: i === 0 },
          values: (/** @type {unknown} */ _, /** @type {number[]} */ ticks) => ticks.map((n) => compact(n) + (scale === "rate" ? "/s" : "")),
        })),
      ],
      series: [
        { label: "At", value: (_, t) => (t === null ? "–" : clock(t * 1000)) },
        ...lines.map((line) => ({
          ...styles[line], width: 2, stroke: () => colour(styles[line].colour),
          points: { show: false, size: 4, filter: (/** @type {import("uplot")} */ plot, /** @type {number} */ i) => loneValues(plot.data[i]) },
          value: (/** @type {unknown} */ _, /** @type {number} */ n) => (line === "lag" ? count(n) : rate(n)),
        })),
      ],
      hooks: { drawAxes: [() => this.drawMarks()] },
    }, [[], ...lines.map(() => [])], this.element);
    this.watcher = new ResizeObserver(() => this.plot.setSize({ width: this.element.clientWidth, height }));
    this.watcher.observe(this.element);
    if (zoom) this.zoomOnDrag(zoom);
  }

  /** uPlot's own selection follows only a mouse. @param {(period: Params) => void} zoom */
  zoomOnDrag(zoom) {
    const { over } = this.plot;
    const xOf = (/** @type {PointerEvent} */ event) => Math.max(0, Math.min(event.clientX - over.getBoundingClientRect().left, over.clientWidth));
    const select = (/** @type {number} */ a, /** @type {number} */ b) => this.plot.setSelect({ left: Math.min(a, b), width: Math.abs(a - b), top: 0, height: over.clientHeight }, false);
    const timeAt = (/** @type {number} */ x) => new Date(Math.round(this.plot.posToVal(x, "x")) * 1000).toISOString();
    let start = 0;
    over.classList.add("zooms");
    over.addEventListener("pointerdown", (event) => {
      start = xOf(event);
      if (event.button === 0) over.setPointerCapture(event.pointerId);
    });
    over.addEventListener("pointermove", (event) => over.hasPointerCapture(event.pointerId) && select(start, xOf(event)));
    over.addEventListener("pointercancel", () => select(0, 0));
    over.addEventListener("pointerup", () => {
      const { left, width } = this.plot.select;
      select(0, 0);
      // The last point stands for a whole step, so a selection that reaches it keeps the period's own end.
      if (width > 10) zoom(left + width > over.clientWidth - 5 ? { from: timeAt(left) } : { from: timeAt(left), to: timeAt(left + width) });
    });
  }

  /** @param {Series} series @param {Marks} [marks] @param {boolean} [whole] to begin before the first known value */
  show(series, marks = {}, whole = false) {
    const first = whole ? 0 : firstKnown(series);
    const times = Array.from(series.lag, (_, i) => timeOf(series, i) / 1000);
    this.marks = marks;
    this.plot.setData([times.slice(first), ...this.lines.map((line) => Array.from(series[line].slice(first), (n) => (typeof n === "number" ? n : null)))]);
    const latest = times.length - first - (series.lag.at(-1) === null && times.length - first > 1 ? 2 : 1); // the last step may have just begun
    if (this.plot.cursor.idx === null || this.plot.cursor.idx === undefined) this.plot.setLegend({ idx: latest });
  }

  /** Alerts are shaded and named, the onset is a line, and each rebalance is a triangle on the time axis. */
  drawMarks() {
    const { ctx, bbox } = this.plot;
    const pixel = devicePixelRatio;
    const x = (/** @type {string} */ time) => Math.min(this.plot.valToPos(Date.parse(time) / 1000, "x", true), bbox.left + bbox.width);
    ctx.save();
    ctx.font = `${11 * pixel}px system-ui`;
    ctx.textAlign = "right";
    ctx.textBaseline = "top";
    this.marks.alerts?.forEach((mark, i) => {
      const from = Math.max(bbox.left, x(mark.from));
      const to = mark.to ? x(mark.to) : bbox.left + bbox.width;
      if (to < bbox.left || from >= bbox.left + bbox.width) return;
      ctx.fillStyle = colour(mark.severity === "info" ? "--link" : `--${mark.severity}`);
      ctx.globalAlpha = 0.1;
      ctx.fillRect(from, bbox.top, Math.max(to - from, 2 * pixel), bbox.height);
      ctx.globalAlpha = 1;
      ctx.fillText(mark.rule, to, (2 + 12 * (i % 3)) * pixel);
    });
    const onset = this.marks.onset ? x(this.marks.onset) : -1;
    if (onset >= bbox.left) {
      ctx.fillStyle = colour("--text");
      ctx.fillRect(onset, bbox.top, pixel, bbox.height);
      ctx.textAlign = "center";
      ctx.fillText("onset", onset, 2 * pixel);
    }
    ctx.fillStyle = colour("--blind");
    for (const at of (this.marks.rebalances ?? []).map(x).filter((at) => at >= bbox.left)) {
      const bottom = bbox.top + bbox.height;
      ctx.fill(new Path2D(`M${at} ${bottom - 9 * pixel}l${4 * pixel} ${9 * pixel}h${-8 * pixel}z`));
    }
    ctx.restore();
  }

  destroy() {
    this.watcher.disconnect();
    this.plot.destroy();
  }
}

/**
 * Draws a sparkline. Each line is scaled from 0 to its own maximum, or to `most` if that is given.
 * @param {string} label @param {[classes: string, values: Value[], most?: number][]} lines
 */
export function sparkline(label, lines) {
  const make = (/** @type {string} */ tag, /** @type {Record<string, string>} */ attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  };
  const svg = make("svg", { class: "spark", viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label });
  for (const [classes, values, given] of lines) {
    const numbers = values.map(numeric);
    const most = Math.max(1, given ?? 0, ...numbers.filter(Number.isFinite));
    const path = numbers.map((n, i) => {
      const pen = Number.isFinite(numbers[i - 1]) ? "L" : "M";
      return Number.isFinite(n) ? `${pen}${((100 * i) / (numbers.length - 1)).toFixed(1)} ${(100 - (100 * n) / most).toFixed(1)}` : "";
    });
    svg.append(make("path", { class: classes, d: path.join("") }));
  }
  return svg;
}

/**
 * Lag is scaled to what the group consumes in a minute, so that a healthy group's line stays low, however much
 * its lag rises and falls between commits.
 * @param {Series} series
 */
export function lagAgainstRate(series) {
  const [lag, consumed] = [series.lag, series.consume_rate].map((values) => values.slice(firstKnown(series)));
  const best = Math.max(0, ...consumed.map(numeric).filter(Number.isFinite));
  return sparkline("lag against consume rate", [["consume", consumed, best * 1.15], ["lag", lag, best * 60]]);
}
