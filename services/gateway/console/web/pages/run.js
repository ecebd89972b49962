// A run: its verdict and why, then how it got there, then the evidence.
import { get, may, url } from "../api.js";
import { poll } from "../live.js";
import { outage } from "../outage.js";
import { forConsole } from "../problem.js";
import { remember } from "../router.js";
import { follow } from "../stream.js";
import { fill, h, redrawing } from "../ui/dom.js";
import { compact, cost, duration, number, plain, plural, revealed, when, words, worked } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { card, external, facts, pageHeader, stateIcon, table, toneOf } from "../ui/widgets.js";
import { actions } from "./run-actions.js";
import { attempts } from "./run-attempts.js";
import { evidence, liveEvidence } from "./run-evidence.js";
import { headline, proofNotes, untested } from "./run-proof.js";
import { remarks, sayForm, takesRemarks } from "./run-say.js";
import { testCounts } from "./run-tests.js";
import { timeline } from "./run-timeline.js";
import { labelTags } from "./runs.js";

/** What a status means, for a run that has no message of its own. @type {Record<string, string>} */
const meanings = {
  queued: "It is waiting for a free place.",
  materializing: "Fetching the source and installing its dependencies.",
  executing: "The agent is working.",
  verifying: "Checking the change, in a sandbox that the agent never touched.",
  collecting: "Saving the change and signing the receipt.",
  passed: "Every check passed, in a sandbox that the agent never touched.",
  unverified: "The order has no checks, so nothing was verified.",
  canceled: "It was stopped before it ended.",
};

/** @param {API.Run} r */
const meaning = (r) => (r.status === "passed" && r.checks.some((c) => c.exitCode !== 0)
  ? "The checks passed but for failures that are not this change's, in a sandbox that the agent never touched." : meanings[r.status]);

/** Stands for the verdict of a run under way while no word of it comes. @param {API.Run} r */
const lastKnown = (r) => h("section", { class: "verdict plain" }, stateIcon("unknown"),
  h("div", { class: "grow" }, h("h2", {}, "Not known"), h("p", {}, `It was ${words(r.status).toLowerCase()} when the server last answered.`)));

/** @param {API.Run} r */
const filesToRead = (r) => r.reviewFiles && card("Files to read", h("ul", { class: "padded answer" }, r.reviewFiles.map((path) =>
  h("li", {}, h("a", { href: url`/console/runs/${r.id}?tab=changes&path=${path}` }, h("code", {}, revealed(path)))))), h("span", { class: "muted" }, "The verdict depends on these"));

/** @param {API.Run} r */
function verdict(r) {
  const refused = r.network?.filter((d) => !d.allowed) ?? [];
  return h("section", { class: `verdict ${toneOf(r.status)}` },
    stateIcon(r.status),
    h("div", { class: "grow" },
      h("h2", {}, words(r.status), r.reason && h("span", {}, ` · ${words(r.reason).toLowerCase()}`),
        r.proof && r.reason !== "unproven" && h("span", {}, `, ${headline(r.proof)}`)),
      h("p", { class: "why", tabindex: r.message.length > 300 ? 0 : null }, forConsole(plain(r.message)) || meaning(r)),
      r.checks.length > 0 && h("ul", { class: "checks" }, r.checks.map((c) => h("li", {},
        h("span", { class: toneOf(c.status), role: "img", "aria-label": c.status }, stateIcon(c.status)),
        h("code", { title: c.name }, c.command || c.name), testCounts(c), c.message && h("span", {}, c.message)))),
      proofNotes(r.proof),
      refused.length > 0 && h("p", {}, `The network refused ${refused.slice(0, 3).map((d) => d.host).join(", ")}${refused.length > 3 ? ` and ${refused.length - 3} more` : ""}.`)),
    r.prUrl && external(r.prUrl, [icon("pull"), "Pull request"], "button"));
}

/** The agent's words are text, whatever markup they hold. @param {API.Run} r */
const answer = (r) => r.answer && card("The agent's answer", h("div", { class: "answer padded", tabindex: 0 }, plain(r.answer)));

/** @param {API.Run} r */
const feedback = (r) => r.feedback && card("Feedback", h("div", { class: "answer padded", tabindex: 0 }, plain(r.feedback)));

/** Where the change and its new base disagree. @param {API.Run} r */
const conflicts = (r) => r.conflicts && card("Conflicts", table(r.conflicts, [["Path", (c) => h("code", {}, c.path), "wide"], ["Reason", (c) => c.reason, "wide"]]));

/** What the agent wrote and the patch lacks. @param {API.Run} r */
function leftOut({ leftOut: named = [], leftOutCount: count = 0 }) {
  return named.length > 0 && card("Left out of the change", table(named, [["Path", (l) => h("code", { class: "left-out" }, l.path), "wide"], ["Reason", (l) => l.reason, "wide"]]),
    count > named.length && h("span", { class: "muted" }, `The first ${named.length} of ${number(count)}`));
}

