// Pass rates, with their intervals, against something that an execution takes.
import { h, svg } from "./dom.js";

/** @param {number} rate */
export const percent = (rate) => `${Math.round(100 * rate)}%`;

// A label of this many of the widest letters still fits beside a point in the middle.
const longestLabel = 18;
const middle = 235;

/** Names that differ tend to do so at their ends. @param {string} name */
const shortened = (name) => (name.length > longestLabel ? `${name.slice(0, longestLabel / 2 - 1)}…${name.slice(-longestLabel / 2)}` : name);

/** @param {{name: string, x: number, rate: number, low: number, high: number}[]} points The best first. @param {(value: number) => string} format */
export function ratePlot(points, format) {
  const most = 1.3 * Math.max(...points.map((p) => p.x), 1e-4);
  const x = (/** @type {number} */ value) => 44 + (400 * value) / most, y = (/** @type {number} */ rate) => 176 - 160 * rate;
  /** @type {{x: number, y: number}[]} */
  const labels = [];
  const dots = points.map((p) => {
    const label = { x: x(p.x), y: Math.max(y(p.rate) - 4, ...labels.filter((other) => Math.abs(other.x - x(p.x)) < 130).map((other) => other.y + 13)) };
    labels.push(label);
    return svg("g", {}, svg("title", {}, `${p.name}: ${percent(p.rate)} at ${format(p.x)}`),
      svg("line", { x1: label.x, x2: label.x, y1: y(p.low), y2: y(p.high) }), svg("circle", { cx: label.x, cy: y(p.rate), r: 4.5 }),
      svg("text", label.x < middle ? { ...label, dx: 8 } : { ...label, dx: -8, "text-anchor": "end" }, shortened(p.name)));
  });
  return h("div", { class: "chart" }, svg("svg", { class: "scatter", viewBox: `0 0 470 ${Math.max(212, ...labels.map((label) => label.y + 6))}`, role: "img", "aria-label": "The table of runners has these figures." },
    [0, 0.5, 1].map((part) => [
      svg("line", { x1: 44, x2: 444, y1: y(part), y2: y(part) }),
      svg("text", { x: 36, y: y(part) + 4, "text-anchor": "end" }, percent(part)),
      svg("text", { x: x(most * part), y: 206, "text-anchor": "middle" }, format(most * part)),
    ]), dots));
}
