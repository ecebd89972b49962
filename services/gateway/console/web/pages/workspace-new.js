// Creating a workspace.
import { get, may, sendOnce, url } from "../api.js";
import { pause } from "../live.js";
import { refusal } from "../problem.js";
import { go } from "../router.js";
import { toast } from "../ui/action.js";
import { ask, Dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { columns } from "../ui/form.js";
import { notice } from "../ui/widgets.js";
import { choices, templateOptions, variableFields } from "./fields.js";
import { templateForm } from "./template-form.js";

/** The requests that are still creating a workspace, by its id. @type {Map<string, Promise<API.Workspace>>} */
export const creating = new Map();

// The server gives up on a workspace if the request that creates it goes away.
addEventListener("beforeunload", (event) => creating.size && event.preventDefault());

/**
 * Creates a workspace and goes to its page. The API answers only once it is ready, which can take
 * minutes, so until then the list is watched for it.
 * @param {{name?: string, template?: string, run?: string}} request
 */
export async function createWorkspace(request) {
  const list = () => /** @type {Promise<API.Workspace[]>} */ (get("/v1/workspaces"));
  const earlier = new Set((await list()).map((w) => w.id));
  /** @type {Promise<API.Workspace>} */
  const ready = sendOnce("/v1/workspaces", request);
  for (;;) {
    const made = await Promise.race([ready, pause(400).then(() => undefined)]);
    if (made) return go(url`/workspaces/${made.id}`);
    const alike = (await list()).filter((w) => !earlier.has(w.id) && w.name === request.name && (request.run ? w.parent === request.run : w.template === request.template));
    if (alike.length !== 1) continue;
    const { id } = alike[0];
    creating.set(id, ready);
    ready.catch((error) => location.pathname.endsWith(id) || toast(`The workspace could not be created: ${error.message}`, "bad")).finally(() => creating.delete(id));
    return go(url`/workspaces/${id}`);
  }
}

/** @typedef {{name?: string, template?: string, variables?: Record<string, string>, workspaceSource?: object}} Typed */

/** What was typed for another template's variables stays in the form, and out of the request. @param {Typed} typed @param {API.Template | undefined} template */
function requestOf({ variables = {}, workspaceSource, ...rest }, template) {
  if (!template && !workspaceSource) throw refusal("template", "choose a template, or give a repository");
  const own = Object.entries(variables).filter(([name]) => template?.variables?.some((v) => v.name === name));
  return { ...rest, variables: own.length ? Object.fromEntries(own) : undefined, workspaceSource: workspaceSource && { type: "git", ...workspaceSource } };
}

/** Opens the dialog. @param {string} [template] */
export async function newWorkspace(template) {
  let stored = await choices();
  const hasOwn = () => stored.templates.length > stored.builtIn.length;
  /** @param {Typed} typed */
  const templateOf = (typed) => stored.templates.find((t) => t.id === typed.template);
  // One that the form only suggests gives way to a repository, whose files it would write over.
  let suggested = !template;

  /** @param {import("../ui/form.js").Form} form @param {() => void} redraw */
  function templateFields(form, redraw) {
    /** @param {string | undefined} id */
    function choose(id) {
      suggested = false;
      form.set("template", id);
      redraw();
    }
    function write() {
      const dialog = new Dialog();
      dialog.show("New template", templateForm({}, undefined, stored, async (saved) => {
        stored = await choices();
        dialog.close();
        choose(saved.id);
      }, () => dialog.close()), true);
    }
    const offer = (/** @type {string} */ label) => may("admin") && h("button", { type: "button", class: "link", onclick: write }, label), chosen = templateOf(form.value);
    const overwrites = notice("warn", "The template's files replace those of the repository that have the same path.");
    const warn = () => (overwrites.hidden = !chosen || !form.value.workspaceSource);
    form.onChange = () => void (suggested && form.value.workspaceSource && !form.value.variables ? choose(undefined) : warn());
    warn();
    return [
      !hasOwn() && !template && notice("busy", "This project has no templates yet. ", offer("Create a template now"), may("admin") ? ", or start from a built-in one." : "Start from a built-in one."),
      form.select("template", "Template", [["", "None"], ...templateOptions(stored)], { hint: [chosen?.description, " ", hasOwn() && offer("Create another template")], changed: choose }),
      variableFields(form, "variables", chosen),
      overwrites,
    ];
  }

  ask("New workspace", { template: template ?? (hasOwn() ? stored.templates[0].id : undefined) }, (form) => [
    form.text("name", "Name", { placeholder: "Optional" }),
    columns(
      form.text("workspaceSource.repository", "Repository", { placeholder: "Optional: a git URL" }),
      form.text("workspaceSource.branch", "Branch or tag", { placeholder: "The default branch" })),
    form.dynamic((redraw) => templateFields(form, redraw)),
  ], "Create workspace", (typed) => createWorkspace(requestOf(typed, templateOf(typed))).catch((error) => {
    for (const problem of error.errors ?? []) problem.field = problem.field?.replace(/^workspaceSource\.(?=variables)/, "");
    throw error;
  }));
}