/** The tasks that had to start again. @param {API.Run} r */
function retries({ retries: named = [], retryCount: count = 0 }) {
  /** @type {Record<string, string>} */
  const stages = { materialize: "Workspace", baseline: "Baseline", execute: "Agent", verify: "Checks", collect: "Collect" };
  return named.length > 0 && card("Retries", table(named, [
    ["Stage", (t) => [stages[t.stage], t.attempt ? `, attempt ${t.attempt}` : "", (t.iteration ?? 0) > 1 ? `, iteration ${t.iteration}` : ""]],
    ["Try", (t) => t.try], ["Why", (t) => plain(t.cause), "wide"], ["When", (t) => when(t.time), "end"],
  ]), count > named.length && h("span", { class: "muted" }, `The last ${named.length} of ${number(count)}`));
}

/** @param {API.Run} r */
function details(r) {
  const u = r.usage;
  return facts([
    ["Agent", r.agent + (r.iterations ? `, ${plural(r.iterations, "iteration")}` : "")],
    ["Source", [r.source, r.baseCommit && [" at ", h("code", {}, r.baseCommit.slice(0, 10))]]],
    ["Started", [when(r.createdAt), r.finishedAt && `, took ${duration(worked(r.timingsMs))}`]],
    ["Your own", r.personal?.join(", ")],
    ["Reused", r.reused?.join("; ")],
    ["Cost", u?.costUsd === undefined ? r.finishedAt && "Not known" : cost(u.costUsd, u.costEstimated)],
    ["Usage", u && `${compact(u.inputTokens)} tokens in, ${compact(u.outputTokens)} out, ${plural(u.steps, "tool call")}`],
    ["Branch", r.prBranch && h("code", {}, r.prBranch)],
    ["Follows", r.parent && h("a", { href: r.parent.startsWith("ws_") ? url`/console/workspaces/${r.parent}` : url`/console/runs/${r.parent}` }, r.parent)],
    ["Followed by", r.children?.map((id) => h("div", {}, h("a", { href: url`/console/runs/${id}` }, id)))],
    ["Labels", r.labels && h("div", { class: "sub" }, labelTags(r))],
  ]);
}

/** @type {Page} */
export async function run({ params: [id], query, signal }) {
  /** @type {API.Run} */
  let r = await get(url`/v1/runs/${id}`, signal);
  /** @type {{status: string, time: string}[]} */
  const events = [];
  const buttons = h("div", { class: "actions" }), top = h("div", { "aria-live": "polite" }), stages = h("div", { "aria-busy": "true" }), about = h("div"), side = h("div"), bottom = h("div");
  /** @type {((r: API.Run) => void)[]} */
  const drawers = [
    redrawing(buttons, (/** @type {API.Run} */ r) => may("submit") && actions(r)), redrawing(about, details), redrawing(side, (/** @type {API.Run} */ r) => attempts(r, signal)),
  ];
  /** @param {((r: API.Run) => Child)[]} parts */
  const kept = (...parts) => parts.map((draw) => {
    const place = h("div");
    drawers.push(redrawing(place, draw));
    return place;
  });
  const [beforeSaying, afterSaying] = [kept(filesToRead, conflicts, untested, feedback, answer, remarks), kept(leftOut, retries)];
  const drawTop = redrawing(top, (/** @type {[API.Run, boolean]} */ [r, unheard]) => (unheard ? lastKnown(r) : verdict(r)));
  const drawVerdict = () => drawTop([r, !r.finishedAt && !!outage.reason()]);
  drawers.push(drawVerdict);
  outage.watch(drawVerdict, signal);
  const saying = h("div", {}, takesRemarks(r) && may("submit") && sayForm(r, update));
  const drawTimeline = () => fill(stages, timeline(events, r.attempts, outage.since || Date.now()));
  let tab = query.get("tab");
  /** @param {string} name */
  const chosen = (name) => remember("tab", (tab = name));
  const live = new AbortController();
  signal.addEventListener("abort", () => live.abort());

  drawers.forEach((draw) => draw(r));
  fill(bottom, r.finishedAt ? evidence(r, tab, chosen, signal, query.get("path") ?? "") : liveEvidence(() => r, tab, chosen, live.signal));
  if (!r.finishedAt) poll(1000, live.signal, async () => drawTimeline());
  // The stream starts with the run's past, which only the timeline wants.
  let pending = 0;
  async function update() {
    const latest = await get(url`/v1/runs/${id}`, signal);
    if (r.finishedAt) return;
    drawers.forEach((draw) => draw((r = latest)));
    if (!r.finishedAt) return;
    drawTimeline();
    live.abort();
    if (!saying.querySelector("textarea")?.value) fill(saying); // What is typed stays, to be copied into Continue.
    fill(bottom, evidence(r, tab, chosen, signal));
  }
  follow(url`/v1/runs/${id}/events`, signal, (_, /** @type {API.Announcement} */ event) => {
    if (event.data.status !== events.at(-1)?.status) events.push({ status: event.data.status, time: event.time });
    drawTimeline().ariaBusy = "false";
    clearTimeout(pending);
    if (!r.finishedAt) pending = setTimeout(() => update().catch(() => {}), 20); // The next poll makes up for a failure.
  }).then(() => (stages.ariaBusy = "false"));
  if (!r.finishedAt) poll(5000, live.signal, update);

  return [
    pageHeader(r.title || r.id, { back: ["/runs", "Runs"], about: h("code", {}, r.id), actions: buttons }),
    h("div", { class: "stack" }, top, beforeSaying, saying, afterSaying, h("div", { class: "halves" }, card("Timeline", stages), card("Details", about)), side, bottom),
  ];
}
