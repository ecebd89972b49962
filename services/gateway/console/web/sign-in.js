// Signing in, and signing in again without losing what is typed.
import { signIn } from "./api.js";
import { BASE } from "./router.js";
import { Dialog } from "./ui/dialog.js";
import { fill, h } from "./ui/dom.js";
import { Form } from "./ui/form.js";
import { notice } from "./ui/widgets.js";

export const brand = () => [h("img", { src: BASE + "/assets/icon.svg", alt: "", width: 28, height: 28 }), "Drydock"];

/** @param {string} why @param {(token: API.Token) => void} signedIn */
function content(why, signedIn) {
  const form = new Form({});
  form.atStake = "";
  return [
    why && notice("warn", why),
    form.render([form.text("token", "Token", { secret: true, placeholder: "dd_…", required: true })], "Sign in", async ({ token }) => signedIn(await signIn({ token }))),
    h("p", { class: "muted" }, "Or run ", h("code", {}, "drydock console"), " for a link that signs you in."),
  ];
}

/** @param {string} why @param {(token: API.Token) => void} signedIn */
export function showSignIn(why, signedIn) {
  document.title = "Sign in · Drydock";
  fill(document.body, h("main", { class: "sign-in" },
    h("div", { class: "brand" }, brand()),
    h("div", { class: "card padded" }, h("h1", {}, "Sign in"), content(why, signedIn))));
  document.querySelector("input")?.focus();
}

/** Covers the page, which stays as it is underneath. @param {string} why @param {(token: API.Token) => void} signedIn @param {() => void} dismissed */
export function askToSignIn(why, signedIn, dismissed) {
  const dialog = new Dialog();
  dialog.dismiss = dismissed;
  dialog.element.classList.add("covering");
  return dialog.show("Sign in", content(why, signedIn));
}
