// Who works in a workspace, and what runs there in the background.
import { get, may, send, url } from "../api.js";
import { poll } from "../live.js";
import { isProblem } from "../problem.js";
import { remember } from "../router.js";
import { action } from "../ui/action.js";
import { ask, confirmThen } from "../ui/dialog.js";
import { h, redrawing } from "../ui/dom.js";
import { compact, cost, when } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { badge, card, empty, notice, table } from "../ui/widgets.js";
import { agentFields, defaultAgent } from "./fields.js";
import { Conversation } from "./workspace-conversation.js";

/** @param {string} base @param {AbortSignal} signal */
export async function sessions(base, signal) {
  const lists = h("div", { class: "stack" }), talking = h("div");
  const asleep = notice("warn", "The workspace is suspended, which has stopped all that was running. ", action("Wake it", () => load(), { class: "link" }));
  /** All that were opened stay in the page, with what is typed in them. @type {Map<string, Conversation>} */
  const conversations = new Map();
  /** @type {Conversation | undefined} */
  let current;
  /** @param {API.Session} s */
  async function talk(s) {
    current = conversations.get(s.id) ?? new Conversation(base, s, signal, load);
    conversations.set(s.id, current);
    for (const other of conversations.values()) other.element.hidden = other !== current;
    remember("session", s.id);
    talking.appendChild(current.element).querySelector("textarea")?.focus();
    await current.update(true);
  }
  const start = () => ask("New session", { agent: defaultAgent() }, (form) => [
    form.text("name", "Name", { placeholder: "Optional", hint: "The history names it as the author of its changes." }), agentFields(form, "agent"),
  ], "Start session", async (body) => {
    const made = await send("POST", base + "/sessions", body);
    await load();
    await talk(made);
  });
  /** @param {API.Session} s */
  const end = (s) => confirmThen(`End ${s.name}?`, "Its background commands are stopped, and its conversation and saved output are deleted.", "End session", async () => {
    await send("DELETE", base + url`/sessions/${s.id}`);
    conversations.get(s.id)?.element.remove();
    if (current?.session.id === s.id) current = undefined;
    await load();
  });
  const draw = redrawing(lists, (/** @type {[API.Session[], API.Process[]]} */ [all, processes]) => [
    card("Sessions", all.length ? table(all, [
      ["Session", (s) => [h("strong", {}, s.name), " ", s.working && badge("working"), h("div", { class: "sub" }, h("code", {}, s.id))], "wide"],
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
      ["", (p) => p.exitCode === undefined && action("Stop", () => send("DELETE", base + url`/processes/${p.id}`).then(() => load()), { class: "small", "aria-label": `Stop ${p.id}` }), "end"],
    ])),
  ]);
  /** @type {API.Session[]} */
  let all = [];
  async function load(mayWake = true) {
    const list = (/** @type {string} */ name) => get(base + url`/${name}?wake=${String(mayWake)}`, signal);
    try {
      const lists = await Promise.all([list("sessions"), may("submit") ? list("processes") : []]);
      [all] = lists;
      draw(lists);
      asleep.hidden = true;
      await current?.update(mayWake);
    } catch (error) {
      if (mayWake || !isProblem(error, 409)) throw error;
      asleep.hidden = false;
      draw([(all = all.map((s) => ({ ...s, working: false }))), []]);
    }
    talking.classList.toggle("asleep", !asleep.hidden);
  }
  await load();
  const wanted = new URLSearchParams(location.search).get("session"), agents = all.filter((s) => s.agent);
  const first = agents.find((s) => s.id === wanted) ?? agents.find((s) => s.working) ?? agents.at(-1);
  if (first && may("submit")) await talk(first);
  // Asking keeps a workspace awake, so unless an agent does that anyway, it is not done for a tab that nobody is using.
  const isBusy = () => asleep.hidden && (current?.working || all.some((s) => s.working));
  poll(1000, signal, async () => lists.checkVisibility() && (isBusy() || document.hasFocus()) && load(false));
  return h("div", { class: "stack" }, asleep, lists, talking);
}
