import { svg } from "./dom.js";

const ring = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const paths = {
  alert: "M12 4 2.5 20h19zM12 10v4.5M12 17.4v.1",
  bolt: "M13.5 3 5 13.5h6L10.5 21 19 10.5h-6z",
  chart: "M4 4v16h16M8.5 16v-4M13 16V7.5M17.5 16v-6",
  check: ring + "M8 12.5l2.8 2.8L16 9.5",
  clock: ring + "M12 7.5V12l3 2",
  close: "M6 6l12 12M18 6 6 18",
  contrast: ring + "M12 3v18M12 8h7.5M12 12h9M12 16h7.5",
  cross: ring + "M9 9l6 6M15 9l-6 6",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  exit: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
  folder: "M3 6h6l2 2.5h10V19H3z",
  globe: ring + "M3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18z",
  grid: "M4 4h6.5v6.5H4zM13.5 4H20v6.5h-6.5zM4 13.5h6.5V20H4zM13.5 13.5H20V20h-6.5z",
  key: "M8 11.5a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM11 12.5 19.5 4M16 7.5l3 3",
  layers: "M12 3.5 3 8.5l9 5 9-5zM3 12.5l9 5 9-5M3 16.5l9 5 9-5",
  minus: ring + "M8.5 12h7",
  play: ring + "M10 8.5v7l5.5-3.5z",
  plus: "M12 5v14M5 12h14",
  pull: "M6 8v8M6 4a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM6 16a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM18 16a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM18 16V6h-6M14.5 3.5 12 6l2.5 2.5",
  sliders: "M4 7h9M17 7h3M4 17h3M11 17h9M15 4.5v5M9 14.5v5",
  spinner: "M12 3a9 9 0 1 0 9 9",
  terminal: "M3 5h18v14H3zM7 9.5l3 2.5-3 2.5M12.5 15H17",
};

/** @typedef {keyof typeof paths} Icon */

/** @param {Icon} name */
export const icon = (name) => svg("svg", { class: `icon icon-${name}`, viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: paths[name] }));
