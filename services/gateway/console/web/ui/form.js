// Forms that edit a document in place.
//
// A field is named by the path that the API uses in its errors, such as files[0].source.url, so each
// error is shown at its field. What no field covers stays in the document as it was. What is
// typed is never dropped unasked: an edited form is marked as unsaved, and a choice that hides fields keeps their values.
import { outage } from "../outage.js";
import { isProblem, Problem } from "../problem.js";
import { markUnsaved, mayDiscard } from "../unsaved.js";
import { add, fill, h, newID } from "./dom.js";
import { icon } from "./icons.js";
import { textBox } from "./text-box.js";
import { chooser, notice } from "./widgets.js";

/**
 * @typedef {object} Options
 * @property {Child} [hint]
 * @property {string} [placeholder]
 * @property {number} [rows] Makes it a text area.
 * @property {boolean} [code]
 * @property {boolean} [secret]
 * @property {boolean} [required]
 * @property {boolean} [readonly]
 * @property {string[]} [suggestions]
 * @property {keyof typeof codecs} [as]
 */

/** How a value is shown as text, and read back. What cannot be read is sent as typed, for the server to explain. */
const codecs = {
  text: { show: String, read: (/** @type {string} */ text) => text },
  number: { show: String, read: (/** @type {string} */ text) => (text.trim() && Number.isFinite(+text) ? +text : text) },
  lines: { show: (/** @type {string[]} */ lines) => lines.join("\n"), read: (/** @type {string} */ text) => text.split("\n").map((line) => line.trim()).filter(Boolean) },
  // A shell's text, or a list of arguments.
  json: {
    show: (/** @type {unknown} */ value) => (typeof value === "string" ? value : JSON.stringify(value)),
    read(/** @type {string} */ text) {
      try {
        return /^\s*(\[\s*["{]|\{\s*")/.test(text) ? JSON.parse(text) : text;
      } catch {
        return text;
      }
    },
  },
};

/** @param {string} path */
const keysOf = (path) => path.match(/[^.[\]]+/g) ?? [];

/** @param {(string | [string, string])[]} options @param {string} value @returns {(string | [string, string])[]} */
const including = (options, value) => (options.some((option) => (typeof option === "string" ? option : option[0]) === value) ? options : [[value, value || "Choose…"], ...options]);

export class Form {
  element = h("form", { autocomplete: "off" });
  /** What the user is told before an edit is lost. With "", nothing is. */
  atStake = "What you have typed is not saved.";
  /** The document as it was last saved, or first shown. */
  #saved = "";
  /** For an object, what stood in its place under each of its other kinds. @type {WeakMap<object, Map<string, object>>} */
  #otherKinds = new WeakMap();
  /** The values of the boxes that have been unticked, by path. @type {Map<string, unknown>} */
  #unticked = new Map();
  /** Called after each edit. */
  onChange() {}

  /** @param {any} value @param {string[]} meaningful The paths of objects that mean something even when empty. */
  constructor(value, meaningful = []) {
    this.value = value;
    this.meaningful = meaningful;
  }

  /** @param {string} path @returns {any} */
  get(path) {
    return keysOf(path).reduce((value, key) => value?.[key], this.value);
  }

  /** An empty value removes its field, and any object that this empties. @param {string} path @param {unknown} value */
  set(path, value) {
    const keys = keysOf(path), last = /** @type {string} */ (keys.pop());
    const parent = keys.reduce((object, key) => (object[key] ??= {}), this.value), above = keys.join(".");
    if (Array.isArray(parent) || (value !== "" && value !== undefined && value !== false && !(Array.isArray(value) && !value.length))) {
      parent[last] = value;
    } else {
      delete parent[last];
      if (above && !Object.keys(parent).length && !/\.\d+$/.test(above) && !this.meaningful.includes(above)) this.set(above, undefined);
    }
    this.#mark();
    this.onChange();
  }

  #mark() {
    const picked = [...this.element.querySelectorAll("input")].some((input) => input.files?.length);
    if (this.#saved) markUnsaved(this.element, picked || JSON.stringify(this.value) !== this.#saved ? this.atStake : "");
  }

  /** Says that nothing would be lost with the form as it is now. */
  settle() {
    this.#saved = JSON.stringify(this.value);
    markUnsaved(this.element, "");
  }

  /** @param {string} path @param {string} label @param {HTMLElement} control @param {Child} hint */
  field(path, label, control, hint) {
    const help = !!hint && h("div", { class: "hint", id: newID() }, hint);
    control.id = newID();
    control.setAttribute("name", path);
    if (help) control.setAttribute("aria-describedby", help.id);
    return h("div", { class: "field", "data-field": path }, h("label", { for: control.id }, label), control, help);
  }

  /** @param {string} path @param {string} label @param {Options} options */
  text(path, label, { hint, placeholder, rows, code, secret, required, readonly, suggestions, as = "text" } = {}) {
    const codec = /** @type {{show(value: any): string, read(text: string): unknown}} */ (codecs[as]), value = this.get(path);
    const shown = value === undefined || value === null ? "" : codec.show(value);
    const attributes = { placeholder, required, readonly, class: code ? "code" : null, spellcheck: String(!!rows && !code), type: secret ? "password" : "text" };
    const control = textBox(attributes, shown, rows, (text) => this.set(path, codec.read(text)));
    const list = !!suggestions?.length && h("datalist", { id: newID() }, suggestions.map((value) => h("option", { value })));
    if (list) control.setAttribute("list", list.id);
    return add(this.field(path, label, control, hint), list);
  }

  /** @param {string} path @param {string} label @param {(string | [string, string])[]} options @param {{hint?: Child, changed?: (value: string) => unknown}} more */
  select(path, label, options, { hint, changed } = {}) {
    const value = this.get(path) ?? "";
    return this.field(path, label, chooser(label, including(options, value), value, (value) => {
      this.set(path, value);
      changed?.(value);
      this.#mark();
      this.onChange();
    }), hint);
  }

  /**
   * A choice that decides which other fields an object has. Those of the kind before leave the document, and come back with it.
   * @param {string} path The object's. @param {string} key The field that holds its kind. @param {string} label @param {[string, string][]} options
   * @param {(kind: string) => void} changed @param {(kind: string, before: any) => object} blank The fields of a kind that is chosen for the first time.
   */
  kind(path, key, label, options, changed, blank = () => ({})) {
    const before = this.get(path)?.[key] ?? "";
    return this.field(`${path}.${key}`, label, chooser(label, including(options, before), before, (kind) => {
      const fields = this.get(path) ?? {}, others = this.#otherKinds.get(fields) ?? new Map();
      const chosen = others.set(before, fields).get(kind) ?? { [key]: kind || undefined, ...blank(kind, fields) };
      this.#otherKinds.set(chosen, others);
      this.set(path, chosen);
      changed(kind);
    }), "");
  }

  /** @param {string} path @param {string} label @param {{hint?: Child, on?: () => unknown, changed?: () => void}} more */
  check(path, label, { hint, on = () => true, changed } = {}) {
    const box = h("input", {
      type: "checkbox", checked: !!this.get(path),
      onchange: () => {
        if (!box.checked) this.#unticked.set(path, this.get(path));
        this.set(path, box.checked && (this.#unticked.get(path) ?? on()));
        changed?.();
      },
    });
    const field = this.field(path, label, box, hint);
    field.classList.add("check");
    return field;
  }

  /** A part that depends on other fields. draw gets the function that draws it again. @param {(redraw: () => void) => Child} draw */
  dynamic(draw) {
    const element = h("div", { class: "stack" });
    const redraw = () => {
      const focused = element.contains(document.activeElement) && document.activeElement?.getAttribute("name");
      fill(element, draw(redraw));
      if (focused) /** @type {HTMLElement | null} */ (element.querySelector(`[name="${CSS.escape(focused)}"]`))?.focus();
    };
    redraw();
    return element;
  }

  /** A list, with a way to add to it and to remove from it. @param {string} path @param {string} label @param {string} noun @param {() => unknown} blank @param {(at: string) => Child} item @param {Child} [hint] */
  list(path, label, noun, blank, item, hint) {
    return rowsOf(path, label, noun, hint, () => this.get(path) ?? [], (items) => this.set(path, items), blank, (_, i) => item(`${path}[${i}]`));
  }

  /** A map of names to texts. @param {string} path @param {string} label @param {string} noun @param {Child} [hint] */
  pairs(path, label, noun, hint) {
    /** @type {string[][]} */
    let pairs = Object.entries(this.get(path) ?? {});
    const store = () => {
      const given = pairs.filter(([name, value]) => name || value);
      this.set(path, given.length ? Object.fromEntries(given) : undefined);
    };
    return rowsOf(path, label, noun, hint, () => pairs, (all) => ((pairs = all), store()), () => ["", ""], (pair, i) => {
      const [name, value] = ["Name", "Value"].map((part, n) => {
        const attributes = { class: "code", name: `${path}[${i}].${part.toLowerCase()}`, placeholder: part, "aria-label": `${part} of ${noun} ${i + 1}`, spellcheck: "false" };
        return textBox(attributes, pair[n], undefined, (text) => {
          pair[n] = text;
          row.dataset.field = `${path}.${pair[0]}`;
          store();
        });
      });
      const row = h("div", { class: "field", "data-field": `${path}.${pair[0]}` }, columns(name, value));
      return row;
    });
  }

  /**
   * @param {Child} fields @param {string} verb @param {(value: any) => Promise<unknown>} save
   * @param {{cancel?: () => unknown, danger?: boolean}} options
   */
  render(fields, verb, save, { cancel, danger } = {}) {
    const submit = h("button", { class: danger ? "danger solid" : "primary" }, icon("spinner"), verb);
    this.element.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (submit.ariaDisabled) return;
      submit.ariaDisabled = "true";
      this.element.toggleAttribute("data-saving", true);
      await this.attempt(() => save(this.value).then(() => this.settle()));
      this.element.toggleAttribute("data-saving", false);
      submit.ariaDisabled = null;
    });
    // What is typed during a save would not be in it, and would go with the form.
    this.element.addEventListener("beforeinput", (event) => submit.ariaDisabled && event.preventDefault());
    this.element.addEventListener("change", () => this.#mark());
    this.element.addEventListener("keydown", (event) => event.key === "Enter" && /** @type {Element} */ (event.target).matches("[type=search]") && event.preventDefault());
    const giveUp = () => {
      if (!mayDiscard(this.element)) return;
      this.settle();
      cancel?.();
    };
    this.settle();
    return fill(this.element, fields, h("div", { class: "form-actions" }, cancel && h("button", { type: "button", onclick: giveUp }, "Cancel"), submit));
  }

  /** Does something with the form's values, and shows what was wrong with them. @param {() => Promise<unknown>} work */
  async attempt(work) {
    for (const old of this.element.querySelectorAll(".error")) old.remove();
    for (const control of this.element.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
    try {
      await work();
    } catch (error) {
      if (!(error instanceof Problem)) reportError(error);
      for (const problem of error instanceof Problem && error.errors.length ? error.errors : [/** @type {Error} */ (error)]) this.showError(problem);
      /** @type {HTMLElement | null} */ (this.element.querySelector("[aria-invalid]"))?.focus({ preventScroll: true });
      const note = this.element.querySelector(".error");
      note?.scrollIntoView({ block: "center" });
      if (note && isProblem(error, 0)) outage.over().then(() => fill(note, "No answer came. The server is back now, so try again."));
    }
  }

  /** Shows an error at its field, or else at the nearest that holds it. @param {API.FieldError} problem */
  showError({ field = "", message }) {
    for (let path = field; path; path = path.slice(0, Math.max(path.lastIndexOf("."), path.lastIndexOf("["), 0))) {
      const place = this.element.querySelector(`[data-field="${CSS.escape(path)}"]`);
      if (!place) continue;
      const note = h("div", { class: "error", id: newID(), role: "alert" }, path === field ? message : `${field}: ${message}`);
      const control = place.querySelector("input, textarea, select");
      control?.setAttribute("aria-invalid", "true");
      control?.setAttribute("aria-describedby", note.id);
      place.closest("details")?.setAttribute("open", "");
      place.append(note);
      return;
    }
    const note = notice("bad", field ? `${field}: ${message}` : message);
    note.classList.add("error");
    this.element.querySelector(":scope > .form-actions")?.before(note);
  }
}

/**
 * @template T @param {string} path @param {string} label @param {string} noun @param {Child} hint
 * @param {() => T[]} read @param {(items: T[]) => void} write @param {() => T} blank @param {(item: T, index: number) => Child} draw
 */
function rowsOf(path, label, noun, hint, read, write, blank, draw) {
  const rows = h("div", { class: "stack" });
  const redraw = () => fill(rows, read().map((item, i) => h("div", { class: "row" },
    h("div", { class: "stack" }, draw(item, i)),
    h("button", {
      type: "button", class: "icon-button", "aria-label": `Remove ${noun} ${i + 1}`,
      onclick() {
        write(read().toSpliced(i, 1));
        redraw();
        more.focus();
      },
    }, icon("close")))));
  const more = h("button", {
    type: "button", class: "small",
    onclick() {
      write([...read(), blank()]);
      /** @type {HTMLElement | null | undefined} */ (redraw().lastElementChild?.querySelector("input, textarea, select"))?.focus();
    },
  }, icon("plus"), `Add ${noun}`);
  return h("fieldset", { "data-field": path }, h("legend", {}, label), !!hint && h("div", { class: "hint" }, hint), redraw(), more);
}

/** Fields side by side, where there is room. @param {Child[]} fields */
export const columns = (...fields) => h("div", { class: "columns" }, fields);

/** Fields that most people leave alone. @param {string} title @param {Child[]} fields */
export const folded = (title, ...fields) => h("details", { class: "folded" }, h("summary", {}, title), h("div", { class: "stack" }, fields));
