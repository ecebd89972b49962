// What a run's agent was told, said and did.
import { range, url } from "../api.js";
import { poll } from "../live.js";
import { follow } from "../stream.js";
import { action } from "../ui/action.js";
import { add, fill, h } from "../ui/dom.js";
import { plain } from "../ui/format.js";
import { chooser, empty, tag } from "../ui/widgets.js";

const pageBytes = 128 << 10;

/** @param {API.AgentEvent} e */
function entry(e) {
  const text = plain(e.text ?? "").trimEnd();
  /** @param {string} who @param {Child[]} content */
  const said = (who, ...content) => h("li", { class: e.type }, h("span", { class: "who" }, who), h("div", {}, content));
  /** @param {Child} summary @param {string} rest */
  const folded = (summary, rest) => h("details", {}, h("summary", {}, summary), h("pre", {}, rest));
  const firstLine = text.trimStart().split("\n", 1)[0].slice(0, 160);
  switch (e.type) {
    case "prompt":
      return said("Prompt", h("p", {}, text));
    case "message":
      return said("Agent", h("p", {}, text));
    case "thinking":
      return said("Thinking", folded(firstLine, text));
    case "toolCall":
      return said(e.tool ?? "Tool", e.command ? h("pre", {}, "$ ", e.command) : folded(e.paths?.join(", ") || "Input", JSON.stringify(e.input ?? {}, null, 2)));
    case "toolResult":
      return said("", folded([(e.failed || !!e.exitCode) && tag(e.exitCode ? `exit ${e.exitCode}` : "failed", "bad"), " ", firstLine || "No output"], text));
    case "error":
      return said("Error", h("p", { class: "bad" }, text));
    case "omitted":
      return said("Left out", h("p", { class: "muted" }, text));
  }
  return null;
}

/** A list of events, which arrive as pieces of a transcript's file. */
class Entries {
  list = h("ol", { class: "transcript" });
  offset = 0;
  #decoder = new TextDecoder();
  #rest = "";
  #iteration = 1;

  /** Returns whether the piece ended a line. @param {Uint8Array} piece */
  take(piece) {
    const lines = (this.#rest + this.#decoder.decode(piece, { stream: true })).split("\n");
    this.offset += piece.length;
    this.#rest = lines.pop() ?? "";
    for (const line of lines.filter(Boolean)) {
      /** @type {API.AgentEvent} */
      const event = JSON.parse(line);
      if (event.iteration && event.iteration !== this.#iteration) add(this.list, h("li", { class: "iteration" }, `Iteration ${(this.#iteration = event.iteration)}`));
      add(this.list, entry(event));
    }
    return lines.length > 0;
  }
}

/** @param {API.Run} r */
function whyNone(r) {
  if (r.iterations > 0) return "The agent printed nothing.";
  return r.checks.length ? "This run only checked a change, so no agent worked in it." : "The run ended before an agent started.";
}

/** @param {API.Run} r @param {{path: string, size: number} | undefined} file @param {AbortSignal} signal */
export async function transcript(r, file, signal) {
  if (!file?.size) return empty("file", "There is no transcript", whyNone(r));
  const { path, size } = file, entries = new Entries();
  async function readOn() {
    let endedLine = false;
    while (!endedLine && entries.offset < size) { // One line can be longer than a page.
      endedLine = entries.take(await range(path, entries.offset, Math.min(entries.offset + pageBytes, size), signal));
    }
    more.hidden = entries.offset === size;
  }
  const more = action("Show more", readOn, { class: "more" });
  await readOn();
  return h("div", { class: "card" }, entries.list, more);
}

/** The transcript of a run that is under way, as it grows. @param {() => API.Run} latest @param {AbortSignal} signal */
export function liveTranscript(latest, signal) {
  const shown = h("div");
  const attempts = (latest().attempts ?? []).map((_, i) => /** @type {[string, string]} */ ([`${i + 1}`, `Attempt ${i + 1}`]));
  let attempt = "1", retries = latest().retryCount, reading = new AbortController();
  /** @param {string} number */
  function choose(number) {
    const entries = new Entries();
    reading.abort();
    [attempt, retries, reading] = [number, latest().retryCount, new AbortController()];
    fill(shown, empty("file", "The agent has said nothing yet", ""));
    follow(url`/v1/runs/${latest().id}/transcript/live?attempt=${attempt}`, AbortSignal.any([signal, reading.signal]), (_, /** @type {string} */ piece) => {
      if (entries.take(Uint8Array.from(atob(piece), (c) => c.charCodeAt(0))) && !shown.contains(entries.list)) fill(shown, entries.list);
    });
  }
  choose(attempt);
  poll(500, signal, async () => retries !== latest().retryCount && choose(attempt)); // What a dead worker had written is gone.
  return h("div", { class: "card" }, attempts.length > 1 && h("div", { class: "card-header" }, chooser("Attempt", attempts, attempt, choose)), shown);
}
