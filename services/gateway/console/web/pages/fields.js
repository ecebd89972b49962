// The groups of fields that orders, templates and triggers share.
import { get, schemas } from "../api.js";
import { agents as builtInAgents } from "../builtin.js";
import { columns } from "../ui/form.js";

/** @typedef {import("../ui/form.js").Form} Form */

/** What the project has stored, for fields to offer. @param {AbortSignal} [signal] */
export async function choices(signal) {
  const [described, templates, builtIn, providers, secrets, documents, integrations] = await Promise.all([
    schemas(), ...["templates", "built-in-templates", "providers", "secrets", "documents", "integrations"].map((name) => get("/v1/" + name, signal)),
  ]);
  const own = (/** @type {API.Template} */ t) => +!builtIn.includes(t.id);
  return {
    schemas: described,
    templates: /** @type {API.Template[]} */ (templates).sort((a, b) => own(b) - own(a)),
    builtIn: /** @type {string[]} */ (builtIn),
    providers: /** @type {API.Provider[]} */ (providers),
    secrets: /** @type {API.Secret[]} */ (secrets).map((s) => s.name),
    documents: /** @type {API.Document[]} */ (documents).map((d) => d.id),
    integrations: /** @type {API.Integration[]} */ (integrations),
  };
}

/** @typedef {Awaited<ReturnType<typeof choices>>} Choices */

/** @param {Choices} stored @returns {[string, string][]} */
export const templateOptions = (stored) => stored.templates.map((t) => [t.id, (t.name || t.id) + (stored.builtIn.includes(t.id) ? " (built in)" : "")]);

/** @param {Form} form @param {string} path @param {API.Template | undefined} template */
export const variableFields = (form, path, template) =>
  !!template?.variables?.length && columns(template.variables.map((v) => form.text(`${path}.${v.name}`, v.name, { hint: v.description, placeholder: v.default })));

/** @type {[string, string][]} */
const agents = [...builtInAgents, ["command", "A shell command"], ["acp", "An ACP agent"]];

export const defaultAgent = () => ({ type: agents[0][0] });

/** @param {Form} form @param {string} path */
export function agentFields(form, path) {
  const isCommanded = (/** @type {string} */ type) => type === "command" || type === "acp";
  return form.dynamic((redraw) => {
    const type = form.get(path + ".type"), named = !agents.some(([known]) => type === known);
    const kind = form.kind(path, "type", "Agent", [...agents, ["", "Another, by name…"]], redraw, (kind, { command }) => (isCommanded(kind) && command ? { command } : {}));
    return [
      columns(
        kind,
        named && form.text(path + ".type", "Its name", { required: true, code: true, hint: "As in the server's agents.yaml." }),
        !isCommanded(type) && form.text(path + ".model", "Model", { placeholder: "The agent's default" })),
      isCommanded(type) && form.text(path + ".command", "Command", { as: "json", code: true, rows: 2 }),
    ];
  });
}

