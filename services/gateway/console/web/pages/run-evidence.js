// The tabs of a run's page.
import { get, keyed, may, range, url } from "../api.js";
import { follow } from "../stream.js";
import { action } from "../ui/action.js";
import { Dialog } from "../ui/dialog.js";
import { diff } from "../ui/diff.js";
import { fill, h } from "../ui/dom.js";
import { bytes, number, plain, words } from "../ui/format.js";
import { codeBlock } from "../ui/highlight.js";
import { download, LiveLog, savedLog } from "../ui/log.js";
import { badge, card, chooser, empty, later, notice, table, tabs } from "../ui/widgets.js";
import { yaml } from "../ui/yaml.js";
import { canContinue, reviewBar } from "./run-actions.js";
import { Review } from "./run-review.js";
import { tests } from "./run-tests.js";
import { liveTranscript, transcript } from "./run-transcript.js";

const previewBytes = 128 << 10;
const logNames = ["materialize.log", "baseline.log", "agent.log", "verify.log", "collect.log"];

/** @param {API.Run} r @param {string} name */
const artifactPath = (r, name) => url`/v1/runs/${r.id}/artifacts/` + name.split("/").map(encodeURIComponent).join("/");

/** @param {API.Run} r @param {AbortSignal} signal */
function logs(r, signal) {
  const all = logNames.flatMap((name) => r.artifacts.filter((a) => a.name === name)), shown = h("div");
  if (!all.length) return empty("file", "This run left no logs", "");
  /** @param {API.Artifact} log */
  const show = (log) => fill(shown, later(() => savedLog(artifactPath(r, log.name), log.size, signal, choose)));
  // It opens at the log of the stage that decided the verdict.
  const first = all.find((a) => a.name === (r.reason === "checks" ? "verify.log" : "agent.log")) ?? all[0];
  const choose = chooser("Log", all.map((a) => a.name), first.name, (name) => show(all.find((a) => a.name === name) ?? first));
  return show(first);
}

/** @param {API.Decision[]} decisions */
const network = (decisions) => h("div", { class: "card" }, decisions.length ? table(decisions.toSorted((a, b) => +a.allowed - +b.allowed), [
  ["Decision", (d) => badge(d.allowed ? "allowed" : "refused")],
  ["Host", (d) => [h("code", {}, d.port ? `${d.host}:${d.port}` : d.host), h("div", { class: "sub" }, d.reason), d.fix && h("div", { class: "sub" }, "To allow it:", h("code", {}, d.fix))], "wide"],
  ["Requests", (d) => number(d.count), "end extra"], ["Data", (d) => bytes(d.bytes), "end extra"],
]) : empty("globe", "Nothing asked for the network", "Each host that a sandbox asks for is listed here, with the decision."));

/** An artifact is only ever shown as text. @param {API.Run} r @param {API.Artifact} a @param {AbortSignal} signal */
async function preview(r, a, signal) {
  const data = await range(artifactPath(r, a.name), 0, Math.min(a.size, previewBytes), signal);
  new Dialog().show(a.name, [
    data.includes(0) ? notice("plain", "This is not text.") : codeBlock(a.name, plain(new TextDecoder().decode(data))),
    h("div", { class: "form-actions" }, a.size > previewBytes && h("span", { class: "muted grow" }, `The first ${bytes(previewBytes)} of ${bytes(a.size)}`), download(artifactPath(r, a.name), "Download")),
  ], true);
}

/** @param {API.Run} r @param {AbortSignal} signal */
const artifacts = (r, signal) => h("div", { class: "card" }, r.artifacts.length ? table(r.artifacts, [
  ["Name", (a) => h("code", {}, a.name), "wide"], ["Size", (a) => bytes(a.size), "end"],
  ["", (a) => h("div", { class: "actions" },
    action("View", () => preview(r, a, signal), { class: "small", "aria-label": `View ${a.name}` }),
    h("a", { class: "button small", href: keyed(artifactPath(r, a.name)), download: "", "aria-label": `Download ${a.name}` }, "Download")), "end"],
]) : empty("file", "This run left no artifacts", ""));

/** @param {API.Run} r @param {AbortSignal} signal */
const orderTab = (r, signal) => ({
  name: "order",
  draw: async () => card("order.yaml", codeBlock("order.yaml", yaml(await get(url`/v1/runs/${r.id}/order`, signal))),
    may("submit") && h("a", { class: "button small", href: url`/console/runs/new?from=${r.id}` }, "Use for a new run")),
});

/** @param {API.Run} r @param {Child} aside @param {string} only @param {AbortSignal} signal */
async function changes(r, aside, only, signal) {
  const review = may("submit") && canContinue(r) && r.changedFileCount > 0 ? new Review(r.id) : undefined;
  const options = { review: r.reviewFiles, untested: r.proof?.untested, annotator: review && (() => review.annotator()), aside, only };
  return [await diff(url`/v1/runs/${r.id}/changes?`, r.changedFileCount, signal, options), review && reviewBar(r, review)];
}

/** @param {API.Run} r @param {string | null} first @param {(name: string) => void} chosen @param {AbortSignal} signal @param {string} only The path that the diff is filtered by. */
export function evidence(r, first, chosen, signal, only = "") {
  /** @param {string} name */
  const file = (name) => {
    const artifact = r.artifacts.find((a) => a.name === name);
    return artifact && { path: artifactPath(r, name), size: artifact.size };
  };
  const patch = file("changes.patch");
  return tabs([
    { name: "changes", count: r.changedFileCount, draw: () => changes(r, patch && download(patch.path, "Patch"), only, signal) },
    { name: "transcript", draw: () => transcript(r, file("transcript.jsonl"), signal) },
    { name: "logs", draw: () => logs(r, signal) },
    { name: "tests", draw: () => tests(r, file("tests.json"), signal) },
    { name: "network", count: r.network?.length, draw: () => network(r.network ?? []) },
    { name: "artifacts", count: r.artifacts.length, draw: () => artifacts(r, signal) },
    orderTab(r, signal),
  ], first ?? (r.changedFileCount ? "changes" : "logs"), chosen);
}

/** @param {() => API.Run} latest @param {string | null} first @param {(name: string) => void} chosen @param {AbortSignal} signal */
export function liveEvidence(latest, first, chosen, signal) {
  const r = latest();
  const agent = new LiveLog("The agent has printed nothing yet."), all = new LiveLog("Nothing has been printed yet.");
  /** @type {Map<LiveLog, string>} */
  const headings = new Map();
  follow(url`/v1/runs/${r.id}/logs?follow=true&tail=100`, signal, (name, /** @type {API.Output} */ output) => {
    for (const log of name === "skipped" || output.stage === "execute" ? [agent, all] : [all]) {
      const heading = name === "skipped" ? "Earlier output will be in the logs when the run ends"
        : [words(output.stage), output.attempt && `attempt ${output.attempt}`, output.iteration && `iteration ${output.iteration}`].filter(Boolean).join(" · ");
      if (headings.get(log) !== heading) log.heading(heading);
      headings.set(log, heading);
      log.write(output.text);
    }
  });
  // A command has no tool calls, only output.
  const drawTranscript = () => (r.agent === "command" ? agent.element : liveTranscript(latest, signal));
  return tabs([{ name: "transcript", draw: drawTranscript }, { name: "logs", draw: () => all.element }, orderTab(r, signal)], first, chosen);
}
