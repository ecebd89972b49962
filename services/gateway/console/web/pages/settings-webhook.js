// A trigger's webhook: what to give the sender, and making it on the forge.
import { get, may, send, url } from "../api.js";
import { refresh } from "../router.js";
import { action, copyable } from "../ui/action.js";
import { confirmThen, Dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { Form } from "../ui/form.js";
import { notice } from "../ui/widgets.js";
import { labelled } from "./settings-section.js";

/** @param {API.Webhook} w @param {(made: API.Webhook) => void} done @param {string} path */
function makingForm(w, path, done) {
  const form = new Form({ server: w.server ?? location.origin });
  return form.render([
    form.text("server", "This server's address", { hint: "As the git provider reaches it." }),
    form.text("repositories", "Repositories", { as: "lines", rows: 2, code: true, placeholder: "All that the integration covers", hint: "Its credential must be allowed to manage their webhooks." }),
  ], w.repositories?.length ? "Update the webhook" : "Create the webhook", (asked) => send("POST", path, asked).then(done).then(refresh));
}

/** @param {API.Trigger} t @param {string} [secret] One that has just been made. */
export async function showWebhook(t, secret) {
  const path = url`/v1/triggers/${t.name}/webhook`, dialog = new Dialog();
  const replaceSecret = () => confirmThen(`Replace the secret of ${t.name}?`,
    "The old one stops working at once. The webhooks that Drydock made get the new one, and you put it in any others.", "Replace",
    () => send("POST", url`/v1/triggers/${t.name}/secret`).then(draw).then(refresh));
  /** It outlasts a new secret, with what is typed in it. @type {HTMLElement | undefined} */
  let making;
  /** @param {API.Webhook} w */
  function made(w) {
    making = undefined;
    draw(w);
  }
  /** @param {API.Webhook} w */
  function draw(w) {
    secret = w.secret ?? secret;
    if (w.boxes && may("admin")) making ??= makingForm(w, path, made);
    dialog.show(`The webhook of ${t.name}`, [
      labelled("URL", copyable((w.server ?? location.origin) + w.hook)),
      !!secret && [labelled("Secret", copyable(secret)), notice("warn", "Copy it now, if you add the webhook by hand. It is not shown again.")],
      !!w.boxes && labelled("Events to tick", h("div", {}, w.boxes.join(", "), h("div", { class: "hint" }, "Choose the content type application/json."))),
      w.repositories?.map((r) => (r.problem ? notice("bad", `${r.path}: ${r.problem}`) : notice("good", `Made in ${r.path}`))),
      making,
      h("div", { class: "form-actions" }, may("admin") && action("Replace the secret", replaceSecret), h("button", { onclick: () => dialog.dismiss() }, "Done")),
    ], true);
  }
  // A new secret is shown whatever else fails, since it cannot be read again.
  draw(await get(path).catch((error) => (secret ? { hook: t.hook } : Promise.reject(error))));
}
