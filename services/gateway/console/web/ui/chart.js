// A stacked bar chart. It is laid out by CSS, so its text keeps its size at any width.
import { h } from "./dom.js";
import { table } from "./widgets.js";

/** The smallest round number that is at least n, and whose half is round too. @param {number} n */
function ceiling(n) {
  const unit = 10 ** Math.floor(Math.log10(n));
  return unit * ([1, 2, 4, 6, 8].find((step) => step * unit >= n) ?? 10);
}

/**
 * @param {string[]} labels One for each bar.
 * @param {{name: string, colour: string, values: (number | undefined)[]}[]} series A colour is the name of a CSS variable. A value of 0 is a finding, and a missing one is none.
 * @param {(value: number) => string} format @param {number} least The lowest top of the axis.
 */
export function barChart(labels, series, format, least) {
  const totals = labels.map((_, i) => series.reduce((sum, s) => sum + (s.values[i] ?? 0), 0)), top = ceiling(Math.max(...totals, least));
  const used = series.filter((s) => s.values.some((value) => value !== undefined));
  /** @param {number} i */
  const partsOf = (i) => used.flatMap(({ name, colour, values: { [i]: value } }) => (value === undefined ? [] : [{ name, colour, value }]));
  const bar = (/** @type {string} */ label, /** @type {number} */ i) =>
    h("div", { class: "bar", title: [label, ...partsOf(i).map((part) => `${part.name}: ${format(part.value)}`)].join("\n") },
      partsOf(i).map((part) => h("div", { "--size": part.value / top, "--colour": `var(--${part.colour})` })));
  return h("div", { class: "chart" },
    h("div", { class: "plot", "aria-hidden": "true" },
      h("div", { class: "y-axis" }, [top, top / 2, 0].map((value) => h("span", {}, format(value)))),
      h("div", { class: "bars" }, labels.map(bar)),
      h("div", { class: "x-axis" }, [0, labels.length >> 1, labels.length - 1].map((i) => h("span", {}, labels[i])))),
    h("div", { class: "legend" }, used.map((s) => h("span", { "--colour": `var(--${s.colour})` }, s.name))),
    h("details", { class: "figures" }, h("summary", {}, "Figures"), table([...labels.keys()].filter((i) => partsOf(i).length), [
      ["From", (i) => labels[i], "wide"],
      ...used.map((s) => /** @type {[string, (i: number) => Child, string]} */ ([s.name, (i) => format(s.values[i] ?? 0), "end"])),
    ])));
}
