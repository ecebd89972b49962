// What a finished run's agent was told, said and did.
import { range } from "../api.js";
import { action } from "../ui/action.js";
import { add, h } from "../ui/dom.js";
import { plain } from "../ui/format.js";
import { empty, tag } from "../ui/widgets.js";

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

/** @param {{path: string, size: number} | undefined} file @param {AbortSignal} signal */
export async function transcript(file, signal) {
  if (!file?.size) return empty("file", "There is no transcript", "No agent worked in this run.");
  const { path, size } = file, list = h("ol", { class: "transcript" }), decoder = new TextDecoder();
  let offset = 0, rest = "", iteration = 1;
  async function readOn() {
    let lines;
    do { // One line can be longer than a page.
      const end = Math.min(offset + pageBytes, size);
      lines = (rest + decoder.decode(await range(path, offset, end, signal), { stream: true })).split("\n");
      [offset, rest] = [end, lines.pop() ?? ""];
    } while (!lines.length && offset < size);
    for (const line of lines.filter(Boolean)) {
      /** @type {API.AgentEvent} */
      const event = JSON.parse(line);
      if (event.iteration && event.iteration !== iteration) add(list, h("li", { class: "iteration" }, `Iteration ${(iteration = event.iteration)}`));
      add(list, entry(event));
    }
    more.hidden = offset === size;
  }
  const more = action("Show more", readOn, { class: "more" });
  await readOn();
  return h("div", { class: "card" }, list, more);
}
