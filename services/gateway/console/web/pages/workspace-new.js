// Creating a workspace.
import { get, may, send, url } from "../api.js";
import { pause } from "../live.js";
import { go } from "../router.js";
import { toast } from "../ui/action.js";
import { Dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { folded, Form } from "../ui/form.js";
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
  const ready = send("POST", "/v1/workspaces", request);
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

/** Opens the dialog. @param {string} [template] */
export async function newWorkspace(template) {
  const dialog = new Dialog();
  let stored = await choices();
  const hasOwn = () => stored.templates.length > stored.builtIn.length;
  /** @type {{name?: string, template?: string, variables?: object, repository?: string}} */
  const request = { template: template ?? (hasOwn() ? stored.templates[0].id : undefined) };

  function writeTemplate() {
    dialog.show("New template", templateForm({}, stored, async (saved) => {
      stored = await choices();
      request.template = saved.id;
      delete request.variables;
      show();
    }, show), true);
  }

  /** @param {typeof request} value */
  function create({ repository, ...rest }) {
    return createWorkspace(repository ? { ...rest, ...{ variables: undefined, workspaceSource: { type: "git", repository } } } : rest);
  }

  function show() {
    const form = new Form(request), write = (/** @type {string} */ label) => may("admin") && h("button", { type: "button", class: "link", onclick: writeTemplate }, label);
    const repository = form.text("repository", "Repository", { placeholder: "https://github.com/org/repo.git", hint: "The template then adds its files and variables to it." });
    repository.dataset.field = "workspaceSource";
    dialog.show("New workspace", form.render([
      form.text("name", "Name", { placeholder: "Optional" }),
      !hasOwn() && !template && notice("busy", "This project has no templates yet. ", write("Create a template now"), may("admin") ? ", or start from a built-in one." : "Start from a built-in one."),
      form.dynamic((redraw) => {
        const chosen = stored.templates.find((t) => t.id === request.template);
        return [
          form.select("template", "Template", templateOptions(stored), {
            hint: [chosen?.description, " ", hasOwn() && write("Create another template")], changed: () => (delete request.variables, redraw()),
          }),
          variableFields(form, "variables", chosen),
        ];
      }),
      folded("Start from a git repository", repository),
    ], "Create workspace", (value) => create(value).catch((error) => {
      for (const problem of error.errors ?? []) problem.field = problem.field?.replace(/^workspaceSource\.(?=variables)/, "");
      throw error;
    }), { cancel: () => dialog.close() }));
  }
  show();
}