/** @param {Form} form @param {string} path @param {Choices} stored */
export function sourceFields(form, path, stored) {
  const repositories = stored.integrations.flatMap((i) => i.repositories.filter((r) => !/[*?[{]/.test(r)).map((r) => `${i.url}/${r}.git`));
  return form.dynamic((redraw) => {
    const source = form.get(path) ?? {};
    const kind = form.kind(path, "type", "Source", [["git", "A git repository"], ["url", "An archive's URL"], ["template", "A template's files"]], redraw);
    switch (source.type) {
      case "git":
        return [
          columns(kind, form.text(path + ".branch", "Branch or tag", { placeholder: "The default branch" })),
          form.text(path + ".repository", "Repository", { placeholder: "https://github.com/org/repo.git", suggestions: repositories }),
          !!source.commit && form.text(path + ".commit", "Commit", { code: true }),
        ];
      case "url":
        return [kind, form.text(path + ".url", "URL", { placeholder: "https://example.com/project.tar.gz" })];
      case "template":
        return [
          columns(kind, form.kind(path, "templateId", "Template", templateOptions(stored), redraw, () => ({ type: "template" }))),
          variableFields(form, path + ".variables", stored.templates.find((t) => t.id === source.templateId)),
        ];
    }
    return kind;
  });
}

/** @param {Form} form @param {string} at @param {Choices} stored */
function fileFields(form, at, stored) {
  return form.dynamic((redraw) => {
    const kind = form.get(at + ".source.kind");
    /** @param {string[]} names */
    const hint = (names) => !names.length && `There are none yet. Add one under Settings.`;
    return [
      columns(
        form.text(at + ".path", "Path", { code: true, placeholder: "config/app.json" }),
        form.kind(at + ".source", "kind", "From", [["inline", "Text"], ["url", "A URL"], ["document", "A document"], ["secret", "A secret"]], redraw),
        form.text(at + ".mode", "Mode", { code: true, placeholder: kind === "secret" ? "0600" : "0644" })),
      kind === "inline" && form.text(at + ".source.content", "Content", { code: true, rows: 4 }),
      kind === "url" && form.text(at + ".source.url", "URL", { placeholder: "https://" }),
      kind === "document" && form.select(at + ".source.id", "Document", stored.documents, { hint: hint(stored.documents) }),
      kind === "secret" && form.select(at + ".source.name", "Secret", stored.secrets, { hint: hint(stored.secrets) }),
    ];
  });
}

/** @param {Form} form @param {string} path @param {string} label @param {string} noun @param {string} hint */
export const commandList = (form, path, label, noun, hint) => form.list(path, label, noun, () => "", (at) => form.text(at, "Command", { as: "json", code: true, rows: 1 }), hint);

/** @param {Form} form @param {string} prefix @param {Choices} stored */
export const environmentFields = (form, prefix, stored) => [
  form.pairs(prefix + "env", "Environment variables", "variable"),
  commandList(form, prefix + "initCommands", "Init commands", "init command", "Run in order, before dependencies are installed."),
  form.list(prefix + "files", "Files", "file", () => ({ source: { kind: "inline" } }), (at) => fileFields(form, at, stored), "Written into the workspace, or after ~/ into the home directory."),
];

/** @param {Form} form @param {string} path @param {string} hint */
export const checkFields = (form, path, hint) =>
  form.list(path, "Checks", "check", () => ({}), (at) => columns(form.text(at + ".command", "Command", { as: "json", code: true, rows: 1, placeholder: "npm test" }), form.text(at + ".name", "Name", { placeholder: "Optional" })), hint);

/** @param {Form} form @param {string} path */
export const limitFields = (form, path) => [
  columns(
    form.text(path + ".cpu", "Cores", { placeholder: "2" }), form.text(path + ".memory", "Memory", { placeholder: "4Gi" }),
    form.text(path + ".disk", "Disk", { placeholder: "10Gi" }), form.text(path + ".processes", "Processes", { placeholder: "2048", as: "number" })),
  columns(
    form.text(path + ".duration", "Duration", { placeholder: "30m" }), form.text(path + ".cost", "Cost in dollars", { placeholder: "No limit", as: "number" }),
    form.text(path + ".tokens", "Tokens", { placeholder: "No limit", as: "number" }), form.text(path + ".steps", "Tool calls", { placeholder: "No limit", as: "number" })),
];

/** The form must count path as meaningful when empty. @param {Form} form @param {string} path */
export const pullRequestFields = (form, path) => form.dynamic((redraw) => [
  form.check(path, "Open a pull request", { on: () => ({}), changed: redraw }),
  !!form.get(path) && [
    columns(form.text(path + ".title", "Title", { placeholder: "The start of the task" }), form.text(path + ".base", "Into the branch", { placeholder: "The source's" })),
    form.check(path + ".draft", "As a draft"),
  ],
]);
