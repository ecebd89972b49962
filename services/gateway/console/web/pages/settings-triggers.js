import { get, may, url } from "../api.js";
import { Edit } from "../stored.js";
import { Dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { when } from "../ui/format.js";
import { badge, empty, later, notice, table, tag } from "../ui/widgets.js";
import { deleteAction, rowAction, section } from "./settings-section.js";
import { editTrigger } from "./settings-trigger-form.js";
import { showWebhook } from "./settings-webhook.js";

/** What came of a delivery, which is its run's status if it started one. @param {API.Delivery} d */
const outcome = (d) => badge(d.runStatus ?? d.outcome);

/** @param {API.Trigger} t @param {API.Delivery} d */
function describe(t, d) {
  if (t.kind === "cron") return "Schedule";
  return [d.event || "Webhook", d.repository && d.repository + (d.number ? `#${d.number}` : ""), d.sender && `by ${d.sender}`].filter(Boolean).join(" ");
}

/** @param {API.Trigger} t @param {API.Delivery[]} all */
const deliveries = (t, all) => (all.length ? table(all, [
  ["Outcome", outcome],
  ["Event", (d) => [describe(t, d), h("div", { class: "sub" }, d.reason, d.run && h("a", { href: url`/console/runs/${d.run}` }, d.run))], "wide"],
  ["Time", (d) => when(d.time), "end"],
]) : empty("clock", "Nothing has been delivered yet", "Check that the webhook has this trigger's URL and events."));

/** The last thing that happened, and a schedule's next time. Anyone can be refused, so that hides nothing. @param {API.Delivery[]} newestFirst */
function latest(newestFirst) {
  const past = newestFirst.filter((d) => d.outcome !== "scheduled"), last = past.find((d) => d.outcome !== "refused");
  const shown = [past[0] !== last && past[0], last, newestFirst.find((d) => d.outcome === "scheduled")].filter((d) => !!d);
  return shown.length ? h("div", { class: "stack" }, shown.map((d) => h("div", { title: d.reason }, outcome(d), " ", when(d.time)))) : "None yet";
}

/** @param {API.Trigger} t @param {AbortSignal} signal */
const webhookProblems = (t, signal) => later(async () => {
  /** @type {API.Webhook} */
  const { repositories } = await get(url`/v1/triggers/${t.name}/webhook`, signal);
  return !!repositories?.some((r) => r.problem) && notice("warn", "Its webhook is out of date.");
});

/** @type {Page} */
export async function triggers({ signal }) {
  const recent = (/** @type {API.Trigger} */ t, /** @type {number} */ limit) => /** @type {Promise<API.Delivery[]>} */ (get(url`/v1/triggers/${t.name}/deliveries?limit=${limit}`, signal));
  return section(/** @type {API.Trigger[]} */ (await get("/v1/triggers", signal)), [
    ["Trigger", (t) => [
      h("strong", {}, t.name), h("div", { class: "sub" }, tag(t.integration ?? t.kind), h("code", {}, t.schedule ?? location.origin + t.hook)),
      !!t.hook && !!t.integration && webhookProblems(t, signal),
    ], "wide"],
    ["Latest delivery", (t) => later(async () => latest(await recent(t, 4))), "extra"],
    ["", (t) => h("div", { class: "actions" },
      rowAction("Deliveries", t.name, async () => new Dialog().show(`Recent deliveries of ${t.name}`, deliveries(t, await recent(t, 50)), true)),
      !!t.hook && rowAction("Webhook", t.name, () => showWebhook(t)),
      may("admin") && [
        rowAction("Edit", t.name, () => Edit.begin(url`/v1/triggers/${t.name}`).then(editTrigger)),
        deleteAction(t.name, url`/v1/triggers/${t.name}`, "Its deliveries are deleted too. Its runs stay, and so does its webhook on the git provider."),
      ]), "end"],
  ], { noun: "triggers", picture: "clock", about: "A trigger starts runs from issues, comments, failed CI, webhooks or a schedule.", verb: "Add a trigger", create: may("admin") && (() => editTrigger()) });
}
