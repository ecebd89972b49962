// A run's stages as bars.
import { h } from "../ui/dom.js";
import { duration } from "../ui/format.js";
import { attemptBars } from "./run-attempts.js";

/** @typedef {{label: string, colour: string, start: number, ms: number, sentBack: boolean}} Bar */

/** @type {Record<string, [label: string, colour: string]>} */
const stages = { queued: ["Queue", "canceled"], materializing: ["Workspace", "materialize"], executing: ["Agent", "execute"], verifying: ["Checks", "verify"], collecting: ["Collect", "collect"] };

/** @param {Bar} bar */
const isAnAttempts = ({ colour }) => colour === "execute" || colour === "verify";

/** @param {{status: string, time: string}[]} events @param {number[]} times @returns {Bar[]} */
function runBars(events, times) {
  const iterations = events.filter((e) => e.status === "executing").length;
  let iteration = 0;
  return events.flatMap(({ status }, i) => {
    if (!stages[status]) return [];
    const [label, colour] = stages[status];
    iteration += +(status === "executing");
    return {
      label: iterations > 1 && (status === "executing" || status === "verifying") ? `${label} ${iteration}` : label, colour,
      start: times[i], ms: Math.max(times[i + 1] - times[i], 0), sentBack: status === "verifying" && events[i + 1]?.status === "executing",
    };
  });
}

/** @param {{status: string, time: string}[]} events @param {API.Attempt[] | undefined} attempts @param {number} now */
export function timeline(events, attempts, now) {
  const times = [...events.map((e) => Date.parse(e.time)), now];
  const ended = events.length > 0 && !stages[events[events.length - 1].status], whole = Math.max(times[events.length - +ended] - times[0], 1);
  let bars = runBars(events, times);
  const first = bars.findIndex(isAnAttempts), apart = first < 0 ? [] : attemptBars(attempts ?? [], bars[first].start, now);
  if (apart.length) bars = [...bars.slice(0, first), ...apart, ...bars.slice(first).filter((bar) => !isAnAttempts(bar))];
  return h("ol", { class: "timeline" }, bars.map(({ label, colour, start, ms, sentBack }) => h("li", {},
    h("span", {}, label, sentBack && h("span", { class: "bad" }, " sent back")),
    h("span", { class: "track" }, h("span", { "--start": (start - times[0]) / whole, "--size": ms / whole, "--colour": `var(--${sentBack ? "failed" : colour})` })),
    h("span", { class: "muted" }, duration(ms)))));
}
