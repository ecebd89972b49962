// The control that a form's text is typed in.
import { h } from "./dom.js";

/**
 * An input would join lines into one, so it becomes a text area when it is given several.
 * @param {import("./dom.js").Attributes} attributes @param {string} text @param {number | undefined} rows Makes it a text area from the start.
 * @param {(text: string) => void} typed @returns {HTMLInputElement | HTMLTextAreaElement}
 */
export function textBox(attributes, text, rows, typed) {
  const common = { autocapitalize: "off", ...attributes, oninput: () => typed(box.value) };
  const lines = rows ?? (text.includes("\n") ? 3 : 0);
  const box = lines ? h("textarea", { ...common, type: null, rows: lines, "--rows": lines }) : h("input", { type: "text", ...common, onpaste: keepLines });
  box.value = text;

  /** @param {ClipboardEvent} event */
  function keepLines(event) {
    const pasted = event.clipboardData?.getData("text") ?? "";
    if (!/[\r\n]/.test(pasted.trim()) || box.type === "password" || box.readOnly) return;
    event.preventDefault();
    const area = textBox({ ...attributes, id: box.id, name: box.name, "aria-describedby": box.getAttribute("aria-describedby") }, box.value, 3, typed);
    area.setRangeText(pasted, box.selectionStart ?? 0, box.selectionEnd ?? 0, "end");
    box.replaceWith(area);
    area.focus();
    typed(area.value);
  }
  return box;
}
