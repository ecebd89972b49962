// Values as people read them.
import { h } from "./dom.js";

/** @param {number} n */
export const number = (n) => n.toLocaleString("en");

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} n */
export const compact = (n) => n.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} usd */
export const dollars = (usd) => usd.toLocaleString("en", { style: "currency", currency: "USD", maximumFractionDigits: usd < 0.1 ? 4 : 2 });

/** @param {number} usd @param {boolean} [estimated] */
export const cost = (usd, estimated) => dollars(usd) + (estimated ? " (estimated)" : "");

/** @param {number} ms */
export function duration(ms) {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000), minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** How long a run that has ended took, without its wait in the queue. @param {Record<string, number>} timingsMs */
export const worked = ({ total = 0, queue = 0 }) => total - queue;

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${+(n / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

const relative = new Intl.RelativeTimeFormat("en");
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const units = [["year", 31_536_000], ["month", 2_592_000], ["day", 86_400], ["hour", 3600], ["minute", 60]];

/** @param {string | undefined} time */
export function when(time) {
  if (!time) return "never";
  const date = new Date(time), seconds = (date.getTime() - Date.now()) / 1000;
  const unit = units.find(([, length]) => Math.abs(seconds) >= length);
  const text = unit ? relative.format(Math.round(seconds / unit[1]), unit[0]) : seconds > 5 ? "in a moment" : "just now";
  return h("time", { datetime: time, title: date.toLocaleString() }, text);
}

/** "needsReview" is "Needs review". @param {string} name */
export const words = (name) =>
  name.replace(/([a-z])([A-Z])/g, "$1 $2").replaceAll("_", " ").toLowerCase().replace(/\b(cpu|url|id|ssh|api|pvc)\b/g, (word) => word.toUpperCase()).replace(/^./, (c) => c.toUpperCase());

/** Shows the characters that would make code read in another order than it runs. @param {string} text */
export const revealed = (text) => text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (c) => `‹U+${c.charCodeAt(0).toString(16).toUpperCase()}›`);

/** A program's output without its terminal escapes. @param {string} text */
export const plain = (text) => text.replace(/\x1b(?:\[[0-?]{0,64}[ -/]?[@-~]|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\))?/g, "").replace(/\r\n?/g, "\n");
