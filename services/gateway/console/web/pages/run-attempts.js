// The agents that worked side by side on a run: how each did, its stages and its change.
import { may, url } from "../api.js";
import { action } from "../ui/action.js";
import { Dialog } from "../ui/dialog.js";
import { diff } from "../ui/diff.js";
import { h } from "../ui/dom.js";
import { bytes, cost, number, plain, plural } from "../ui/format.js";
import { badge, card, table, tag } from "../ui/widgets.js";
import { startRun } from "./run-actions.js";
import { headline } from "./run-proof.js";

/** @param {API.Run} r @param {number} attempt From 1. @param {API.Attempt} a @param {AbortSignal} signal */
async function showChange(r, attempt, a, signal) {
  const changes = await diff(url`/v1/runs/${r.id}/changes?attempt=${attempt}&`, a.changedFileCount, signal);
  new Dialog().show(`Attempt ${attempt}`, [changes, h("p", {}, "To take it: ", h("code", {}, `drydock apply ${r.id} --attempt ${attempt}`))], true);
}

/** @param {API.Run} r @param {API.Attempt} a @param {number} attempt @param {AbortSignal} signal */
function choices(r, a, attempt, signal) {
  if (!r.artifacts.some(({ name }) => name === `attempt-${attempt}/changes.patch`) || !a.changedFileCount) return null;
  const publish = () => startRun(url`/v1/runs/${r.id}/publish?attempt=${attempt}`);
  const mayPublish = may("submit") && r.prBranch && !a.chosen && ["passed", "unverified", "needsReview"].includes(a.status);
  return h("div", { class: "actions" },
    action("View", () => showChange(r, attempt, a, signal), { class: "small", "aria-label": `View attempt ${attempt}` }),
    mayPublish && action("Publish", publish, { class: "small", "aria-label": `Publish attempt ${attempt}` }));
}

/** @param {API.Run} r @param {AbortSignal} signal */
export function attempts(r, signal) {
  const all = r.attempts;
  return all && card("Agents side by side", table(all, [
    ["Attempt", (a) => [number(all.indexOf(a) + 1), " ", a.chosen && r.finishedAt && tag("kept", "busy")]],
    ["Status", (a) => badge(a.status)],
    ["Why", (a) => plain(a.message) || headline(a.proof), "wide"],
    ["Change", (a) => (!a.patchBytes ? "" : `${plural(a.changedFileCount, "file")}, ${bytes(a.patchBytes)}`), "end extra"],
    ["Iterations", (a) => a.iterations, "end extra"],
    ["Cost", (a) => (a.usage?.costUsd === undefined ? "" : cost(a.usage.costUsd, a.usage.costEstimated)), "end"],
    ["", (a) => choices(r, a, all.indexOf(a) + 1, signal), "end"],
  ]));
}

/**
 * A row of the timeline for each stage of each attempt. The one that is under way reaches to now.
 * @param {API.Attempt[]} all @param {number} firstStart When the agents started. @param {number} now
 * @returns {import("./run-timeline.js").Bar[]}
 */
export const attemptBars = (all, firstStart, now) => all.flatMap((a, i) => {
  const spans = (a.timeline ?? []).map((s) => ({ stage: s.stage, iteration: s.iteration, start: Date.parse(s.start), ms: s.durationMs }));
  const last = spans.at(-1), start = last ? last.start + last.ms : firstStart, stage = { executing: "execute", verifying: "verify" }[a.status];
  if (stage) spans.push({ stage, iteration: a.iterations, start, ms: Math.max(now - start, 0) });
  return spans.map((s) => ({
    label: `Attempt ${i + 1}: ${s.stage === "execute" ? "agent" : "checks"}${a.iterations > 1 ? ` ${s.iteration}` : ""}`,
    colour: s.stage, start: s.start, ms: s.ms, sentBack: s.stage === "verify" && s.iteration < a.iterations,
  }));
});
