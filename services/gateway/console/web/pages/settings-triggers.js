import { get, may, send, url } from "../api.js";
import { refresh } from "../router.js";
import { ask, Dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { columns, folded } from "../ui/form.js";
import { when } from "../ui/format.js";
import { badge, empty, later, table, tag } from "../ui/widgets.js";
import { agentFields, checkFields, choices, defaultAgent, limitFields, pullRequestFields, sourceFields } from "./fields.js";
import { deleteAction, rowAction, section, showOnce } from "./settings-section.js";

/** @type {[string, string][]} */
const presets = [
  ["issue-labeled", "An issue gets the label drydock"], ["command", "A comment starts with /drydock"],
  ["review", "A review of Drydock's pull request"], ["failed-ci", "CI fails"], ["", "My own events and filter"],
];

/** @param {import("../ui/form.js").Form} form @param {import("./fields.js").Choices} stored @param {boolean} isNew */
function fields(form, stored, isNew) {
  form.meaningful.push("order.pullRequest");
  return form.dynamic((redraw) => {
    const t = form.value, onForge = !["cron", "standard"].includes(t.kind), followUp = t.followUp || t.preset === "review";
    /** @param {string} kind */
    function start(kind) {
      form.value = { name: t.name, order: { agent: t.order?.agent ?? defaultAgent() } };
      Object.assign(form.value, kind ? { kind } : { integration: stored.integrations[0]?.name, preset: presets[0][0] });
      if (kind) form.set("order.workspaceSource", { type: "git" });
      redraw();
    }
    /** @param {string} preset */
    function usePreset(preset) {
      form.set("order.agent", preset === "review" ? undefined : t.order?.agent ?? defaultAgent());
      redraw();
    }
    return [
      columns(form.text("name", "Name", { code: true, readonly: !isNew }),
        isNew && form.select("kind", "Set off by", [["", "A git provider"], ["cron", "A schedule"], ["standard", "A signed webhook"]], { changed: start })),
      onForge && columns(
        form.select("integration", "Integration", stored.integrations.map((i) => i.name), { hint: !stored.integrations.length && "Connect a git provider first." }),
        isNew && form.select("preset", "When", presets, { changed: usePreset })),
      t.kind === "cron" && columns(form.text("schedule", "Schedule", { code: true, placeholder: "0 3 * * 1-5", hint: "Five cron fields, or a word like @daily." }), form.text("timeZone", "Time zone", { placeholder: "UTC" })),
      form.text("order.taskPrompt", "Task", { rows: 3, placeholder: t.preset ? "The preset's" : "", hint: t.kind !== "cron" && "It can hold placeholders, like ${{ event.title }}." }),
      !onForge && sourceFields(form, "order.workspaceSource", stored),
      !followUp && [agentFields(form, "order.agent"), checkFields(form, "order.checks", "With none, Drydock finds the project's tests."), !(isNew && t.preset) && pullRequestFields(form, "order.pullRequest")],
      h("div", {},
        t.kind !== "cron" && folded("Events and filter",
          onForge && form.text("events", "Events", { as: "lines", rows: 2, code: true, hint: "One on each line." }),
          form.text("filter", "Filter", { code: true, rows: 2, hint: "A CEL condition on event and payload." }),
          onForge && [form.check("anyone", "Let people without write access set it off"), form.check("quiet", "Do not comment with the outcome")]),
        !followUp && folded("Limits", limitFields(form, "order.limits"))),
    ];
  });
}

/** @param {API.Trigger} [old] */
async function edit(old) {
  const stored = await choices(), agent = defaultAgent();
  const blank = stored.integrations.length ? { integration: stored.integrations[0].name, preset: presets[0][0], order: { agent } } : { kind: "cron", order: { agent, workspaceSource: { type: "git" } } };
  ask(old ? `Edit ${old.name}` : "Add a trigger", structuredClone(old) ?? blank, (form) => fields(form, stored, !old), "Save trigger", async (t) => {
    /** @type {API.Trigger} */
    const saved = await (old ? send("PUT", url`/v1/triggers/${old.name}?edited=true`, t) : send("POST", "/v1/triggers", t));
    if (saved.secret) showOnce("Add this webhook where the events come from", [["URL", location.origin + saved.hook], ["Secret", saved.secret]]);
    await refresh();
  }, { wide: true });
}

/** @param {API.Delivery[]} all */
const deliveries = (all) => (all.length ? table(all, [
  ["Outcome", (d) => badge(d.outcome)],
  ["Event", (d) => [
    [d.event, d.repository && d.repository + (d.number ? `#${d.number}` : ""), d.sender && `by ${d.sender}`].filter(Boolean).join(" ") || "Schedule",
    h("div", { class: "sub" }, d.reason, d.run && h("a", { href: url`/console/runs/${d.run}` }, d.run)),
  ], "wide"],
  ["Time", (d) => when(d.time), "end"],
]) : empty("clock", "Nothing has been delivered yet", "Check that the webhook has this trigger's URL and secret."));

/** @type {Page} */
export async function triggers({ signal }) {
  const recent = (/** @type {API.Trigger} */ t, /** @type {number} */ limit) => /** @type {Promise<API.Delivery[]>} */ (get(url`/v1/triggers/${t.name}/deliveries?limit=${limit}`, signal));
  return section(/** @type {API.Trigger[]} */ (await get("/v1/triggers", signal)), [
    ["Trigger", (t) => [h("strong", {}, t.name), h("div", { class: "sub" }, tag(t.integration ?? t.kind), h("code", {}, t.schedule ?? location.origin + t.hook))], "wide"],
    ["Latest delivery", (t) => later(async () => (await recent(t, 1)).map((d) => [badge(d.outcome), " ", when(d.time)])[0] ?? "None yet"), "extra"],
    ["", (t) => h("div", { class: "actions" },
      rowAction("Deliveries", t.name, async () => new Dialog().show(`Recent deliveries of ${t.name}`, deliveries(await recent(t, 50)), true)),
      may("admin") && [rowAction("Edit", t.name, () => edit(t)), deleteAction(t.name, url`/v1/triggers/${t.name}`, "Its deliveries are deleted too. Its runs stay.")]), "end"],
  ], { noun: "triggers", picture: "clock", about: "A trigger starts runs from issues, comments, failed CI, webhooks or a schedule.", verb: "Add a trigger", create: may("admin") && (() => edit()) });
}
