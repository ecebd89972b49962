// The form for a new work order, beside the YAML that it sends.
import { get, send, sendOnce, url } from "../api.js";
import { Problem } from "../problem.js";
import { go } from "../router.js";
import { action } from "../ui/action.js";
import { fill, h } from "../ui/dom.js";
import { columns, folded, Form } from "../ui/form.js";
import { codeBlock } from "../ui/highlight.js";
import { card, pageHeader } from "../ui/widgets.js";
import { yaml } from "../ui/yaml.js";
import { agentFields, checkFields, choices, commandList, defaultAgent, environmentFields, limitFields, pullRequestFields, sourceFields, templateOptions } from "./fields.js";

/** @param {Form} form @param {import("./fields.js").Choices} stored */
const fields = (form, stored) => [
  form.text("taskPrompt", "Task", { rows: 5, placeholder: "What should the agent do?" }),
  sourceFields(form, "workspaceSource", stored),
  agentFields(form, "agent"),
  checkFields(form, "checks", "What must pass, in a sandbox that the agent never touched. With none, Drydock finds the project's tests."),
  pullRequestFields(form, "pullRequest"),
  h("div", {},
    folded("Environment",
      columns(
        form.select("template", "Template", [["", "None"], ...templateOptions(stored)], { changed: () => form.set("templateMerged", undefined) }),
        form.select("sandbox.provider", "Provider", [["", "The default"], ...stored.providers.map((p) => p.id)])),
      form.text("sandbox.image", "Image", { code: true, placeholder: "The provider's default", hint: "For a provider that runs containers." }),
      environmentFields(form, "overrides.", stored),
      commandList(form, "setup", "Setup", "setup command", "Installs dependencies. With none, Drydock works it out.")),
    folded("Secrets and network",
      form.list("secrets", "Secrets", "secret", () => ({}), (at) => columns(
        form.select(at + ".name", "Secret", stored.secrets), form.text(at + ".env", "Variable", { placeholder: "Its name", code: true }),
        form.text(at + ".host", "Only for the host", { placeholder: "api.example.com" })), "With a host, the value stays outside the sandbox."),
      form.text("network.allow", "More hosts to allow", { as: "lines", rows: 2, code: true, hint: "One on each line: a name or *.suffix." })),
    folded("Limits and tries",
      limitFields(form, "limits"),
      columns(
        form.text("maxIterations", "Iterations", { as: "number", placeholder: "3" }), form.text("attempts", "Agents side by side", { as: "number", placeholder: "1" }),
        form.text("priority", "Priority", { as: "number", placeholder: "0" }))),
    folded("Results",
      form.select("keep", "Keep the workspace", [["", "If the run fails"], ["always", "Always"], ["never", "Never"]]),
      form.text("artifacts", "Files to keep", { as: "lines", rows: 2, code: true, hint: "One glob on each line." }),
      form.text("protect", "Files that the agent may not change", { as: "lines", rows: 2, code: true, hint: "One glob on each line." }),
      form.select("proof", "Proof", [["", "The default: quick"], ["quick", "Quick: the change's tests run without it"], ["thorough", "Thorough: each hunk and line too"], ["off", "Off"]]),
      form.check("requireProof", "Send a change that no test needs back to the agent"),
      form.check("allowTestChanges", "Accept a change that passes only with its own edits to tests"),
      form.pairs("labels", "Labels", "label"))),
];

/** Whether an order in YAML or JSON has that field, and does not only speak of it, as in its task. @param {string} text */
const hasOwnKey = (text) => (text.trimStart().startsWith("{") ? /[{,]\s*"?idempotencyKey"?\s*:/ : /^"?idempotencyKey"?\s*:/m).test(text);

/** @param {string} text @param {(text: string) => Promise<unknown>} submit @param {() => void} back */
function yamlEditor(text, submit, back) {
  const form = new Form({ yaml: text });
  return h("div", { class: "card padded" }, form.render(
    form.text("yaml", "order.yaml", { rows: 24, code: true, hint: "Cancel goes back to the form, without what you changed here." }), "Start the run",
    (value) => submit(value.yaml ?? "").catch((error) => {
      throw error instanceof Problem ? new Problem(error.status, error.message, [{ field: "yaml", message: error.message }]) : error;
    }), { cancel: back }));
}

/** @type {Page} */
export async function newOrder({ query, signal }) {
  const from = query.get("from");
  const [stored, earlier] = await Promise.all([choices(signal), from && get(url`/v1/runs/${from}/order`, signal)]);
  const order = earlier || { workspaceSource: { type: "git" }, agent: defaultAgent() };
  delete order.idempotencyKey;
  delete order.sandbox?.resolved;
  if (order.keep === "onFailure") delete order.keep;
  const form = new Form(order, ["pullRequest"]), preview = h("div"), asYAML = h("div");
  const text = () => yaml({ taskPrompt: "", ...order });
  form.onChange = () => void fill(preview, codeBlock("order.yaml", text()));
  form.onChange();
  /** @param {string} written */
  async function submit(written) {
    const run = await (hasOwnKey(written) ? send("POST", "/v1/work-orders", written) : sendOnce("/v1/work-orders", written));
    form.settle();
    await go(url`/runs/${run.id}`);
  }
  /** The form stays in the page, with what is typed in it. @param {boolean} on */
  function editAsYAML(on) {
    halves.hidden = on;
    fill(asYAML, on && yamlEditor(text(), submit, () => editAsYAML(false))).querySelector("textarea")?.focus();
  }
  const edit = action("Edit as YAML", () => editAsYAML(true), { class: "small" });
  const halves = h("div", { class: "with-preview" },
    h("div", { class: "card padded" }, form.render(fields(form, stored), "Start the run", () => submit(text()))),
    card("order.yaml", preview, edit));
  return [pageHeader("New run", { back: ["/runs", "Runs"] }), halves, asYAML];
}
