import { get, may, send, sendOnce, url } from "../api.js";
import { poll } from "../live.js";
import { isProblem } from "../problem.js";
import { go, remember } from "../router.js";
import { action } from "../ui/action.js";
import { ask, confirmThen } from "../ui/dialog.js";
import { fill, h, redrawing } from "../ui/dom.js";
import { plain, when } from "../ui/format.js";
import { badge, empty, notice, pageHeader, tabs } from "../ui/widgets.js";
import { unsaved } from "../unsaved.js";
import { checkFields, pullRequestFields } from "./fields.js";
import { startRun } from "./run-actions.js";
import { files } from "./workspace-files.js";
import { history } from "./workspace-history.js";
import { creating } from "./workspace-new.js";
import { sessions } from "./workspace-sessions.js";
import { terminal } from "./workspace-terminal.js";

const usable = (/** @type {API.Workspace} */ w) => w.phase === "running" || w.phase === "suspended";

/** Asks first if that would stop someone's work. @param {string} base @param {() => Promise<unknown>} reload */
const suspend = (base, reload) => send("POST", base + "/suspend?ifIdle=true").then(reload, (error) => {
  if (!isProblem(error, 409)) throw error;
  confirmThen("Suspend it now?", `Work is going on: ${error.message}. The files are kept as they are.`, "Stop it and suspend", () => send("POST", base + "/suspend").then(reload));
});

/** @param {API.Workspace} w @param {string} base @param {() => Promise<unknown>} reload @param {(then: () => void) => void} saveFirst */
function actions(w, base, reload, saveFirst) {
  const verify = () => ask("Verify the change", {}, (form) => {
    form.meaningful.push("pullRequest");
    return [
      h("p", {}, "A run checks this workspace's change in a fresh sandbox."), form.text("taskPrompt", "What the change is for", { placeholder: "Optional" }),
      checkFields(form, "checks", "With none, the template's are used, or the project's tests."), pullRequestFields(form, "pullRequest"),
    ];
  }, "Start the run", (body) => startRun(base + "/submit", body));
  const fork = () => ask("Fork this workspace", {}, (form) => form.text("name", "Name", { placeholder: "Optional", hint: "The fork gets a copy of the files and the history." }),
    "Create fork", async (body) => go(url`/workspaces/${(await sendOnce(base + "/fork", body)).id}`));
  const remove = () => confirmThen(`Delete ${w.name || w.id}?`, "Its files and its history are deleted for good.", "Delete workspace", () => send("DELETE", base).then(() => go("/workspaces")));
  return [
    w.phase === "running" && action("Suspend", () => suspend(base, reload)),
    usable(w) && [action("Fork", () => saveFirst(fork)), action("Verify", () => saveFirst(verify))],
    w.phase !== "pending" && action("Delete", remove, { class: "danger" }),
  ];
}

/** @type {Page} */
export async function workspace({ params: [name], query, signal }) {
  const creation = creating.get(name);
  /** @type {API.Workspace} */
  const first = await get(url`/v1/workspaces/${name}`, signal).catch((error) => creation ?? Promise.reject(error));
  const base = url`/v1/workspaces/${first.id}`, about = h("div", { class: "sub", "aria-live": "polite" }), buttons = h("div", { class: "actions" }), body = h("div");
  const drawAbout = redrawing(about, (/** @type {API.Workspace} */ w) => [
    badge(w.phase), w.name && h("code", {}, w.id), h("span", {}, w.source), h("span", {}, "created ", when(w.createdAt)), w.expiresAt && h("span", {}, "deleted ", when(w.expiresAt)),
    w.parent && h("span", {}, "from ", h("a", { href: w.parent.startsWith("run_") ? url`/console/runs/${w.parent}` : url`/console/workspaces/${w.parent}` }, w.parent)),
  ]);
  const browser = files(base, signal);
  const drawButtons = redrawing(buttons, (/** @type {API.Workspace} */ w) => may("submit") && actions(w, base, load, browser.saveFirst));
  let shown = "", failure = "";

  /** @param {API.Workspace} w */
  function draw(w) {
    drawAbout(w);
    drawButtons(w);
    const state = usable(w) ? "usable" : w.phase + w.message;
    if (state === shown) return;
    shown = state;
    if (w.phase === "pending") return fill(body, h("div", { class: "card" }, empty("spinner", "Setting up", "Fetching the source, running the init commands and installing dependencies.")));
    // What is typed stays, to be copied.
    if (!usable(w)) return fill(body, notice("bad", plain(w.message || `The workspace is ${w.phase}.`)), unsaved(body) && body.lastChild);
    // Files can hold secrets, so reading them takes the scope that could run cat.
    const hands = may("submit") ? [{ name: "files", fresh: true, draw: browser.draw }, { name: "terminal", draw: () => terminal(base, signal) }] : [];
    fill(body, tabs([...hands, { name: "sessions", draw: () => sessions(base, signal) }, { name: "history", fresh: true, draw: () => history(base, signal) }], query.get("tab"), (tab) => remember("tab", tab)));
  }
  /** @param {string} message */
  function gone(message) {
    failure = message;
    draw({ ...first, phase: "failed", message });
    fill(buttons);
  }
  async function load() {
    try {
      const w = !failure && (await get(base, signal));
      if (w && !failure) draw(w);
    } catch (error) {
      if (!isProblem(error, 404)) throw error;
      if (!creation || shown === "usable") gone("This workspace has been deleted.");
    }
  }
  draw(first);
  creation?.then((w) => void (signal.aborted || (w.id === first.id ? draw(w) : go(url`/workspaces/${w.id}`, true))), (error) => gone(error.message));
  poll(2000, signal, load);
  return [pageHeader(first.name || first.id, { back: ["/workspaces", "Workspaces"], about, actions: buttons }), body];
}
