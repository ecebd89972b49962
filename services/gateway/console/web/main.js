// Starts the console: signs in, and puts the navigation around the pages.
import { resume, session, signIn, signOut } from "./api.js";
import { BASE, start, stop } from "./router.js";
import { navigation, routes } from "./routes.js";
import { action } from "./ui/action.js";
import { fill, h } from "./ui/dom.js";
import { Form } from "./ui/form.js";
import { icon } from "./ui/icons.js";
import { notice } from "./ui/widgets.js";

const THEME = "drydock.theme";

const brand = () => [h("img", { src: BASE + "/assets/icon.svg", alt: "", width: 28, height: 28 }), "Drydock"];

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (localStorage.getItem(THEME) || system) === "dark" ? "light" : "dark";
  localStorage.setItem(THEME, (document.documentElement.dataset.theme = chosen === system ? "" : chosen));
}

/** @param {API.Token} token */
function showConsole(token) {
  const main = h("main", { tabindex: -1 });
  const links = navigation.map((entry) => h("a", { href: `${BASE}/${entry.path}` }, icon(entry.icon), h("span", {}, entry.label)));
  fill(document.body,
    h("header", { class: "sidebar" },
      h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the content"),
      h("a", { class: "brand", href: BASE + "/" }, brand()),
      h("nav", { "aria-label": "Main" }, links),
      h("div", { class: "account" },
        h("div", { class: "who", title: `Signed in with the token “${token.name}”` }, h("strong", {}, token.project), h("span", {}, token.scope)),
        h("button", { class: "icon-button", "aria-label": "Switch theme", title: "Switch theme", onclick: switchTheme }, icon("contrast")),
        action(icon("exit"), signOut, { class: "icon-button", "aria-label": "Sign out", title: "Sign out" }))),
    main,
    h("div", { id: "toasts", role: "status" }));
  start(main, routes, () => {
    const section = location.pathname.split("/")[2] ?? "";
    links.forEach((link, i) => (link.ariaCurrent = navigation[i].path === section ? "page" : null));
  });
}

/** @param {string} why */
function showSignIn(why) {
  stop();
  document.title = "Sign in · Drydock";
  const form = new Form({});
  fill(document.body, h("main", { class: "sign-in" },
    h("div", { class: "brand" }, brand()),
    h("div", { class: "card padded" },
      h("h1", {}, "Sign in"),
      why && notice("warn", why),
      form.render([form.text("token", "Token", { secret: true, placeholder: "dd_…", required: true })], "Sign in", async ({ token }) => {
        await signIn({ token });
        showConsole(/** @type {API.Token} */ (session.token));
      }),
      h("p", { class: "muted" }, "Or run ", h("code", {}, "drydock console"), " for a link that signs you in."))));
  document.querySelector("input")?.focus();
}

async function boot() {
  const link = new URLSearchParams(location.hash.slice(1)).get("link");
  let why = "";
  /** @param {Error} error */
  const note = (error) => (why = error.message);
  if (link) {
    history.replaceState(null, "", location.pathname);
    await signIn({ link }).catch(note);
  }
  if (!session.token) await resume().catch(note);
  if (session.token) showConsole(session.token);
  else showSignIn(why);
}

document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
session.onEnd = () => showSignIn("You are signed out.");
addEventListener("hashchange", () => location.hash.startsWith("#link=") && location.reload());
// Leaving a page stops its requests, which is no fault.
addEventListener("unhandledrejection", (event) => event.reason?.name === "AbortError" && event.preventDefault());
boot();
