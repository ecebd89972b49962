// What can be done with a run.
import { send, sendOnce, url } from "../api.js";
import { go } from "../router.js";
import { action } from "../ui/action.js";
import { ask, confirmThen } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { plural } from "../ui/format.js";
import { Review } from "./run-review.js";
import { createWorkspace } from "./workspace-new.js";

/** Starts a run, and goes to its page. @param {string} path @param {unknown} [body] */
export const startRun = async (path, body) => go(url`/runs/${(await sendOnce(path, body)).id}`);

/** @param {API.Run} r */
export const canContinue = (r) => !!r.finishedAt && !!(r.iterations > 0 || r.feedback || r.conflicts) && r.agent !== "workspace";

/** @param {API.Run} r */
function askToContinue(r) {
  const review = new Review(r.id), comments = review.drafts().length;
  ask("Continue with feedback", {}, (form) => [
    comments > 0 && review.list(),
    form.text("prompt", comments ? "Anything else?" : "What should the agent do next?", { rows: comments ? 2 : 5, required: !comments, hint: "It goes on from this run's change, in a new run." }),
  ], "Start the run", async ({ prompt = "" }) => {
    const next = await sendOnce(url`/v1/runs/${r.id}/continue`, { prompt: review.feedback(prompt) });
    review.clear();
    await go(url`/runs/${next.id}`);
  });
}

/** Says how to comment on a diff, and then offers to send the comments. @param {API.Run} r @param {Review} review */
export function reviewBar(r, review) {
  const bar = h("div", { class: "review-bar" });
  review.onChange = () => {
    const count = review.drafts().length;
    fill(bar, count ? action(`Send ${plural(count, "comment")} to the agent`, () => askToContinue(r), { class: "primary" }) : h("span", { class: "muted" }, "To comment on a line, click its number."));
  };
  review.onChange();
  return bar;
}

/** @param {API.Run} r */
export function actions(r) {
  const base = url`/v1/runs/${r.id}`;
  if (!r.finishedAt) {
    return action("Cancel run", () => confirmThen("Cancel this run?", "The agent is stopped. What it has changed so far is saved.", "Stop it", () => send("POST", base + "/cancel")), { class: "danger" });
  }
  return [
    r.reason === "forge" && action("Try the pull request again", () => startRun(base + "/publish")),
    r.kept && action("Open as a workspace", () => ask("Open as a workspace", { run: r.id }, (form) => [
      h("p", {}, "It starts from this run's files, with the agent's change."), form.text("name", "Name", { placeholder: "Optional" }),
    ], "Create workspace", createWorkspace)),
    action("Run again", () => startRun(base + "/again")),
    canContinue(r) && action("Continue", () => askToContinue(r), { class: "primary" }),
  ];
}
