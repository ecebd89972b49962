// The pieces that pages are made of.
import { outage } from "../outage.js";
import { isProblem } from "../problem.js";
import { unsaved } from "../unsaved.js";
import { add, fill, h, newID } from "./dom.js";
import { words } from "./format.js";
import { icon } from "./icons.js";

/** @typedef {"good" | "bad" | "warn" | "fault" | "busy" | "plain"} Tone */

/** @type {Record<Exclude<Tone, "plain">, string[]>} */
const states = {
  good: ["passed", "running", "started", "fixed", "allowed"],
  bad: ["failed", "broken", "refused"],
  fault: ["error"],
  warn: ["passesAsEdited", "interrupted", "needsReview", "unchanged", "alreadyFailing", "flaky", "removed", "newlySkipped", "notRun"],
  busy: ["materializing", "executing", "verifying", "collecting", "pending", "deleting", "working"],
};

/** @param {string} state */
export const toneOf = (state) => /** @type {Tone} */ (Object.entries(states).find(([, names]) => names.includes(state))?.[0] ?? "plain");

/** A state never shows by colour alone. @param {string} state */
export function stateIcon(state) {
  const waits = ["queued", "scheduled", "waiting"].includes(state);
  return icon(waits ? "clock" : state === "added" ? "plus" : /** @type {const} */ ({ good: "check", bad: "cross", warn: "alert", fault: "bolt", busy: "spinner", plain: "minus" })[toneOf(state)]);
}

/** @param {string} state */
export const badge = (state) => h("span", { class: `badge ${toneOf(state)}` }, stateIcon(state), words(state));

/** @param {Child} text @param {Tone} tone */
export const tag = (text, tone = "plain") => h("span", { class: `tag ${tone}` }, text);

/** @param {Tone} tone @param {Child[]} content */
export const notice = (tone, ...content) => h("div", { class: `notice ${tone}`, role: tone === "bad" ? "alert" : null }, content);

/** @param {string} title @param {{about?: Child, actions?: Child, back?: [string, string]}} parts */
export function pageHeader(title, { about, actions, back } = {}) {
  return h("div", { class: "page-header" },
    h("div", {}, back && h("a", { class: "back", href: "/console" + back[0] }, back[1]), h("h1", {}, title), about && h("div", { class: "about" }, about)),
    h("div", { class: "actions" }, actions));
}

/** @param {string} title @param {Child} content @param {Child} [aside] */
export const card = (title, content, aside) => h("section", { class: "card" }, h("div", { class: "card-header" }, h("h2", {}, title), aside), content);

/** Says that there is nothing here, and what to do next. @param {import("./icons.js").Icon} picture @param {string} title @param {Child} advice @param {Child[]} actions */
export const empty = (picture, title, advice, ...actions) =>
  h("div", { class: "empty" }, icon(picture), h("strong", {}, title), advice && h("p", {}, advice), h("div", { class: "actions" }, actions));

/** @param {[string, Child][]} rows Those with nothing to say are left out. */
export const facts = (rows) => h("dl", { class: "facts" }, rows.map(([name, value]) => !!value && [h("dt", {}, name), h("dd", {}, value)]));

/** An address from elsewhere is a link only if it is the web's. @param {string} href @param {Child} text @param {string} [style] */
export const external = (href, text, style) => (/^https?:\/\//i.test(href) ? h("a", { href, class: style, target: "_blank", rel: "noopener noreferrer" }, text) : h("span", {}, text));

/**
 * A column is its heading, its cell, and its classes: "wide" takes the room that is left, "end" is
 * aligned right, and "extra" is dropped on a phone.
 * @template T @param {T[]} rows @param {[string, (row: T) => Child, string?][]} columns
 */
export function table(rows, columns) {
  return h("div", { class: "table", tabindex: 0 }, h("table", {},
    h("thead", {}, h("tr", {}, columns.map(([name, , style]) => h("th", { scope: "col", class: style }, name || h("span", { class: "unseen" }, "Actions"))))),
    h("tbody", {}, rows.map((row) => h("tr", {}, columns.map(([, cell, style]) => h("td", { class: style }, cell(row))))))));
}

/** Returns an element that fills itself once its content has come. @param {() => Child | Promise<Child>} load */
export function later(load) {
  const element = h("div", { "aria-busy": "true" }, h("p", { class: "loading" }, icon("spinner"), "Loading"));
  /** @param {Error} error */
  function failure(error) {
    if (isProblem(error, 0)) outage.over().then(() => element.isConnected && attempt());
    return error.name !== "AbortError" && notice("bad", error.message);
  }
  const attempt = () => void Promise.resolve().then(load).catch(failure).then((content) => (fill(element, content).ariaBusy = "false"));
  attempt();
  return element;
}

/**
 * A panel is drawn when it is first chosen, and then stays, unless it is fresh: that is drawn each time, if it holds nothing unsaved.
 * @param {{name: string, count?: number, fresh?: boolean, draw: () => Child | Promise<Child>}[]} all
 * @param {string | null} first @param {(name: string) => void} chosen
 */
export function tabs(all, first, chosen) {
  const panels = all.map(() => h("div", { role: "tabpanel", id: newID(), hidden: true }));
  const buttons = all.map((tab, i) => h("button", {
    role: "tab", id: newID(), "aria-controls": panels[i].id,
    onclick() {
      select(i);
      chosen(tab.name);
    },
    onkeydown(/** @type {KeyboardEvent} */ event) {
      const step = { ArrowRight: 1, ArrowLeft: -1, Home: -i, End: -i - 1 }[event.key];
      if (step === undefined) return;
      event.preventDefault();
      buttons.at((i + step) % all.length)?.focus();
    },
  }, words(tab.name), !!tab.count && h("span", { class: "count" }, tab.count.toLocaleString("en"))));
  /** @param {number} index */
  function select(index) {
    all.forEach((_, i) => {
      panels[i].hidden = i !== index;
      panels[i].setAttribute("aria-labelledby", buttons[i].id);
      buttons[i].ariaSelected = String(i === index);
      buttons[i].tabIndex = i === index ? 0 : -1;
    });
    if ((all[index].fresh && !unsaved(panels[index])) || !panels[index].firstChild) fill(panels[index], later(all[index].draw));
  }
  select(Math.max(all.findIndex((tab) => tab.name === first), 0));
  return add(h("div"), h("div", { class: "tabs", role: "tablist" }, buttons), panels);
}

/** @param {string} label @param {(string | [string, string])[]} options @param {string} value @param {(value: string) => unknown} changed */
export function chooser(label, options, value, changed) {
  const select = h("select", { "aria-label": label, onchange: () => changed(select.value) },
    options.map((option) => (typeof option === "string" ? [option, option] : option)).map(([name, text]) => h("option", { value: name, selected: name === value }, text)));
  return select;
}
