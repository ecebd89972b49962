// Shows the page that the address names.
import { may, session } from "./api.js";
import { outage } from "./outage.js";
import { isProblem, Problem } from "./problem.js";
import { fill, h } from "./ui/dom.js";
import { empty, pageHeader } from "./ui/widgets.js";
import { mayDiscard, unsaved, unsavedElsewhere } from "./unsaved.js";

export const BASE = "/console";

/** @type {{main: HTMLElement, routes: Route[], shown: () => void} | undefined} */
let app;
let visit = new AbortController();

/** @param {HTMLElement} main @param {Route[]} routes @param {() => void} shown */
export function start(main, routes, shown) {
  app = { main, routes, shown };
  return show();
}

export function stop() {
  visit.abort();
  app = undefined;
}

const mayLeave = () => mayDiscard(document.body, "Leave this page?");

/** Goes to another page, unless the user would rather keep what is typed on this one. @param {string} path Below the console's own. */
export async function go(path, replace = false) {
  if (!unsavedElsewhere() || confirm(`${unsavedElsewhere()} Leave this page?`)) await visitPath(path, replace);
}

/** @param {string} path @param {boolean} replace */
function visitPath(path, replace) {
  history[replace ? "replaceState" : "pushState"](null, "", BASE + path);
  return show();
}

/** Shows the page again, from fresh data. After a slow save the user may be typing on another, which is left alone. */
export async function refresh() {
  if (!unsaved(app?.main)) await show(true);
}

/** Keeps a page's state in its address, so that it can be shared. @param {string} name @param {string} value */
export function remember(name, value) {
  const address = new URL(location.href);
  if (value) address.searchParams.set(name, value);
  else address.searchParams.delete(name);
  history.replaceState(null, "", address);
  current = address.href;
}

let current = location.href;

/** @param {Error} error */
function failure(error) {
  const title = error instanceof Problem && { 403: "Not allowed", 404: "Not found" }[error.status];
  return [
    pageHeader(title || "This page could not be shown"),
    empty("alert", error.message, "", title ? h("a", { class: "button", href: BASE + "/" }, "Go to the overview") : h("button", { onclick: refresh }, "Try again")),
  ];
}

/** A page that is being left stays on show until the next has come, and takes no more typing. @param {HTMLElement} main */
function freeze(main) {
  for (const part of [main, ...document.querySelectorAll("dialog")]) part.inert = true;
}

/** @param {HTMLElement} main */
function thaw(main) {
  for (const dialog of document.querySelectorAll("dialog")) {
    if (dialog.inert) dialog.close();
    dialog.inert = false;
  }
  main.inert = false;
}

async function show(inPlace = false) {
  if (!app) return;
  const { main, routes, shown } = app, path = location.pathname.slice(BASE.length).replace(/\/$/, "");
  if (!inPlace) freeze(main);
  if (!session.token) return session.onEnd();
  visit.abort();
  current = location.href;
  const { signal } = (visit = new AbortController());
  main.ariaBusy = "true";
  let content;
  try {
    const [pattern, page, needs = "read"] = routes.find(([pattern]) => pattern.test(path)) ?? [];
    if (!pattern || !page) throw new Problem(404, "There is no such page.");
    if (!may(needs)) throw new Problem(403, `This needs a token with the scope ${needs}.`);
    const params = (pattern.exec(path) ?? []).slice(1).map((part) => decodeURIComponent(part ?? ""));
    content = await page({ params, query: new URLSearchParams(location.search), signal });
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof Problem)) reportError(error);
    if (isProblem(error, 0)) outage.over().then(() => void (signal.aborted || refresh()));
    content = failure(/** @type {Error} */ (error));
  }
  if (signal.aborted) return;
  thaw(main);
  fill(main, content);
  main.ariaBusy = "false";
  document.title = `${main.querySelector("h1")?.textContent} · Drydock`;
  if (!inPlace) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  shown();
}

addEventListener("popstate", () => {
  if (location.href.split("#")[0] === current.split("#")[0]) return;
  if (mayLeave()) show();
  else history.pushState(null, "", current);
});
addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || !app || event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  if (link.origin !== location.origin || !link.pathname.startsWith(BASE + "/")) return;
  event.preventDefault();
  if (mayLeave()) visitPath(link.pathname.slice(BASE.length) + link.search, false);
});
