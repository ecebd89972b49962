// The settings that are plain lists: providers, secrets, documents and tokens.
import { get, keyed, may, Problem, schemas, send, session, url } from "../api.js";
import { refresh } from "../router.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { columns } from "../ui/form.js";
import { bytes, when } from "../ui/format.js";
import { schemaFields } from "../ui/schema.js";
import { tag } from "../ui/widgets.js";
import { deleteAction, rowAction, section, showOnce } from "./settings-section.js";

/** These routes replace what has the same name, which is not what adding means. @param {string} field @param {string} name @param {string[]} taken */
function refuseTaken(field, name, taken) {
  if (taken.includes(name)) throw new Problem(409, "", [{ field, message: `"${name}" exists already; choose another name, or change that one from the list` }]);
}

/** @type {Page} */
export async function providers({ signal }) {
  const [all, described] = await Promise.all([/** @type {Promise<API.Provider[]>} */ (get("/v1/providers", signal)), schemas()]);
  const schema = described.TemplateProvider, types = schema.properties?.type.enum ?? [];
  /** @param {API.Provider} [old] */
  const edit = (old) => ask(old ? `Edit ${old.id}` : "Add a provider", structuredClone(old) ?? { type: types[0] }, (form) => form.dynamic((redraw) => [
    columns(form.text("id", "ID", { code: true, readonly: !!old }), form.select("type", "Type", types, { changed: redraw })),
    schemaFields(form, "", described, schema, form.value.type, ["id", "type"]),
  ]), "Save provider", async (p) => {
    if (!old) refuseTaken("id", p.id, all.map((p) => p.id));
    await send("POST", "/v1/providers", p).then(refresh);
  }, { wide: true });
  return section(all, [
    ["Provider", (p) => [h("strong", {}, p.id), h("div", { class: "sub" }, Object.entries(p).map(([name, value]) =>
      name !== "id" && name !== "type" && typeof value === "string" && value && !value.includes("\n") && h("span", {}, `${name}: `, h("code", {}, value))))], "wide"],
    ["Type", (p) => p.type],
    ["", (p) => (p.id === "local" ? tag("built in") : may("operator") && h("div", { class: "actions" },
      rowAction("Edit", p.id, () => edit(p)), deleteAction(p.id, url`/v1/providers/${p.id}`, "It can be deleted only if nothing uses it."))), "end"],
  ], { noun: "providers", picture: "layers", about: "Where sandboxes run. All projects share them.", verb: "Add a provider", create: may("operator") && (() => edit()) });
}

/** @type {Page} */
export async function secrets({ signal }) {
  /** @type {API.Secret[]} */
  const all = await get("/v1/secrets", signal);
  /** @param {string} [old] */
  const edit = (old) => ask(old ? `Replace ${old}` : "Add a secret", { name: old }, (form) => [
    form.text("name", "Name", { code: true, required: true, readonly: !!old, placeholder: "ANTHROPIC_API_KEY" }),
    form.text("value", "Value", { code: true, required: true, rows: 3, hint: "It cannot be read back." }),
  ], "Save secret", async ({ name, value }) => {
    if (!old) refuseTaken("name", name, all.map((s) => s.name));
    await send("PUT", url`/v1/secrets/${name}`, value.replace(/^([^\n]*)\n$/, "$1")).then(refresh); // A pasted line often brings its end along.
  });
  return section(all, [
    ["Name", (s) => h("code", {}, s.name), "wide"], ["Updated", (s) => when(s.updatedAt), "end extra"],
    ["", (s) => may("admin") && h("div", { class: "actions" }, rowAction("Replace", s.name, () => edit(s.name)), deleteAction(s.name, url`/v1/secrets/${s.name}`, "Orders that name it will be refused.")), "end"],
  ], { noun: "secrets", picture: "key", about: "Keys that orders and templates can use, such as a model's API key.", verb: "Add a secret", create: may("admin") && (() => edit()) });
}

/** @type {Page} */
export async function documents({ signal }) {
  /** @type {API.Document[]} */
  const all = await get("/v1/documents", signal);
  /** @param {string} [old] */
  function edit(old) {
    const picker = h("input", { type: "file" });
    ask(old ? `Replace ${old}` : "Add a document", { id: old }, (form) => [
      form.text("id", "ID", { code: true, required: true, readonly: !!old, placeholder: "style-guide" }),
      form.field("file", "File", picker, ""), form.text("text", "Or its text", { code: true, rows: 6 }),
    ], "Save document", async ({ id, text }) => {
      const file = picker.files?.[0];
      if (!old) refuseTaken("id", id, all.map((d) => d.id));
      if (!file === !text) throw new Problem(422, "", [{ field: "file", message: "choose a file or write its text, and not both" }]);
      await send("PUT", url`/v1/documents/${id}`, file ?? text).then(refresh);
    });
  }
  return section(all, [
    ["ID", (d) => h("a", { class: "title", href: keyed(url`/v1/documents/${d.id}`), download: "" }, d.id), "wide"], ["Size", (d) => bytes(d.size), "end"],
    ["", (d) => may("admin") && h("div", { class: "actions" }, rowAction("Replace", d.id, () => edit(d.id)), deleteAction(d.id, url`/v1/documents/${d.id}`, "Orders that name it will be refused.")), "end"],
  ], { noun: "documents", picture: "file", about: "Files that templates and orders can put in a workspace, such as a style guide.", verb: "Add a document", create: may("admin") && (() => edit()) });
}

/** @type {Page} */
export async function tokens({ signal }) {
  /** @type {API.Token[]} */
  const all = await get("/v1/tokens", signal);
  const create = () => ask("Create a token", { scope: "submit" }, (form) => [
    form.text("name", "What it is for", { required: true, placeholder: "CI" }),
    form.select("scope", "Scope", [["read", "read: see runs, logs and artifacts"], ["submit", "submit: also start runs and use workspaces"], ["admin", "admin: also change the settings"]]),
    columns(form.text("expiresIn", "Expires in", { placeholder: "Never, or like 90d" }), may("operator") && form.text("project", "Project", { placeholder: session.token?.project })),
  ], "Create token", async (request) => {
    const made = await send("POST", "/v1/tokens", request);
    showOnce("Your new token", [[made.name, made.token]]);
    await refresh();
  });
  const mine = (/** @type {API.Token} */ t) => t.id === session.token?.id;
  return section(all, [
    ["Name", (t) => [h("strong", {}, t.name), " ", mine(t) && tag("this session", "busy"), h("div", { class: "sub" }, h("code", {}, t.id))], "wide"],
    ["Project", (t) => t.project, "extra"], ["Scope", (t) => t.scope], ["Created", (t) => when(t.createdAt), "end extra"], ["Expires", (t) => when(t.expiresAt), "end extra"],
    ["", (t) => deleteAction(t.name, url`/v1/tokens/${t.id}`, mine(t) ? "You signed in with it, so you will be signed out." : "It stops working at once, and its browsers are signed out.", "Revoke"), "end"],
  ], { noun: "tokens", picture: "key", about: "What people and programs sign in with.", verb: "Create a token", create });
}
