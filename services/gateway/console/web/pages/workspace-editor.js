// The editor for one file of a workspace.
import { request } from "../api.js";
import { Edit } from "../stored.js";
import { action } from "../ui/action.js";
import { fill, h } from "../ui/dom.js";
import { markUnsaved } from "../unsaved.js";

const maxEdited = 1 << 20;

/** Returns a file's text, or null if a text area could not hold it without changing it. @param {ArrayBuffer} data */
function editable(data) {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(data);
    return text.includes("\0") || (text.includes("\r") && /\r(?!\n)|(?<!\r)\n/.test(text)) ? null : text;
  } catch {
    return null;
  }
}

/**
 * Reads no more than an editor takes. A link's own size says nothing of its target's.
 * @param {string} address @param {AbortSignal} signal @returns {Promise<Edit | "directory" | null>}
 */
export async function readToEdit(address, signal) {
  const response = await request("GET", address, { signal });
  if (response.headers.get("Content-Type")?.includes("json")) return "directory";
  const chunks = [], reader = /** @type {ReadableStream} */ (response.body).getReader();
  for (let size = 0, piece; !(piece = await reader.read()).done; chunks.push(piece.value)) {
    if ((size += piece.value.length) > maxEdited) return reader.cancel().then(() => null);
  }
  const text = editable(await new Blob(chunks).arrayBuffer());
  return text === null ? null : new Edit(address, response.headers.get("ETag") ?? "", text);
}

/** @param {string} path @param {Edit} file @param {HTMLElement} holder What is marked while there are edits. @param {() => Promise<unknown>} saved */
export function textEditor(path, file, holder, saved) {
  const numbers = h("pre", { class: "line-numbers", "aria-hidden": "true" }), crlf = file.value.includes("\r\n");
  const area = h("textarea", { class: "code", wrap: "off", spellcheck: "false", autocapitalize: "off", "aria-label": `Content of ${path}`, onscroll: () => (numbers.scrollTop = area.scrollTop) });
  const edited = () => (crlf ? area.value.replaceAll("\n", "\r\n") : area.value);
  async function save() {
    const content = edited();
    await file.save("PUT", file.path, content);
    file.value = content;
    changed();
    await saved();
  }
  const button = action("Save", save, { class: "primary small" });
  let lines = 0;
  function changed() {
    button.disabled = edited() === file.value;
    markUnsaved(holder, button.disabled ? "" : `Your edits to ${path} are not saved.`);
    const count = area.value.split("\n").length;
    if (count !== lines) fill(numbers, Array.from({ length: (lines = count) }, (_, i) => i + 1).join("\n") + "\n\n");
  }
  area.value = file.value;
  area.addEventListener("input", changed);
  area.addEventListener("keydown", (event) => event.key === "s" && (event.ctrlKey || event.metaKey) && (event.preventDefault(), button.click()));
  changed();
  return { save, button, element: h("div", { class: "text-editor" }, numbers, area) };
}
