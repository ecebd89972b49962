// The form of a trigger. It holds all that was typed, whatever is chosen, and saves what applies.
import { send, url } from "../api.js";
import { refresh } from "../router.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { columns, folded } from "../ui/form.js";
import { agentFields, checkFields, choices, defaultAgent, limitFields, pullRequestFields, sourceFields } from "./fields.js";
import { showWebhook } from "./settings-webhook.js";

/** @type {[string, string][]} */
const presets = [
  ["issue-labeled", "An issue gets the label drydock"], ["command", "A comment starts with /drydock"], ["review", "A review of Drydock's pull request"],
  ["failed-ci", "CI fails"], ["mend-ci", "CI fails on Drydock's pull request"], ["", "My own events and filter"],
];

/** Which parts of the form a trigger has. @param {any} t */
function partsOf(t) {
  const onForge = !["cron", "standard"].includes(t.kind);
  return {
    onForge,
    followUp: onForge && (t.followUp || ["review", "mend-ci"].includes(t.preset)),
    mends: onForge && (t.preset ? t.preset === "mend-ci" : !t.events || t.events.includes("ci.failed")),
    choosesPull: !(onForge && t.preset),
  };
}

/** A new trigger, without what was typed in fields that are now hidden. @param {any} typed */
function applicable(typed) {
  const { onForge, followUp, mends, choosesPull } = partsOf(typed);
  const { name, kind, schedule, timeZone, filter, mend, order: { workspaceSource, pullRequest, ...rest }, ...forgeFields } = typed;
  const order = followUp ? { taskPrompt: rest.taskPrompt } : { ...rest, ...(!onForge && { workspaceSource }), ...(choosesPull && { pullRequest }) };
  if (kind === "cron") return { name, kind, schedule, timeZone, order };
  return { name, kind, filter, order, ...(onForge && forgeFields), ...(mends && { mend }) };
}

/** @param {import("../ui/form.js").Form} form @param {import("./fields.js").Choices} stored @param {boolean} isNew */
function fields(form, stored, isNew) {
  form.meaningful.push("order", "order.pullRequest");
  return form.dynamic((redraw) => {
    const t = form.value, { onForge, followUp, mends, choosesPull } = partsOf(t), hasPreset = onForge && !!t.preset;
    return [
      columns(form.text("name", "Name", { code: true, readonly: !isNew }),
        isNew && form.select("kind", "Set off by", [["", "A git provider"], ["cron", "A schedule"], ["standard", "A signed webhook"]], { changed: redraw })),
      onForge && columns(
        form.select("integration", "Integration", stored.integrations.map((i) => i.name), { hint: !stored.integrations.length && "Connect a git provider first." }),
        isNew && form.select("preset", "When", presets, { changed: redraw })),
      t.kind === "cron" && columns(form.text("schedule", "Schedule", { code: true, placeholder: "0 3 * * 1-5", hint: "Five cron fields, or a word like @daily." }), form.text("timeZone", "Time zone", { placeholder: "UTC" })),
      form.text("order.taskPrompt", "Task", { rows: 3, placeholder: hasPreset ? "The preset's" : "", hint: t.kind !== "cron" && "It can hold placeholders, like ${{ event.title }}." }),
      mends && form.text("mend", "Times to mend", { as: "number", placeholder: hasPreset ? "2" : "0", hint: "How often the agent may mend failed CI on one of Drydock's pull requests." }),
      !onForge && sourceFields(form, "order.workspaceSource", stored),
      followUp
        ? h("p", { class: "muted" }, "It uses the agent, the checks and the limits of the run that opened the pull request.")
        : [agentFields(form, "order.agent"), checkFields(form, "order.checks", "With none, Drydock finds the project's tests."), choosesPull && pullRequestFields(form, "order.pullRequest")],
      h("div", {},
        t.kind !== "cron" && folded("Events and filter",
          onForge && form.text("events", "Events", { as: "lines", rows: 2, code: true, hint: "One on each line." }),
          form.text("filter", "Filter", { code: true, rows: 2, hint: "A CEL condition on event and payload." }),
          onForge && [form.check("anyone", "Let people without write access set it off"), form.check("quiet", "Do not comment with the outcome")]),
        !followUp && folded("Limits", limitFields(form, "order.limits"))),
    ];
  });
}

/** @param {import("../stored.js").Edit} [old] */
export async function editTrigger(old) {
  const stored = await choices(), integration = stored.integrations[0]?.name;
  const blank = { kind: integration ? undefined : "cron", integration, preset: presets[0][0], order: { agent: defaultAgent(), workspaceSource: { type: "git" } } };
  ask(old ? `Edit ${old.value.name}` : "Add a trigger", old?.value ?? blank, (form) => fields(form, stored, !old), "Save trigger", async (t) => {
    /** @type {API.Trigger} */
    const saved = await (old ? old.save("PUT", url`/v1/triggers/${t.name}?edited=true`, t) : send("POST", "/v1/triggers", applicable(t)));
    await refresh();
    if (saved.secret) await showWebhook(saved, saved.secret);
  }, { wide: true });
}
