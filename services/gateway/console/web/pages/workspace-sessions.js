// Who works in a workspace, and what runs there in the background.
import { get, may, send, url } from "../api.js";
import { attach, poll } from "../live.js";
import { action } from "../ui/action.js";
import { ask, confirmThen } from "../ui/dialog.js";
import { fill, h, redrawing } from "../ui/dom.js";
import { Form } from "../ui/form.js";
import { compact, cost, when } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { LiveLog } from "../ui/log.js";
import { badge, card, empty, table } from "../ui/widgets.js";
import { agentFields, defaultAgent } from "./fields.js";

/** @param {string} base @param {API.Session} session @param {AbortSignal} signal @param {() => unknown} done */
function conversation(base, session, signal, done) {
  const log = new LiveLog("What the agent says and does will show here."), form = new Form({});
  let turn = new AbortController();
  const stop = h("button", { class: "small danger", hidden: true, onclick: () => turn.abort() }, "Stop");
  const prompt = form.render(form.text("prompt", "Prompt", { rows: 3, required: true }), "Send", async ({ prompt }) => {
    const decoder = new TextDecoder();
    turn = new AbortController();
    log.heading(prompt);
    form.element.reset();
    stop.hidden = false;
    const exit = await attach(base + url`/exec?session=${session.id}`, { prompt }, AbortSignal.any([signal, turn.signal]), (data) => log.write(decoder.decode(data, { stream: true }))).exit;
    stop.hidden = true;
    if (exit.error) log.write(`\n[${turn.signal.aborted ? "stopped" : exit.error}]\n`);
    done();
  });
  return card(`Conversation with ${session.name}`, h("div", { class: "padded stack conversation" }, log.element, prompt), stop);
}

/** @param {string} base @param {AbortSignal} signal */
export async function sessions(base, signal) {
  const lists = h("div", { class: "stack" }), talking = h("div");
  /** @type {Map<string, HTMLElement>} */
  const conversations = new Map();
  /** @param {API.Session} s */
  function talk(s) {
    conversations.set(s.id, conversations.get(s.id) ?? conversation(base, s, signal, load));
    fill(talking, conversations.get(s.id)).querySelector("textarea")?.focus();
  }
  const start = () => ask("New session", { agent: defaultAgent() }, (form) => [
    form.text("name", "Name", { placeholder: "Optional", hint: "The history names it as the author of its changes." }), agentFields(form, "agent"),
  ], "Start session", async (body) => {
    const made = await send("POST", base + "/sessions", body);
    await load();
    talk(made);
  });
  /** @param {API.Session} s */
  const end = (s) => confirmThen(`End ${s.name}?`, "Its background commands are stopped, and its saved output is deleted.", "End session", async () => {
    await send("DELETE", base + url`/sessions/${s.id}`);
    conversations.get(s.id)?.remove();
    await load();
  });
  const draw = redrawing(lists, (/** @type {[API.Session[], API.Process[]]} */ [all, processes]) => [
    card("Sessions", all.length ? table(all, [
      ["Session", (s) => [h("strong", {}, s.name), h("div", { class: "sub" }, h("code", {}, s.id))], "wide"],
      ["Agent", (s) => s.agent?.type ?? "tool calls", "extra"],
      ["Usage", (s) => s.usage && `${compact(s.usage.inputTokens + s.usage.outputTokens)} tokens${s.usage.costUsd ? ", " + cost(s.usage.costUsd, s.usage.costEstimated) : ""}`, "end extra"],
      ["Started", (s) => s.createdAt && when(s.createdAt), "end extra"],
      ["", (s) => may("submit") && h("div", { class: "actions" },
        s.agent && action("Prompt", () => talk(s), { class: "small", "aria-label": `Prompt ${s.name}` }),
        action("End", () => end(s), { class: "small quiet danger", "aria-label": `End ${s.name}` })), "end"],
    ]) : empty("terminal", "No sessions", "Start one to give an agent prompts in this workspace. The history says which session made each change."),
    may("submit") && action([icon("plus"), "New session"], start, { class: "small" })),
    processes.length > 0 && card("In the background", table(processes, [
      ["State", (p) => (p.exitCode === undefined ? badge("running") : `exit ${p.exitCode}`)],
      ["Command", (p) => [h("code", {}, p.command), h("div", { class: "sub" }, `Prints to ${p.output}`)], "wide"], ["Started", (p) => when(p.startedAt), "end extra"],
      ["", (p) => p.exitCode === undefined && action("Stop", () => send("DELETE", base + url`/processes/${p.id}`).then(load), { class: "small", "aria-label": `Stop ${p.id}` }), "end"],
    ])),
  ]);
  async function load() {
    draw(await Promise.all([get(base + "/sessions", signal), may("submit") ? get(base + "/processes", signal) : []]));
  }
  await load();
  // Asking wakes a workspace and keeps it awake, so it is not done for a tab that nobody is using.
  poll(3000, signal, async () => lists.checkVisibility() && document.hasFocus() && (await get(base, signal)).phase === "running" && load());
  return h("div", { class: "stack" }, lists, talking);
}
