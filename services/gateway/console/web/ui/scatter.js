// Pass rates, with their intervals, against something that an execution takes.
import { h, svg } from "./dom.js";

/** @param {number} rate */
export const percent = (rate) => `${Math.round(100 * rate)}%`;

/** @param {{name: string, x: number, rate: number, low: number, high: number}[]} points The best first. @param {(value: number) => string} format */
export function ratePlot(points, format) {
  const most = 1.3 * Math.max(...points.map((p) => p.x), 1e-4);
  const x = (/** @type {number} */ value) => 44 + (400 * value) / most, y = (/** @type {number} */ rate) => 176 - 160 * rate;
  /** @type {{x: number, y: number}[]} */
  const labels = [];
  const dots = points.map((p) => {
    const label = { x: x(p.x), y: Math.max(y(p.rate) - 4, ...labels.filter((other) => Math.abs(other.x - x(p.x)) < 70).map((other) => other.y + 13)) };
    labels.push(label);
    return svg("g", {}, svg("title", {}, `${p.name}: ${percent(p.rate)} at ${format(p.x)}`),
      svg("line", { x1: label.x, x2: label.x, y1: y(p.low), y2: y(p.high) }), svg("circle", { cx: label.x, cy: y(p.rate), r: 4.5 }), svg("text", { ...label, dx: 8 }, p.name));
  });
  return h("div", { class: "chart" }, svg("svg", { class: "scatter", viewBox: "0 0 470 212", role: "img", "aria-label": "The table of runners has these figures." },
    [0, 0.5, 1].map((part) => [
      svg("line", { x1: 44, x2: 444, y1: y(part), y2: y(part) }),
      svg("text", { x: 36, y: y(part) + 4, "text-anchor": "end" }, percent(part)),
      svg("text", { x: x(most * part), y: 206, "text-anchor": "middle" }, format(most * part)),
    ]), dots));
}
