// A session's prompts, and what its agent made of them. The server has them all, so a turn goes on without this page.
import { get, send, sendOnce, url } from "../api.js";
import { isProblem } from "../problem.js";
import { action } from "../ui/action.js";
import { fill, h } from "../ui/dom.js";
import { Form } from "../ui/form.js";
import { plain, when } from "../ui/format.js";
import { badge, card, notice } from "../ui/widgets.js";

const promptsAtOnce = 20;

/** @param {API.Prompt} p */
const exchange = (p) => [
  h("div", { class: "sub" }, h("strong", {}, p.by), when(p.startedAt), !p.endedAt && badge("working")),
  h("p", { class: "prompt" }, p.text),
  p.output && h("pre", { class: "log" }, p.outputCut && "[the start is left out]\n", plain(p.output)),
  p.error && notice("warn", `The agent did not finish: ${plain(p.error)}`),
];

export class Conversation {
  /** @type {Map<number, {drawn: string, ended: boolean, element: HTMLElement}>} */
  #shown = new Map();
  #list = h("ol", { class: "stack exchanges", tabindex: 0, "aria-label": "Prompts" });
  #entry = h("div");
  #sessionEnded = false;
  #hasFirst = false;
  #earlier = action("Earlier prompts", () => this.#readEarlier(), { class: "small", hidden: true });

  /** @param {string} base @param {API.Session} session @param {AbortSignal} signal @param {() => Promise<unknown>} changed */
  constructor(base, session, signal, changed) {
    this.base = base;
    this.session = session;
    this.signal = signal;
    this.changed = changed;
    this.stop = action("Stop", () => send("POST", base + url`/sessions/${session.id}/stop`).then(changed), { class: "small danger", hidden: true });
    this.element = card(`Conversation with ${session.name}`, h("div", { class: "padded stack" }, this.#earlier, this.#list, this.#entry), this.stop);
    this.#drawEntry();
  }

  get working() {
    return !this.stop.hidden;
  }

  #drawEntry() {
    const form = new Form({});
    fill(this.#entry, form.render(form.text("prompt", "Prompt", { rows: 3, required: true, hint: "The agent goes on if you leave this page." }), "Send", async ({ prompt }) => {
      await sendOnce(this.base + "/exec", { prompt, background: true }, { "Drydock-Session": this.session.id });
      this.#drawEntry();
      this.#entry.querySelector("textarea")?.focus();
      await this.changed();
    }));
  }

  /** Reads what is new. @param {boolean} mayWake */
  async update(mayWake) {
    if (this.#sessionEnded) return;
    const last = Math.max(...this.#shown.keys(), 0), from = this.#shown.get(last)?.ended ? last + 1 : last;
    try {
      await this.#read(url`&wake=${String(mayWake)}` + (last ? url`&from=${from}` : ""));
    } catch (error) {
      if (!isProblem(error, 404)) throw error;
      this.#showEnded();
    }
  }

  async #readEarlier() {
    const before = this.#shown.size;
    await this.#read(url`&from=${Math.max(Math.min(...this.#shown.keys()) - promptsAtOnce, 1)}`);
    this.#hasFirst = this.#shown.size === before; // An old session's first prompts were never kept.
    this.#earlier.hidden ||= this.#hasFirst;
  }

  /** What is typed stays, to be copied. */
  #showEnded() {
    this.#sessionEnded = true;
    this.#list.replaceWith(notice("warn", "This session has been ended, and its conversation deleted."));
    this.#earlier.hidden = this.stop.hidden = true;
  }

  /** @param {string} query */
  async #read(query) {
    /** @type {API.Prompt[]} */
    const prompts = await get(this.base + url`/sessions/${this.session.id}/prompts?` + query, this.signal);
    const list = this.#list, following = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
    for (const p of prompts) {
      const before = this.#shown.get(p.number), drawn = JSON.stringify(p);
      if (before?.ended || before?.drawn === drawn) continue; // Two answers can come out of order.
      const element = fill(before?.element ?? h("li", { class: "stack" }), exchange(p));
      const next = Math.min(...[...this.#shown.keys()].filter((number) => number > p.number));
      if (!before) list.insertBefore(element, this.#shown.get(next)?.element ?? null);
      this.#shown.set(p.number, { drawn, ended: !!p.endedAt, element });
    }
    if (following) list.scrollTop = list.scrollHeight;
    list.hidden = !this.#shown.size;
    this.#earlier.hidden = !this.#shown.size || this.#shown.has(1) || this.#hasFirst;
    this.stop.hidden = [...this.#shown.values()].every((p) => p.ended);
  }
}
