import { get, may, send, url } from "../api.js";
import { go, refresh } from "../router.js";
import { Edit } from "../stored.js";
import { action, toast } from "../ui/action.js";
import { confirmThen } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { empty, pageHeader, tag } from "../ui/widgets.js";
import { choices } from "./fields.js";
import { templateForm } from "./template-form.js";
import { newWorkspace } from "./workspace-new.js";

/** @param {API.Template} t @param {boolean} builtIn */
function templateCard(t, builtIn) {
  const name = t.name || t.id;
  const remove = () => confirmThen(`Delete ${name}?`, "Runs that used it keep their own copy.", "Delete", () => send("DELETE", url`/v1/templates/${t.id}`).then(refresh));
  return h("article", { class: "card padded template" },
    h("h3", {}, name), h("div", { class: "sub" }, name !== t.id && h("code", {}, t.id), tag(t.providerId ?? "local")), h("p", { class: "muted" }, t.description),
    h("div", { class: "actions" },
      may("submit") && action("Create workspace from this template", () => newWorkspace(t.id), { class: "small" }),
      may("admin") && h("a", { class: "button small quiet", href: builtIn ? url`/console/templates/new?from=${t.id}` : url`/console/templates/${t.id}/edit`, "aria-label": `${builtIn ? "Copy" : "Edit"} ${name}` }, builtIn ? "Copy" : "Edit"),
      may("admin") && !builtIn && action("Delete", remove, { class: "small quiet danger", "aria-label": `Delete ${name}` })));
}

/** @type {Page} */
export async function templates({ signal }) {
  const [all, builtIn] = /** @type {[API.Template[], string[]]} */ (await Promise.all([get("/v1/templates", signal), get("/v1/built-in-templates", signal)]));
  const own = all.filter((t) => !builtIn.includes(t.id));
  const create = () => may("admin") && h("a", { class: "button primary", href: "/console/templates/new" }, icon("plus"), "New template");
  return [
    pageHeader("Templates", { about: "What a workspace starts with: files, variables, commands and limits.", actions: create() }),
    h("div", { class: "stack" },
      h("h2", { class: "section" }, "This project's"),
      own.length ? h("div", { class: "cards" }, own.map((t) => templateCard(t, false)))
        : h("div", { class: "card" }, empty("layers", "No templates of your own yet", may("admin") ? "Write one, or copy a built-in one." : "An admin of the project can add them.", create())),
      builtIn.length > 0 && [h("h2", { class: "section" }, "Built in"), h("div", { class: "cards" }, all.filter((t) => builtIn.includes(t.id)).map((t) => templateCard(t, true)))]),
  ];
}

/** @type {Page} */
export async function editTemplate({ params: [id], query, signal }) {
  const from = id ?? query.get("from");
  const [stored, old] = await Promise.all([choices(signal), from ? Edit.begin(url`/v1/templates/${from}`, signal) : undefined]);
  const template = old?.value ?? {};
  if (!id) delete template.id;
  const saved = (/** @type {API.Template} */ t) => (toast(`Saved ${t.name || t.id}`), go("/templates"));
  return [
    pageHeader(id ? `Edit ${template.name || id}` : "New template", { back: ["/templates", "Templates"] }),
    h("div", { class: "card padded narrow" }, templateForm(template, id ? old : undefined, stored, saved, () => go("/templates"))),
  ];
}
