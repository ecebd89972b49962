import { mayDiscard } from "../unsaved.js";
import { fill, h, newID } from "./dom.js";
import { Form } from "./form.js";
import { icon } from "./icons.js";

/** A modal dialog. It opens with its first content, and is gone once closed. */
export class Dialog {
  heading = h("h2", { id: newID() });
  body = h("div", { class: "dialog-body" });
  element = h("dialog", { "aria-labelledby": this.heading.id, onclose: () => this.element.remove(), oncancel: (event) => this.#escape(event) },
    h("div", { class: "card-header" }, this.heading, h("button", { class: "icon-button", "aria-label": "Close", onclick: () => this.dismiss() }, icon("close"))),
    this.body);

  constructor() {
    // A browser lets a page refuse only every other cancel event.
    this.element.addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && this.#escape(event));
  }

  /** @param {Event} event */
  #escape(event) {
    if (event.type === "cancel" && event.target !== this.element) return; // A file picker's.
    event.preventDefault();
    this.dismiss();
  }

  /** What Esc and the cross do. */
  dismiss() {
    if (mayDiscard(this.element)) this.close();
  }

  /** @param {string} title @param {Child} content */
  show(title, content, wide = false) {
    fill(this.heading, title);
    fill(this.body, content);
    this.element.classList.toggle("wide", wide);
    if (!this.element.open) document.body.appendChild(this.element).showModal();
    /** @type {HTMLElement | null} */ (this.body.querySelector("input:not([readonly]), textarea, select, button"))?.focus();
    return this;
  }

  close() {
    this.element.close();
    this.element.remove(); // The event that says so comes later, and until then what it holds would count as unsaved.
  }
}

/**
 * Opens a form in a dialog, which closes once it has been saved.
 * @param {string} title @param {object} value @param {(form: Form) => Child} fields
 * @param {string} verb @param {(value: any) => Promise<unknown>} save @param {{wide?: boolean, danger?: boolean}} options
 */
export function ask(title, value, fields, verb, save, { wide, danger } = {}) {
  const dialog = new Dialog(), form = new Form(value);
  dialog.show(title, form.render(fields(form), verb, async (value) => {
    await save(value);
    dialog.close();
  }, { cancel: () => dialog.close(), danger }), wide);
}

/** Asks before something that cannot be undone. @param {string} title @param {string} consequence @param {string} verb @param {() => Promise<unknown>} work */
export const confirmThen = (title, consequence, verb, work) => ask(title, {}, () => h("p", {}, consequence), verb, work, { danger: true });
