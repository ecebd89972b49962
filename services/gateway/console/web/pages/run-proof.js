// What a run's tests show about its change.
import { h } from "../ui/dom.js";
import { number, plain, plural } from "../ui/format.js";
import { card, table } from "../ui/widgets.js";

/** What follows the status: "proven by TestCenturies". @param {API.Proof | undefined} proof */
export function headline(proof) {
  if (!proof) return "";
  if (proof.status !== "proven") return plain(`${proof.status === "skipped" ? "proof skipped" : "unproven"}: ${proof.message}`);
  const named = proof.tests.slice(0, 3), more = (proof.testCount ?? 0) - named.length;
  return plain(`proven by ${named.join(", ")}${more > 0 ? ` and ${number(more)} more` : ""}`);
}

/** @param {API.Proof} proof */
function meaning({ status, message }) {
  if (status === "unproven") return "That is no fault in a refactoring or a change to docs. A change of behaviour could be wrong and still pass.";
  if (status !== "proven") return "";
  return message ? `The test is new, and ${plain(message)}.` : "Without the change, what is named above fails.";
}

/** The lines under a verdict. @param {API.Proof | undefined} proof */
export const proofNotes = (proof) => proof && [
  meaning(proof) && h("p", {}, meaning(proof)),
  proof.unread.length > 0 && h("p", {}, "No check opened or ran ", proof.unread.map((name, i) => [i > 0 && ", ", h("code", {}, plain(name))])),
];

/** What a thorough proof found. @param {API.Run} r */
export function untested({ proof }) {
  if (!proof?.variants) return null;
  const { tried, total, unbuilt } = proof.variants;
  return card("Untested", proof.untested.length ? table(proof.untested, [
    ["Place", (u) => h("code", {}, plain(`${u.path}:${u.line}`)), "wide"], ["No check noticed", (u) => plain(u.fault ?? "its removal"), "extra"],
  ]) : h("p", { class: "padded" }, "The checks noticed every variant that was tried and built."),
  h("span", { class: "muted" }, `Tried ${number(tried)} of ${plural(total, "variant")}; ${number(unbuilt)} did not build`));
}
