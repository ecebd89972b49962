// Shows the page that the address names.
import { Problem } from "./api.js";
import { fill, h } from "./ui/dom.js";
import { empty, pageHeader } from "./ui/widgets.js";

export const BASE = "/console";

/** @type {{main: HTMLElement, routes: [RegExp, Page][], shown: () => void} | undefined} */
let app;
let visit = new AbortController();
/** @type {() => string} */
let atStake = () => "";

/** @param {HTMLElement} main @param {[RegExp, Page][]} routes @param {() => void} shown */
export function start(main, routes, shown) {
  app = { main, routes, shown };
  return show();
}

export function stop() {
  visit.abort();
  app = undefined;
  atStake = () => "";
}

/** @param {string} path Below the console's own. */
export function go(path, replace = false) {
  history[replace ? "replaceState" : "pushState"](null, "", BASE + path);
  return show();
}

/** Shows the page again, from fresh data. */
export const refresh = () => show(true);

/** Asks before the user leaves this page, whenever what() names something that would be lost. @param {() => string} what */
export function protect(what) {
  const earlier = atStake;
  atStake = () => earlier() || what();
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

async function show(inPlace = false) {
  if (!app) return;
  const { main, routes, shown } = app, path = location.pathname.slice(BASE.length).replace(/\/$/, "");
  visit.abort();
  atStake = () => "";
  current = location.href;
  const { signal } = (visit = new AbortController());
  main.ariaBusy = "true";
  let content;
  try {
    const [pattern, page] = routes.find(([pattern]) => pattern.test(path)) ?? [];
    if (!pattern || !page) throw new Problem(404, "There is no such page.");
    const params = (pattern.exec(path) ?? []).slice(1).map((part) => decodeURIComponent(part ?? ""));
    content = await page({ params, query: new URLSearchParams(location.search), signal });
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof Problem)) reportError(error);
    const missing = error instanceof Problem && error.status === 404;
    content = [
      pageHeader(missing ? "Not found" : "This page could not be shown"),
      empty("alert", /** @type {Error} */ (error).message, "", missing ? h("a", { class: "button", href: BASE + "/" }, "Go to the overview") : h("button", { onclick: refresh }, "Try again")),
    ];
  }
  if (signal.aborted) return;
  if (!inPlace) for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  fill(main, content);
  main.ariaBusy = "false";
  document.title = `${main.querySelector("h1")?.textContent} · Drydock`;
  if (!inPlace) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  shown();
}

const mayLeave = () => !atStake() || confirm(`${atStake()} Leave this page?`);

addEventListener("beforeunload", (event) => atStake() && event.preventDefault());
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
  if (mayLeave()) go(link.pathname.slice(BASE.length) + link.search);
});
