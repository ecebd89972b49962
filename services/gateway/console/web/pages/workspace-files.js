// A workspace's file browser and editor.
import { get, Problem, request, send, url } from "../api.js";
import { protect } from "../router.js";
import { action, toast } from "../ui/action.js";
import { ask, confirmThen } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { bytes, number, revealed } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { download } from "../ui/log.js";
import { empty, notice } from "../ui/widgets.js";

const maxEdited = 1 << 20;
const entriesAtOnce = 500;

const nameOf = (/** @type {string} */ path) => path.slice(path.lastIndexOf("/") + 1);
const directoryOf = (/** @type {string} */ path) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));

/** Returns a file's text, or null if a text area could not hold it without changing it. @param {ArrayBuffer} data */
function editable(data) {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(data);
    return text.includes("\0") || (text.includes("\r") && /\r(?!\n)|(?<!\r)\n/.test(text)) ? null : text;
  } catch {
    return null;
  }
}

/** Returns the function that draws the tab. The open file, with any edits, outlasts each drawing. @param {string} base @param {AbortSignal} signal */
export function files(base, signal) {
  const browser = h("div", { class: "card browser" }), editor = h("div", { class: "card editor" });
  const at = (/** @type {string} */ path) => base + url`/files?path=${path}`;
  let directory = "", opened = "", dirty = false;
  protect(() => (dirty ? `Your edits to ${opened} are not saved.` : ""));
  const mayDiscard = () => !dirty || confirm(`Discard your edits to ${opened}?`);

  function closeFile() {
    [opened, dirty] = ["", false];
    fill(editor, empty("file", "No file is open", "Choose one to read or edit it. Each save is a commit in the history."));
  }

  /** Reads no more than an editor takes. A link's own size says nothing of its target's. @param {string} path */
  async function read(path) {
    const response = await request("GET", at(path), { signal });
    if (response.headers.get("Content-Type")?.includes("json")) return "directory";
    const chunks = [], reader = /** @type {ReadableStream} */ (response.body).getReader();
    for (let size = 0, piece; !(piece = await reader.read()).done; chunks.push(piece.value)) {
      if ((size += piece.value.length) > maxEdited) return reader.cancel().then(() => ({ text: null }));
    }
    return { text: editable(await new Blob(chunks).arrayBuffer()) };
  }

  /** @param {string} path @param {string} text */
  function textEditor(path, text) {
    const numbers = h("pre", { class: "line-numbers", "aria-hidden": "true" }), crlf = text.includes("\r\n");
    const area = h("textarea", { class: "code", wrap: "off", spellcheck: "false", autocapitalize: "off", "aria-label": `Content of ${path}`, onscroll: () => (numbers.scrollTop = area.scrollTop) });
    const edited = () => (crlf ? area.value.replaceAll("\n", "\r\n") : area.value);
    const write = async () => {
      const content = edited();
      await send("PUT", at(path), content);
      text = content;
      changed();
      toast(`Saved ${nameOf(path)}`);
      await list(directory);
    };
    const save = action("Save", async () => {
      const now = await read(path).catch((error) => (error instanceof Problem && error.status === 404 ? null : Promise.reject(error)));
      if (now && now !== "directory" && now.text === text) await write();
      else confirmThen("The file has changed", `Something else changed ${path} after you opened it. Saving replaces that change.`, "Save anyway", write);
    }, { class: "primary small" });
    let lines = 0;
    function changed() {
      save.disabled = !(dirty = edited() !== text);
      const count = area.value.split("\n").length;
      if (count !== lines) fill(numbers, Array.from({ length: (lines = count) }, (_, i) => i + 1).join("\n") + "\n\n");
    }
    area.value = text;
    area.addEventListener("input", changed);
    area.addEventListener("keydown", (event) => event.key === "s" && (event.ctrlKey || event.metaKey) && (event.preventDefault(), save.click()));
    changed();
    return { save, element: h("div", { class: "text-editor" }, numbers, area) };
  }

  /** @param {string} path @param {() => Promise<unknown>} after */
  const pathActions = (path, after) => [
    action("Rename", () => mayDiscard() && ask("Rename or move", { from: path, to: path }, (form) => form.text("to", "New path", { code: true }), "Rename",
      (move) => send("POST", base + "/files/move", move).then(closeFile).then(after)), { class: "small quiet", "aria-label": `Rename ${path}` }),
    action("Delete", () => confirmThen(`Delete ${path}?`, "What the history tracks of it can be restored.", "Delete",
      () => send("DELETE", at(path)).then(() => (opened + "/").startsWith(path + "/") && closeFile()).then(after)), { class: "small quiet danger", "aria-label": `Delete ${path}` }),
  ];

  /** @param {string} path */
  async function open(path) {
    const file = await read(path);
    if (file === "directory") return list(path);
    [opened, dirty] = [path, false];
    const editing = file.text !== null && textEditor(path, file.text);
    fill(editor,
      h("div", { class: "card-header" }, h("code", { class: "grow" }, revealed(path)), h("div", { class: "actions" }, pathActions(path, () => list(directory)), editing && editing.save)),
      editing ? editing.element : empty("file", "This file cannot be edited here", "It is over 1 MiB, is not UTF-8 text, or mixes line endings.", download(at(path), "Download", nameOf(path))));
    markOpened();
  }

  function markOpened() {
    for (const entry of /** @type {NodeListOf<HTMLElement>} */ (browser.querySelectorAll("[data-path]"))) entry.ariaCurrent = entry.dataset.path === opened ? "true" : null;
  }

  /** The API's write replaces a file without a word. @param {string} path */
  async function exists(path) {
    /** @type {API.File[]} */
    const beside = await get(at(directoryOf(path)), signal).catch((error) => (error instanceof Problem && error.status === 404 ? [] : Promise.reject(error)));
    return beside.some((f) => nameOf(f.path) === nameOf(path));
  }

  const newFile = () => mayDiscard() && ask("New file", { path: directory && directory + "/" }, (form) => form.text("path", "Path", { code: true, required: true, hint: "Directories are made as needed." }), "Create file", async ({ path }) => {
    if (!(await exists(path))) await send("PUT", at(path), "");
    await list(directoryOf(path));
    await open(path);
  });

  const picker = h("input", {
    type: "file", multiple: true, hidden: true,
    async onchange() {
      try {
        for (const file of picker.files ?? []) {
          const path = (directory && directory + "/") + file.name;
          if (!(await exists(path)) || confirm(`Replace ${path}?`)) await send("PUT", at(path), file);
        }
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
        () => (isDirectory(f) ? list(f.path) : mayDiscard() && open(f.path)), { "data-path": f.path }))),
      entries.length > limit && h("li", {}, action(`Show more (${number(entries.length - limit)} left)`, () => list(path, limit * 3)))),
      !entries.length && notice("plain", "This directory is empty."),
      h("div", { class: "actions" }, action("New file", newFile, { class: "small" }), action("Upload", () => picker.click(), { class: "small" }), picker, path && pathActions(path, () => list(directoryOf(path)))));
    markOpened();
    if (hadFocus) /** @type {HTMLElement | null} */ (browser.querySelector("li button") ?? browser.querySelector("button"))?.focus();
  }

  closeFile();
  return async () => {
    // A command may have changed or removed what was on show.
    await list(directory).catch(() => list(""));
    if (opened && !dirty) await open(opened).catch(closeFile);
    return h("div", { class: "split" }, browser, editor);
  };
}
