// The settings that are plain lists: providers, secrets, documents and tokens.
import { get, isOperator, keyed, may, schemas, send, session, url } from "../api.js";
import { refusal } from "../problem.js";
import { refresh } from "../router.js";
import { create, Edit } from "../stored.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { columns } from "../ui/form.js";
import { bytes, when } from "../ui/format.js";
import { schemaFields } from "../ui/schema.js";
import { notice, tag } from "../ui/widgets.js";
import { deleteAction, rowAction, section, showOnce } from "./settings-section.js";

/** @type {Page} */
export async function providers({ signal }) {
  const [all, described] = await Promise.all([/** @type {Promise<API.Provider[]>} */ (get("/v1/providers", signal)), schemas()]);
  const schema = described.TemplateProvider, types = schema.properties?.type.enum ?? [];
  /** @param {Edit} [old] */
  const edit = (old) => ask(old ? `Edit ${old.value.id}` : "Add a provider", old?.value ?? { type: types[0] }, (form) => form.dynamic((redraw) => [
    columns(form.text("id", "ID", { code: true, readonly: !!old }), form.select("type", "Type", types, { changed: redraw })),
    schemaFields(form, "", described, schema, form.value.type, ["id", "type"]),
  ]), "Save provider", (p) => (old ? old.save("POST", "/v1/providers", p) : create("POST", "/v1/providers", p, "id")).then(refresh), { wide: true });
  return section(all, [
    ["Provider", (p) => [h("strong", {}, p.id), h("div", { class: "sub" }, Object.entries(p).map(([name, value]) =>
      name !== "id" && name !== "type" && typeof value === "string" && value && !value.includes("\n") && h("span", {}, `${name}: `, h("code", {}, value))))], "wide"],
    ["Type", (p) => p.type],
    ["", (p) => (p.id === "local" ? tag("built in") : may("operator") && h("div", { class: "actions" },
      rowAction("Edit", p.id, () => Edit.begin(url`/v1/providers/${p.id}`).then(edit)), deleteAction(p.id, url`/v1/providers/${p.id}`, "It can be deleted only if nothing uses it."))), "end"],
  ], { noun: "providers", picture: "layers", about: "Where sandboxes run. All projects share them.", verb: "Add a provider", create: may("operator") && (() => edit()) });
}

/** @type {Page} */
export async function secrets({ signal }) {
  /** @type {API.Secret[]} */
  const all = await get("/v1/secrets", signal);
  /** @param {Edit} [old] */
  const edit = (old) => ask(old ? `Replace ${old.value.name}` : "Add a secret", { name: old?.value.name }, (form) => [
    form.text("name", "Name", { code: true, required: true, readonly: !!old, placeholder: "ANTHROPIC_API_KEY" }),
    form.text("value", "Value", { code: true, required: true, rows: 3, hint: "It cannot be read back." }),
  ], "Save secret", async ({ name, value }) => {
    const path = url`/v1/secrets/${name}`, text = value.replace(/^([^\n]*)\n$/, "$1"); // A pasted line often brings its end along.
    await (old ? old.save("PUT", path, text) : create("PUT", path, text, "name")).then(refresh);
  });
  return section(all, [
    ["Name", (s) => h("code", {}, s.name), "wide"], ["Updated", (s) => when(s.updatedAt), "end extra"],
    ["", (s) => may("admin") && h("div", { class: "actions" }, rowAction("Replace", s.name, () => Edit.begin(url`/v1/secrets/${s.name}`).then(edit)), deleteAction(s.name, url`/v1/secrets/${s.name}`, "Orders that name it will be refused.")), "end"],
  ], { noun: "secrets", picture: "key", about: "Keys that orders and templates can use, such as a model's API key.", verb: "Add a secret", create: may("admin") && (() => edit()) });
}

/** @type {Page} */
export async function documents({ signal }) {
  /** @type {API.Document[]} */
  const all = await get("/v1/documents", signal);
  /** @param {API.Document} [old] */
  function edit(old) {
    const picker = h("input", { type: "file" });
    ask(old ? `Replace ${old.id}` : "Add a document", { id: old?.id }, (form) => [
      form.text("id", "ID", { code: true, required: true, readonly: !!old, placeholder: "style-guide" }),
      form.field("file", "File", picker, ""), form.text("text", "Or its text", { code: true, rows: 6 }),
    ], "Save document", async ({ id, text }) => {
      const file = picker.files?.[0], path = url`/v1/documents/${id}`;
      if (!file === !text) throw refusal("file", "choose a file or write its text, and not both");
      await (old ? new Edit(path, `"${old.sha256}"`).save("PUT", path, file ?? text) : create("PUT", path, file ?? text, "id")).then(refresh);
    });
  }
  return section(all, [
    ["ID", (d) => h("a", { class: "title", href: keyed(url`/v1/documents/${d.id}`), download: "" }, d.id), "wide"], ["Size", (d) => bytes(d.size), "end"],
    ["", (d) => may("admin") && h("div", { class: "actions" }, rowAction("Replace", d.id, () => edit(d)), deleteAction(d.id, url`/v1/documents/${d.id}`, "Orders that name it will be refused.")), "end"],
  ], { noun: "documents", picture: "file", about: "Files that templates and orders can put in a workspace, such as a style guide.", verb: "Add a document", create: may("admin") && (() => edit()) });
}

/** @type {Page} */
export async function tokens({ signal }) {
  /** @type {API.Token[]} */
  const all = await get("/v1/tokens", signal);
  const add = () => ask("Create a token", { scope: "submit" }, (form) => {
    const warning = notice("warn", "An admin token of the project default is an operator's. It controls the whole server: every project, their tokens and quotas, and the providers. For less, name another project.");
    form.onChange = () => void (warning.hidden = !isOperator({ scope: form.value.scope, project: form.value.project ?? session.token?.project }));
    form.onChange();
    return [
      form.text("name", "What it is for", { required: true, placeholder: "CI", hint: "A workspace's history names it as the author of changes." }),
      form.select("scope", "Scope", [["read", "read: see runs, logs and artifacts"], ["submit", "submit: also start runs and use workspaces"], ["admin", "admin: also change the project's settings and tokens"]]),
      columns(form.text("expiresIn", "Expires in", { placeholder: "Never, or like 90d" }), may("operator") && form.text("project", "Project", { placeholder: session.token?.project })),
      warning,
    ];
  }, "Create token", async (request) => {
    const made = await send("POST", "/v1/tokens", request);
    showOnce("Your new token", [[made.name, made.token]]);
    await refresh();
  });
  const mine = (/** @type {API.Token} */ t) => t.id === session.token?.id;
  return section(all, [
    ["Name", (t) => [h("strong", {}, t.name), " ", mine(t) && tag("this session", "busy"), h("div", { class: "sub" }, h("code", {}, t.id))], "wide"],
    ["Project", (t) => t.project, "extra"], ["Scope", (t) => (isOperator(t) ? "admin of every project" : t.scope)], ["Created", (t) => when(t.createdAt), "end extra"], ["Expires", (t) => when(t.expiresAt), "end extra"],
    ["", (t) => deleteAction(t.name, url`/v1/tokens/${t.id}`, mine(t) ? "You signed in with it, so you will be signed out." : "It stops working at once, and its browsers are signed out.", "Revoke"), "end"],
  ], { noun: "tokens", picture: "key", about: "What people and programs sign in with.", verb: "Create a token", create: add });
}
