// The form for a template. It is a page of its own, and also opens inside the dialog for a new workspace.
import { refusal } from "../problem.js";
import { create } from "../stored.js";
import { h } from "../ui/dom.js";
import { columns, folded, Form } from "../ui/form.js";
import { schemaFields } from "../ui/schema.js";
import { checkFields, commandList, environmentFields, limitFields } from "./fields.js";

/** @param {string} name */
const slug = (name) => name.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replace(/[^a-z0-9]+/g, "-").slice(0, 60).replace(/^-|-$/g, "");

/**
 * @param {Partial<API.Template>} template @param {import("../stored.js").Edit | undefined} old Without it, the template is new. @param {import("./fields.js").Choices} stored
 * @param {(saved: API.Template) => unknown} saved @param {() => unknown} cancel
 */
export function templateForm(template, old, stored, saved, cancel) {
  const isNew = !old, form = new Form({ providerId: stored.providers[0].id, ...template });
  const id = form.text("id", "ID", { code: true, readonly: !isNew, hint: "What orders and commands call it." });
  form.onChange = () => void id.querySelector("input")?.setAttribute("placeholder", slug(form.value.name ?? ""));
  form.onChange();

  async function save() {
    const value = { ...form.value, id: form.value.id || slug(form.value.name ?? "") };
    if (!value.id) throw refusal(value.name ? "id" : "name", "required");
    await saved(await (old ? old.save("POST", "/v1/templates", value) : create("POST", "/v1/templates", value, "id")));
  }

  return form.render([
    columns(form.text("name", "Name", { placeholder: "Payments service" }), id),
    form.text("description", "Description"),
    form.dynamic((redraw) => [
      form.select("providerId", "Provider", stored.providers.map((p) => [p.id, p.id === p.type ? p.id : `${p.id} (${p.type})`]), { changed: redraw }),
      schemaFields(form, "backend.", stored.schemas, stored.schemas.TemplateBackend, stored.providers.find((p) => p.id === form.value.providerId)?.type ?? ""),
    ]),
    environmentFields(form, "", stored),
    h("div", {},
      folded("Limits", limitFields(form, "limits")),
      folded("State and tmp paths", columns(
        form.text("statePath", "State path", { code: true, placeholder: ".state", hint: "Where a workspace sees its history." }),
        form.text("tmpPath", "Tmp path", { code: true, placeholder: ".tmp", hint: "Where long tool output goes." }))),
      folded("Setup, checks and variables",
        commandList(form, "setup", "Setup", "setup command", "Installs dependencies. With none, Drydock works it out."),
        checkFields(form, "checks", "Used when an order has none."),
        form.list("variables", "Template variables", "template variable", () => ({}), (at) => columns(
          form.text(at + ".name", "Name", { code: true }), form.text(at + ".default", "Default"), form.text(at + ".description", "Description")), "Filled in for {{name}} in files."))),
  ], isNew ? "Create template" : "Save template", save, { cancel });
}
