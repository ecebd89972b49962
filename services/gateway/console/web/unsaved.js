// What has been typed and not saved. An element that holds some says so, and whatever would remove it asks first.

// The user has already agreed to leave what is inert.
const AT_STAKE = "[data-unsaved]:not([inert] *)";

/** @param {HTMLElement} element @param {string} what A sentence, or "" once nothing is at stake. */
export function markUnsaved(element, what) {
  if (what) element.dataset.unsaved = what;
  else delete element.dataset.unsaved;
}

/** Says what would be lost with an element, or returns "". @param {HTMLElement} within */
export const unsaved = (within = document.body) => within.dataset.unsaved ?? within.querySelector(AT_STAKE)?.getAttribute("data-unsaved") ?? "";

/** The same for the page, but for a form that is being saved, which may be what is leaving it. */
export const unsavedElsewhere = () => document.querySelector(AT_STAKE + ":not([data-saving])")?.getAttribute("data-unsaved") ?? "";

/** @param {HTMLElement} within */
export const mayDiscard = (within = document.body, question = "Discard it?") => !unsaved(within) || confirm(`${unsaved(within)} ${question}`);

addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());
