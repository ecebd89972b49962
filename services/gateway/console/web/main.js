// Starts the console: signs in, and puts the navigation around the pages.
import { request, resume, session, signIn, signOut } from "./api.js";
import { pause } from "./live.js";
import { outage } from "./outage.js";
import { forgetDrafts, hasDrafts } from "./pages/run-review.js";
import { BASE, start, stop } from "./router.js";
import { navigation, routes } from "./routes.js";
import { askToSignIn, brand, showSignIn } from "./sign-in.js";
import { action } from "./ui/action.js";
import { fill, h } from "./ui/dom.js";
import { icon } from "./ui/icons.js";
import { notice } from "./ui/widgets.js";
import { mayDiscard, unsaved } from "./unsaved.js";

const THEME = "drydock.theme";

const who = h("div", { class: "who" }), banner = h("div", { class: "outage", role: "status" });
/** The project whose pages are on show. */
let project = "";
/** @type {import("./ui/dialog.js").Dialog | undefined} */
let cover;

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (localStorage.getItem(THEME) || system) === "dark" ? "light" : "dark";
  localStorage.setItem(THEME, (document.documentElement.dataset.theme = chosen === system ? "" : chosen));
}

async function leave() {
  if (!mayDiscard(document.body, "Sign out?") || (hasDrafts() && !confirm("Your review comments that are not sent will be deleted. Sign out?"))) return;
  await signOut();
  forgetDrafts();
  showSignInPage("You are signed out.");
}

function showConsole() {
  const main = h("main", { tabindex: -1 });
  const links = navigation.map((entry) => h("a", { href: `${BASE}/${entry.path}` }, icon(entry.icon), h("span", {}, entry.label)));
  fill(document.body,
    h("header", { class: "sidebar" },
      h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the content"),
      h("a", { class: "brand", href: BASE + "/" }, brand()),
      h("nav", { "aria-label": "Main" }, links),
      h("div", { class: "account" },
        who,
        h("button", { class: "icon-button", "aria-label": "Switch theme", title: "Switch theme", onclick: switchTheme }, icon("contrast")),
        action(icon("exit"), leave, { class: "icon-button", "aria-label": "Sign out", title: "Sign out" }))),
    banner,
    main,
    h("div", { id: "toasts", role: "status" }));
  start(main, routes, () => {
    const section = location.pathname.split("/")[2] ?? "";
    links.forEach((link, i) => (link.ariaCurrent = navigation[i].path === section ? "page" : null));
  });
}

/** @param {string} why */
function showSignInPage(why) {
  stop();
  project = "";
  showSignIn(why, signedIn);
}

/** @param {string} why */
function signedOut(why) {
  cover?.close();
  if (!unsaved()) return showSignInPage(why);
  cover = askToSignIn(`${why} What you have typed is kept: sign in to the project ${project} to go on.`, signedIn, () => mayDiscard() && showSignInPage(why));
}

/** What is typed for one project is never sent to another. @param {API.Token} token */
function signedIn(token) {
  const goesOn = unsaved() !== "";
  if (goesOn && token.project !== project) return signedOut(`You signed in to the project ${token.project}.`);
  cover?.close();
  [session.token, project] = [token, token.project];
  fill(who, h("strong", {}, token.project), h("span", {}, token.scope)).title = `Signed in with the token “${token.name}”`;
  if (!goesOn) showConsole();
}

/** Takes up the link in the address, or else the session that this browser has. */
async function enter(why = "") {
  const link = new URLSearchParams(location.hash.slice(1)).get("link");
  /** @param {Error} error */
  const note = (error) => void (why = error.message);
  session.token = null;
  if (link) history.replaceState(null, "", location.pathname + location.search);
  const token = (link && (await signIn({ link }).catch(note))) || (await resume().catch(note));
  if (token) signedIn(token);
  else signedOut(why);
}

let asking = false;

/** A page that asks for nothing would never find out that the server is back. */
async function showOutage() {
  const reason = outage.reason() || "Live updates are not getting through. If a proxy is in between, have it pass on WebSockets.";
  fill(banner, outage.since > 0 && notice("bad", `${reason} This page may be out of date since ${new Date(outage.since).toLocaleTimeString()}. Trying again.`));
  if (asking) return;
  for (asking = true; outage.since; await pause(1000)) await request("GET", "/healthz").catch(() => {}); // A failure is the outage's to tell.
  asking = false;
}

document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
session.onEnd = () => signedOut("You are signed out.");
session.onElsewhere = () => enter("You are signed out.");
outage.watch(showOutage);
addEventListener("hashchange", () => location.hash.startsWith("#link=") && enter());
// Leaving a page stops its requests, which is no fault.
addEventListener("unhandledrejection", (event) => event.reason?.name === "AbortError" && event.preventDefault());
enter();
