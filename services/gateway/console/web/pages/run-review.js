// Comments on the lines of a run's diff. The browser keeps them until they are sent, all as one continue.
import { fill, h } from "../ui/dom.js";
import { plural, revealed } from "../ui/format.js";
import { icon } from "../ui/icons.js";

const PREFIX = "drydock.comments.";

/** @typedef {import("../ui/diff.js").Line} Line @typedef {Line & {comment: string}} Draft */

const draftKeys = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
export const hasDrafts = () => draftKeys().length > 0;
export const forgetDrafts = () => draftKeys().forEach((key) => localStorage.removeItem(key));

/** @param {Line} line */
const placeOf = ({ path, number, deleted }) => (deleted ? `${path}, deleted line ${number}` : `${path}:${number}`);

export class Review {
  /** Called after each edit. */
  onChange() {}

  /** @param {string} run */
  constructor(run) {
    this.key = PREFIX + run;
  }

  /** They are read each time, since another tab may have added some. @returns {Record<string, Draft>} */
  #read() {
    return JSON.parse(localStorage.getItem(this.key) ?? "{}");
  }

  /** @param {Line} line @param {string} comment */
  #write(line, comment) {
    const all = this.#read();
    if (comment.trim()) all[placeOf(line)] = { ...line, text: line.text.trim().slice(0, 200), comment };
    else delete all[placeOf(line)];
    if (Object.keys(all).length) localStorage.setItem(this.key, JSON.stringify(all));
    else localStorage.removeItem(this.key);
    this.onChange();
  }

  drafts() {
    return Object.values(this.#read()).sort((a, b) => a.path.localeCompare(b.path) || a.number - b.number);
  }

  clear() {
    localStorage.removeItem(this.key);
  }

  /** What the agent is told. @param {string} prompt What the reviewer has to say besides. */
  feedback(prompt) {
    const drafts = this.drafts();
    if (!drafts.length) return prompt;
    const comments = drafts.map((draft) => `${placeOf(draft)}\n> ${draft.text}\n${draft.comment.trim()}`);
    return [prompt.trim(), `Address ${plural(drafts.length, "review comment")} on your change.`, ...comments].filter(Boolean).join("\n\n");
  }

  /** @param {Line} line @param {string} comment @param {HTMLElement} opener */
  #box(line, comment, opener) {
    const place = revealed(placeOf(line));
    const area = h("textarea", { rows: 2, "aria-label": `Your comment on ${place}`, placeholder: "What should change here?", oninput: () => this.#write(line, area.value) });
    area.value = comment;
    const remove = () => {
      this.#write(line, "");
      box.remove();
      opener.focus();
    };
    const box = h("div", { class: "comment" }, area, h("button", { class: "icon-button", "aria-label": `Remove the comment on ${place}`, onclick: remove }, icon("close")));
    return box;
  }

  /** Returns what makes a line of a diff one to comment on. @returns {import("../ui/diff.js").Annotate} */
  annotator() {
    const drafts = this.#read();
    return (line) => {
      const below = h("div"), draft = drafts[placeOf(line)];
      const open = () => (below.querySelector("textarea") ?? fill(below, this.#box(line, this.#read()[placeOf(line)]?.comment ?? "", number)).querySelector("textarea"))?.focus();
      const number = h("button", { class: "line-number", "aria-label": `Comment on ${revealed(placeOf(line))}`, onclick: open }, line.number);
      return { number, below: fill(below, draft && this.#box(line, draft.comment, number)) };
    };
  }

  /** The comments, as they will be sent. */
  list() {
    return h("ul", { class: "stack" }, this.drafts().map((draft) => h("li", {}, h("code", {}, revealed(placeOf(draft))), h("p", { class: "answer" }, draft.comment))));
  }
}
