// Output, live or saved. Either way only a window of it is in the page.
import { keyed, range } from "../api.js";
import { action } from "./action.js";
import { fill, h } from "./dom.js";
import { bytes, plain } from "./format.js";
import { icon } from "./icons.js";

const windowBytes = 32 << 10;
const liveCharacters = 256 << 10;

/** Output that grows. It follows the end unless the reader has scrolled up. */
export class LiveLog {
  element = h("pre", { class: "log live", tabindex: 0, onscroll: () => (this.following = this.element.scrollHeight - this.element.scrollTop - this.element.clientHeight < 40) });
  following = true;
  size = 0;
  scrolling = false;

  /** @param {string} waiting What it says while it is empty. */
  constructor(waiting) {
    this.element.dataset.waiting = waiting;
    new ResizeObserver(() => this.scroll()).observe(this.element); // It may have been hidden while it grew.
  }

  /** @param {string} text */
  heading(text) {
    this.add(h("span", { class: "log-heading" }, text));
  }

  /** @param {string} text */
  write(text) {
    if (text) this.add(document.createTextNode(plain(text)));
  }

  /** @param {Node} node */
  add(node) {
    this.element.append(node);
    this.size += node.textContent?.length ?? 0;
    for (let first; this.size > liveCharacters && (first = this.element.firstChild); first.remove()) this.size -= first.textContent?.length ?? 0;
    this.scroll();
  }

  scroll() {
    if (this.scrolling || !this.following) return;
    this.scrolling = true;
    requestAnimationFrame(() => {
      this.scrolling = false;
      this.element.scrollTop = this.element.scrollHeight;
    });
  }
}

/** A saved log, opened at its end. @param {string} path @param {number} size @param {AbortSignal} signal @param {Child} chooser */
export async function savedLog(path, size, signal, chooser) {
  const text = h("pre", { class: "log", tabindex: 0, "data-waiting": "It printed nothing." }), place = h("span", { class: "muted grow" });
  let start = 0, end = 0;
  /** Shows whole lines, if the window has more than one. @param {number} from @param {number} to @param {boolean} atEnd */
  async function show(from, to, atEnd) {
    [from, to] = [Math.max(from, 0), Math.min(to, size)];
    const data = await range(path, from, to, signal);
    const first = atEnd && from > 0 ? data.subarray(0, -1).indexOf(10) + 1 : 0, last = (!atEnd && to < size && data.lastIndexOf(10) + 1) || data.length;
    [start, end] = [from + first, from + last];
    fill(text, plain(new TextDecoder().decode(data.subarray(first, last))));
    fill(place, size <= windowBytes ? bytes(size) : `${bytes(end - start)} ${end === size ? "at the end" : start ? `from ${bytes(start)}` : "at the start"} of ${bytes(size)}`);
    moves.forEach((button, i) => (button.disabled = i < 2 ? start === 0 : end === size));
    requestAnimationFrame(() => (text.scrollTop = atEnd ? text.scrollHeight : 0));
  }
  const moves = [
    action("Start", () => show(0, windowBytes, false)), action("Earlier", () => show(start - windowBytes, start, true)),
    action("Later", () => show(end, end + windowBytes, false)), action("End", () => show(size - windowBytes, size, true)),
  ];
  await show(size - windowBytes, size, true);
  return [h("div", { class: "toolbar" }, chooser, place, size > windowBytes && h("div", { class: "joined" }, moves), download(path, "Download")), text];
}

/** @param {string} path @param {string} label @param {string} name The file's, if the server gives none. */
export const download = (path, label, name = "") => h("a", { class: "button", href: keyed(path), download: name }, icon("download"), label);
