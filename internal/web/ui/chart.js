import { h } from "./dom.js";
import { compact, count, numeric, rate } from "./format.js";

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
  return known < 0 ? latest : Math.min(known, latest);
}

/** A time series chart. Its lines have gaps where values are unknown. */
export class Chart {
  /** @param {string} title @param {Line[]} lines @param {number} height */
  constructor(title, lines, height) {
    this.lines = lines;
    this.element = h("div", { role: "img", "aria-label": title });
    /** @type {{rebalances: string[], alerts: Mark[]}} */
    this.marks = { rebalances: [], alerts: [] };
    const scales = [...new Set(lines.map((line) => styles[line].scale))];
    const axis = { stroke: () => colour("--faint"), grid: { stroke: () => colour("--line"), width: 1 }, ticks: { show: false } };
    this.plot = new window.uPlot({
      width: 300, height, padding: [16, scales.length > 1 ? 0 : 14, 0, 0], cursor: { y: false, drag: { x: false } },
      scales: Object.fromEntries(scales.map((scale) => [scale, { range: (_, __, most) => [0, Math.max(1, (most ?? 0) * 1.08)] }])),
      axes: [
        { ...axis, size: 30, space: 70, values: (_, ticks) => ticks.map((t) => new Date(t * 1000).toTimeString().slice(0, 5)), incrs: [60, 120, 300, 600, 900, 1800] },
        ...scales.map((scale, i) => ({
          ...axis, scale, side: i ? 1 : 3, size: 54, grid: { ...axis.grid, show: i === 0 },
          values: (/** @type {unknown} */ _, /** @type {number[]} */ ticks) => ticks.map((n) => compact(n) + (scale === "rate" ? "/s" : "")),
        })),
      ],
      series: [
        { label: "At", value: (_, t) => (t === null ? "–" : new Date(t * 1000).toTimeString().slice(0, 8)) },
        ...lines.map((line) => ({
          ...styles[line], width: 2, points: { show: false }, stroke: () => colour(styles[line].colour),
          value: (/** @type {unknown} */ _, /** @type {number} */ n) => (line === "lag" ? count(n) : rate(n)),
        })),
      ],
      hooks: { drawAxes: [() => this.drawMarks()] },
    }, [[], ...lines.map(() => [])], this.element);
    this.watcher = new ResizeObserver(() => this.plot.setSize({ width: this.element.clientWidth, height }));
    this.watcher.observe(this.element);
  }

  /** @param {Series} series @param {{rebalances: string[], alerts: Mark[]}} [marks] */
  show(series, marks = this.marks) {
    const first = firstKnown(series);
    const times = series.lag.map((_, i) => Date.parse(series.from) / 1000 + i * series.step_seconds);
    this.marks = marks;
    this.plot.setData([times.slice(first), ...this.lines.map((line) => series[line].slice(first).map((n) => (typeof n === "number" ? n : null)))]);
    if (this.plot.cursor.idx === null || this.plot.cursor.idx === undefined) this.plot.setLegend({ idx: times.length - first - 1 });
  }

  /** Alerts are shaded and named, and each rebalance is a triangle on the time axis. */
  drawMarks() {
    const { ctx, bbox } = this.plot;
    const pixel = devicePixelRatio;
    const x = (/** @type {string} */ time) => Math.min(this.plot.valToPos(Date.parse(time) / 1000, "x", true), bbox.left + bbox.width);
    ctx.save();
    ctx.font = `${11 * pixel}px system-ui`;
    ctx.textAlign = "right";
    ctx.textBaseline = "top";
    this.marks.alerts.forEach((mark, i) => {
      const from = Math.max(bbox.left, x(mark.from));
      const to = mark.to ? x(mark.to) : bbox.left + bbox.width;
      if (to < bbox.left) return;
      ctx.fillStyle = colour(mark.severity === "info" ? "--link" : `--${mark.severity}`);
      ctx.globalAlpha = 0.1;
      ctx.fillRect(from, bbox.top, Math.max(to - from, 2 * pixel), bbox.height);
      ctx.globalAlpha = 1;
      ctx.fillText(mark.rule, to, (2 + 12 * (i % 3)) * pixel);
    });
    ctx.fillStyle = colour("--blind");
    for (const at of this.marks.rebalances.map(x).filter((at) => at >= bbox.left)) {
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
