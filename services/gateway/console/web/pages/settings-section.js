// What the sections of the settings have in common.
import { send } from "../api.js";
import { refresh } from "../router.js";
import { action, copyable } from "../ui/action.js";
import { confirmThen, Dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { empty, notice, table } from "../ui/widgets.js";

/**
 * @template T @param {T[]} rows @param {[string, (row: T) => Child, string?][]} columns
 * @param {{noun: string, about: string, picture: import("../ui/icons.js").Icon, verb: string, create: false | (() => unknown)}} parts create is false for those who may not.
 */
export function section(rows, columns, { noun, about, picture, verb, create }) {
  const button = create && action([icon("plus"), verb], create, { class: "primary" });
  if (!rows.length) return h("div", { class: "card" }, empty(picture, `No ${noun} yet`, [about, !create && " An admin of the project can add them."], button));
  return [h("div", { class: "toolbar" }, h("span", { class: "muted grow" }, about), button), h("div", { class: "card" }, table(rows, columns))];
}

/** @param {string} verb @param {string} name @param {() => unknown} work */
export const rowAction = (verb, name, work) => action(verb, work, { class: "small", "aria-label": `${verb} ${name}` });

/** @param {string} name @param {string} path @param {string} consequence */
export const deleteAction = (name, path, consequence, verb = "Delete") =>
  action(verb, () => confirmThen(`${verb} ${name}?`, consequence, verb, () => send("DELETE", path).then(refresh)), { class: "small quiet danger", "aria-label": `${verb} ${name}` });

/** @param {string} label @param {Child} content */
export const labelled = (label, content) => h("div", { class: "field" }, h("strong", {}, label), content);

/** @param {string} title @param {[label: string, value: string][]} values */
export function showOnce(title, values) {
  const dialog = new Dialog();
  dialog.show(title, [
    notice("warn", "Copy it now. It is not shown again."),
    values.map(([label, value]) => labelled(label, copyable(value))),
    h("div", { class: "form-actions" }, h("button", { class: "primary", onclick: () => dialog.close() }, "Done")),
  ]);
}
