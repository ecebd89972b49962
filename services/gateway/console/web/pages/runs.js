import { get, may, url } from "../api.js";
import { poll } from "../live.js";
import { isProblem } from "../problem.js";
import { remember } from "../router.js";
import { follow } from "../stream.js";
import { debounced, fill, h, redrawing } from "../ui/dom.js";
import { cost, duration, number, when, words, worked } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { badge, chooser, empty, notice, pageHeader, table, tag } from "../ui/widgets.js";

const statuses = ["queued", "materializing", "executing", "verifying", "collecting", "passed", "unverified", "needsReview", "unchanged", "failed", "error", "canceled"];

export const newRunLink = () => may("submit") && h("a", { class: "button primary", href: "/console/runs/new" }, icon("plus"), "New run");

/** @param {API.Run} r */
export const labelTags = (r) => Object.entries(r.labels ?? {}).map(([name, value]) => h("a", { href: url`/console/runs?q=${/\s/.test(value) ? `${name}="${value}"` : `${name}=${value}`}` }, tag(`${name}=${value}`)));

/** @param {API.Run[]} all */
const runTable = (all) => table(all, [
  ["Status", (r) => badge(r.status)],
  ["Task", (r) => [h("a", { class: "title", href: url`/console/runs/${r.id}` }, r.title || r.id), h("div", { class: "sub" }, h("span", {}, r.source), labelTags(r).slice(0, 3))], "wide"],
  ["Agent", (r) => r.agent, "extra"],
  ["Files", (r) => (r.finishedAt ? number(r.changedFileCount) : ""), "end extra"],
  ["Time", (r) => (r.finishedAt ? duration(worked(r.timingsMs)) : ""), "end extra"],
  ["Cost", (r) => (r.usage?.costUsd === undefined ? "" : cost(r.usage.costUsd, r.usage.costEstimated)), "end extra"],
  ["Started", (r) => when(r.createdAt), "end extra"],
]);

/** The search box takes name=value for a label, the start of a run's id, and any other word or "phrase" for a title, an agent or a source. @param {string} text */
function terms(text) {
  return (text.match(/(?:[^\s"]|"[^"]*")+/g) ?? []).map((typed) => {
    const term = typed.replaceAll('"', "");
    return /^[^"=:?]+=/.test(typed) ? url`&label=${term}` : /^run_[0-9a-z]*$/.test(term) ? url`&prefix=${term}` : url`&text=${term}`;
  }).join("");
}

/** @type {Page} */
export async function runs({ query, signal }) {
  let status = query.get("status") ?? "", asked = new AbortController();
  const cursor = query.get("cursor") ?? "", list = h("div", { class: "stack" });
  const search = h("input", { type: "search", class: "grow", value: query.get("q"), placeholder: "Words, label=value or run_id", "aria-label": "Filter by task, source, agent, label or id", oninput: debounced(filter) });
  const address = (/** @type {string} */ cursor) => url`/console/runs?status=${status}&q=${search.value}&cursor=${cursor}`;
  const draw = redrawing(list, (/** @type {[API.RunPage, string, string]} */ [page, from, filtered]) => [
    h("div", { class: "card" }, page.runs.length ? runTable(page.runs)
      : filtered ? empty("play", "No run matches", "", h("a", { class: "button", href: "/console/runs" }, "Clear the filters"))
      : empty("play", "No runs yet", "A run gives an agent a task in a sandbox, then checks its work where the agent cannot reach.", newRunLink())),
    h("div", { class: "actions" }, from && h("a", { class: "button", href: address("") }, "Newest"), page.next && h("a", { class: "button", href: address(page.next) }, "Older")),
  ]);
  const refusal = h("div");
  let from = cursor;
  /** Shows the page that the filters select, and keeps it up to date until they change. */
  async function load() {
    asked.abort();
    const wanted = AbortSignal.any([signal, (asked = new AbortController()).signal]);
    const filters = (status && url`&status=${status}`) + terms(search.value), selection = url`?cursor=${from}` + filters;
    /** @type {API.RunPage} */
    let page;
    /** @param {API.RunPage} latest */
    const show = (latest) => draw([(page = latest), from, filters]);
    fill(refusal);
    try {
      show(await get("/v1/runs" + selection, wanted));
    } catch (error) {
      if (isProblem(error, 422)) return void fill(refusal, notice("bad", error.message));
      if (!isProblem(error, 0)) throw error; // The stream waits for the server.
    }
    follow("/v1/runs/live" + selection, wanted, (_, latest) => show(latest));
    poll(30_000, wanted, async () => page && show(page)); // "2 minutes ago" ages.
  }
  function filter() {
    if (signal.aborted) return;
    remember("q", search.value);
    remember("status", status);
    remember("cursor", (from = ""));
    load().catch((error) => error.name === "AbortError" || fill(refusal, notice("bad", error.message)));
  }
  await load();
  const byStatus = chooser("Status", [["", "Any status"], ...statuses.map((s) => /** @type {[string, string]} */ ([s, words(s)]))], status, (value) => ((status = value), filter()));
  return [pageHeader("Runs", { actions: newRunLink() }), h("div", { class: "toolbar" }, search, byStatus), refusal, list];
}
