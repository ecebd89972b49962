// A workspace's file browser, beside its editor.
import { get, send, url } from "../api.js";
import { isProblem } from "../problem.js";
import { create } from "../stored.js";
import { action, toast } from "../ui/action.js";
import { ask, confirmThen } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { bytes, number, revealed } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { download } from "../ui/log.js";
import { empty, notice } from "../ui/widgets.js";
import { markUnsaved, mayDiscard, unsaved } from "../unsaved.js";
import { readToEdit, textEditor } from "./workspace-editor.js";

const entriesAtOnce = 500;

const nameOf = (/** @type {string} */ path) => path.slice(path.lastIndexOf("/") + 1);
const directoryOf = (/** @type {string} */ path) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));

/** The open file, with any edits, outlasts each drawing of the tab. @param {string} base @param {AbortSignal} signal */
export function files(base, signal) {
  const browser = h("div", { class: "card browser" }), editor = h("div", { class: "card editor" });
  const at = (/** @type {string} */ path) => base + url`/files?path=${path}`;
  let directory = "", opened = "";
  /** @type {ReturnType<typeof textEditor> | null} */
  let editing = null;
  const holdsOpened = (/** @type {string} */ path) => (opened + "/").startsWith(path + "/");

  function closeFile() {
    [opened, editing] = ["", null];
    markUnsaved(editor, "");
    fill(editor, empty("file", "No file is open", "Choose one to read or edit it. Each save is a commit in the history."));
  }

  /** For what would otherwise take the open file without its edits. @param {() => void} then */
  function saveFirst(then) {
    if (!unsaved(editor)) return then();
    ask(`Save ${opened} first?`, {}, () => h("p", {}, unsaved(editor)), "Save and go on", async () => editing?.save().then(then));
  }

  /** @param {string} path @param {() => Promise<unknown>} after */
  function rename(path, after) {
    const show = () => ask("Rename or move", { from: path, to: path }, (form) => form.text("to", "New path", { code: true }), "Rename",
      (move) => send("POST", base + "/files/move", move).then(() => holdsOpened(path) && closeFile()).then(after));
    return holdsOpened(path) ? saveFirst(show) : show();
  }

  /** @param {string} path @param {() => Promise<unknown>} after */
  function remove(path, after) {
    const edits = holdsOpened(path) ? unsaved(editor) : "";
    confirmThen(`Delete ${path}?`, `What the history tracks of it can be restored. ${edits}`, "Delete", () => send("DELETE", at(path)).then(() => holdsOpened(path) && closeFile()).then(after));
  }

  /** @param {string} path @param {() => Promise<unknown>} after */
  const pathActions = (path, after) => [
    action("Rename", () => rename(path, after), { class: "small quiet", "aria-label": `Rename ${path}` }),
    action("Delete", () => remove(path, after), { class: "small quiet danger", "aria-label": `Delete ${path}` }),
  ];

  /** @param {string} path */
  async function open(path) {
    editor.inert = true; // Waking the workspace can take a while, and what was typed meanwhile would be lost.
    const file = await readToEdit(at(path), signal).finally(() => (editor.inert = false));
    if (file === "directory") return list(path);
    closeFile();
    opened = path;
    editing = file && textEditor(path, file, editor, () => (toast(`Saved ${nameOf(path)}`), list(directory)));
    fill(editor,
      h("div", { class: "card-header" }, h("code", { class: "grow" }, revealed(path)), h("div", { class: "actions" }, pathActions(path, () => list(directory)), editing?.button)),
      editing ? editing.element : empty("file", "This file cannot be edited here", "It is over 1 MiB, is not UTF-8 text, or mixes line endings.", download(at(path), "Download", nameOf(path))));
    markOpened();
  }

  function markOpened() {
    for (const entry of /** @type {NodeListOf<HTMLElement>} */ (browser.querySelectorAll("[data-path]"))) entry.ariaCurrent = entry.dataset.path === opened ? "true" : null;
  }

  const newFile = () => mayDiscard(editor) && ask("New file", { path: directory && directory + "/" }, (form) => form.text("path", "Path", { code: true, required: true, hint: "Directories are made as needed." }), "Create file", async ({ path }) => {
    await create("PUT", at(path), "", "path");
    await list(directoryOf(path));
    await open(path);
  });

  /** @param {string} path @param {File} file */
  const upload = (path, file) => send("PUT", at(path), file, { "If-None-Match": "*" })
    .catch((error) => (isProblem(error, 412) ? confirm(`Replace ${path}?`) && send("PUT", at(path), file) : Promise.reject(error)));

  const picker = h("input", {
    type: "file", multiple: true, hidden: true,
    async onchange() {
      try {
        for (const file of picker.files ?? []) await upload((directory && directory + "/") + file.name, file);
        await list(directory);
      } catch (error) {
        toast(/** @type {Error} */ (error).message, "bad");
      }
      picker.value = "";
    },
  });

  /** @param {string} path */
  async function list(path, limit = entriesAtOnce) {
    /** @type {API.File[]} */
    const entries = await get(at(path), signal);
    const isDirectory = (/** @type {API.File} */ f) => f.kind === "directory", parts = path ? path.split("/") : [], hadFocus = browser.contains(document.activeElement);
    entries.sort((a, b) => +isDirectory(b) - +isDirectory(a) || (a.path < b.path ? -1 : 1));
    directory = path;
    fill(browser,
      h("div", { class: "card-header crumbs" }, ["workspace", ...parts].map((part, i) => action(part, () => list(parts.slice(0, i).join("/")), { class: "link" }))),
      h("ul", {}, entries.slice(0, limit).map((f) => h("li", {}, action(
        [icon(isDirectory(f) ? "folder" : "file"), h("span", { class: "grow" }, revealed(nameOf(f.path))), f.kind === "file" && h("span", { class: "muted" }, bytes(f.size))],
        () => (isDirectory(f) ? list(f.path) : mayDiscard(editor) && open(f.path)), { "data-path": f.path }))),
      entries.length > limit && h("li", {}, action(`Show more (${number(entries.length - limit)} left)`, () => list(path, limit * 3)))),
      !entries.length && notice("plain", "This directory is empty."),
      h("div", { class: "actions" }, action("New file", newFile, { class: "small" }), action("Upload", () => picker.click(), { class: "small" }), picker, path && pathActions(path, () => list(directoryOf(path)))));
    markOpened();
    if (hadFocus) /** @type {HTMLElement | null} */ (browser.querySelector("li button") ?? browser.querySelector("button"))?.focus();
  }

  async function draw() {
    // A command may have changed or removed what was on show.
    await list(directory).catch(() => list(""));
    if (opened) await open(opened).catch(closeFile);
    return h("div", { class: "split" }, browser, editor);
  }

  closeFile();
  return { draw, saveFirst };
}
