// Talking to a run's agent while it works.
import { sendOnce, url } from "../api.js";
import { fill, h } from "../ui/dom.js";
import { Form } from "../ui/form.js";
import { plain, when } from "../ui/format.js";
import { card, table } from "../ui/widgets.js";

/** @param {API.Run} r */
export const remarks = ({ said = [] }) => said.length > 0
  && card("Said to the agent", table(said, [["Remark", (s) => h("div", { class: "answer" }, plain(s.text)), "wide"], ["When", (s) => when(s.time), "end"]]));

/** A run that only checks a change has no agent, and a suite's prompts are its author's. @param {API.Run} r */
export const takesRemarks = (r) => !r.finishedAt && !(r.parent && !r.feedback) && !r.labels?.["drydock.suite"];

/** @param {API.Run} r @param {() => Promise<unknown>} sent */
export function sayForm(r, sent) {
  const place = h("div", { class: "card padded" });
  function drawEmpty() {
    const form = new Form({});
    const field = form.text("text", "Say something to the agent", { rows: 2, required: true, hint: "It breaks off, reads this, and goes on with its files as they are." });
    return fill(place, form.render(field, "Say it", async (saying) => {
      await sendOnce(url`/v1/runs/${r.id}/say`, saying);
      drawEmpty().querySelector("textarea")?.focus();
      await sent();
    }));
  }
  return drawEmpty();
}
