// Buttons that do something, and word of how it went.
import { h } from "./dom.js";

/** @param {string} text @param {"good" | "bad"} tone */
export function toast(text, tone = "good") {
  const note = h("div", { class: `toast ${tone}` }, text);
  document.getElementById("toasts")?.append(note);
  setTimeout(() => note.remove(), tone === "bad" ? 12_000 : 4000);
}

/** A button that cannot be pressed twice at once, and says why if it fails. @param {Child} label @param {() => unknown} work @param {import("./dom.js").Attributes} attributes */
export function action(label, work, attributes = {}) {
  const button = h("button", {
    type: "button", ...attributes,
    async onclick() {
      if (button.ariaDisabled) return;
      button.ariaDisabled = "true"; // A disabled button would lose the focus.
      try {
        await work();
      } catch (error) {
        if (error instanceof Error && error.name !== "AbortError") toast(error.message, "bad");
      }
      button.ariaDisabled = null;
    },
  }, label);
  return button;
}

/** Text to be copied. Outside HTTPS and localhost there is no clipboard, and a click selects it. @param {string} text */
export function copyable(text) {
  const copy = isSecureContext && action("Copy", async () => {
    await navigator.clipboard.writeText(text);
    /** @type {HTMLElement} */ (copy).textContent = "Copied";
  }, { class: "small" });
  return h("div", { class: "copyable" }, h("code", {}, text), copy);
}
