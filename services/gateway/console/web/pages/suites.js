import { get, url } from "../api.js";
import { poll } from "../live.js";
import { h, redrawing } from "../ui/dom.js";
import { compact, cost, dollars, duration, number, plural, when, words } from "../ui/format.js";
import { percent, ratePlot } from "../ui/scatter.js";
import { badge, card, empty, notice, pageHeader, stateIcon, table, toneOf } from "../ui/widgets.js";

// The matrix shows about this many executions at once.
const PAGE = 1000;
const ended = ["passed", "unverified", "needsReview", "unchanged", "failed", "error", "canceled"];

/** @param {API.Suite} s */
const size = (s) => s.cases.length * s.runners.length * s.repeat;

/** @param {API.Suite} s */
const shape = (s) => [plural(s.cases.length, "case"), plural(s.runners.length, "runner"), plural(s.repeat, "repeat")].join(" × ");

/** An error is no verdict on a runner, so it counts on neither side. @param {API.Suite} s */
function passed(s) {
  const { passed = 0, judged = 0 } = s;
  if (!judged) return number(passed);
  return [`${number(passed)} of ${number(judged)}`, judged < size(s) && h("div", { class: "muted" }, `${number(size(s) - judged)} without a verdict`)];
}

/** @type {Page} */
export async function suites({ signal }) {
  const list = h("div", { class: "card" });
  const draw = redrawing(list, (/** @type {API.Suite[]} */ all) => (all.length ? table(all, [
    ["Suite", (s) => [h("a", { class: "title", href: url`/console/suites/${s.id}` }, s.name || s.id), h("div", { class: "sub" }, shape(s))], "wide"],
    ["Passed", (s) => (s.finishedAt ? passed(s) : badge(s.interrupted ? "interrupted" : "working")), "end"],
    ["Started", (s) => when(s.createdAt), "end extra"],
  ]) : empty("grid", "No suites yet", ["A suite tries cases with several agents, to show which is best and at what cost. With DRYDOCK_URL and DRYDOCK_TOKEN set, start one with ", h("code", {}, "drydock suite run suite.yaml")])));
  const load = async () => draw(await get("/v1/suites", signal));
  await load();
  poll(3000, signal, load);
  return [pageHeader("Suites"), list];
}

/** @param {API.Standing[]} standings @param {number} repeat */
const standingTable = (standings, repeat) => card("Runners", table(standings, [
  ["Runner", (s) => h("strong", {}, s.runner), "wide name"],
  ["Passed", (s) => `${number(s.passed)} of ${number(s.judged)}`, "end"],
  ["Rate", (s) => (s.cases ? percent(s.passRate) : "–"), "end"],
  ["Proven", (s) => (s.cases ? percent(s.provenRate) : "–"), "end"],
  ["95% interval", (s) => (s.cases ? `${percent(s.low)} to ${percent(s.high)}` : "–"), "end extra"],
  [`pass@${repeat}`, (s) => (s.passAtK.length === repeat ? percent(s.passAtK[repeat - 1]) : "–"), "end extra"],
  ["Errors", (s) => number(s.errors), "end extra"],
  ["Mean tokens", (s) => (s.meanTokens === undefined ? "–" : compact(s.meanTokens)), "end extra"],
  ["Mean cost", (s) => (s.meanCostUsd === undefined ? "–" : cost(s.meanCostUsd, s.costEstimated)), "end extra"],
  ["Mean time", (s) => (s.meanMs ? duration(s.meanMs) : "–"), "end extra"],
]));

/** @param {API.Standing[]} standings */
function plots(standings) {
  /** @param {(s: API.Standing) => number | undefined} figure @param {(value: number) => string} format @param {string} missing */
  function plot(figure, format, missing) {
    const points = standings.flatMap((s) => (s.cases && figure(s) !== undefined ? [{ name: s.runner, x: figure(s) ?? 0, rate: s.passRate, low: s.low, high: s.high }] : []));
    return points.length ? ratePlot(points, format) : empty("chart", missing, "");
  }
  return h("div", { class: "halves" },
    card("Pass rate against mean cost", plot((s) => s.meanCostUsd, dollars, "No cost is known")),
    card("Pass rate against mean time", plot((s) => s.meanMs, duration, "No verdict yet")));
}

/** Nothing is queued in a suite that nothing carries on. @param {API.Suite} s @param {API.Execution} e */
const stateOf = (s, e) => (e.runId || !(s.finishedAt || s.interrupted) ? e.status : s.finishedAt ? "deleted" : "notStarted");

/** @param {API.Suite} s @param {API.Execution} e */
function mark(s, e) {
  const state = stateOf(s, e), style = `mark ${toneOf(state)}`;
  const label = `${e.case} by ${e.runner}, repeat ${e.repeat}: ${words(state)}${e.runDeleted ? "; its run has been deleted" : ""}`;
  return e.runId && !e.runDeleted
    ? h("a", { class: style, href: url`/console/runs/${e.runId}`, "aria-label": label, title: `${label}\n${e.message}`.trim() }, stateIcon(state))
    : h("span", { class: style, role: "img", "aria-label": label, title: label }, stateIcon(state));
}

/** @param {API.SuiteResults} r @param {number} from */
function matrix(r, from) {
  const count = Math.ceil(PAGE / (r.runners.length * r.repeat)), rows = [...r.cases.keys()].slice(from, from + count);
  const link = (/** @type {string} */ text, /** @type {number} */ to) => h("a", { class: "button", href: url`/console/suites/${r.id}?from=${to}` }, text);
  const cell = (/** @type {number} */ row, /** @type {number} */ column) => {
    const start = (row * r.runners.length + column) * r.repeat;
    return h("div", { class: "marks" }, r.executions.slice(start, start + r.repeat).map((e) => mark(r, e)));
  };
  return [
    card("Matrix", table(rows, [["Case", (row) => h("strong", {}, r.cases[row])], ...r.runners.map((runner, column) => /** @type {[string, (row: number) => Child, string]} */ ([runner, (row) => cell(row, column), "name"]))]),
      h("span", { class: "sub" }, `${number(r.executions.filter((e) => r.finishedAt || ended.includes(e.status)).length)} of ${number(size(r))} done`)),
    h("div", { class: "actions" }, from > 0 && link("Earlier cases", Math.max(from - count, 0)), from + count < r.cases.length && link("Later cases", from + count)),
  ];
}

/** @type {Page} */
export async function suite({ params: [id], query, signal }) {
  const content = h("div", { class: "stack" }), from = Math.max(Math.floor(Number(query.get("from"))) || 0, 0);
  const draw = redrawing(content, (/** @type {API.SuiteResults} */ r) => [
    r.interrupted && notice("warn", "This suite was interrupted, and starts no more executions. Run its command again to go on."),
    r.finishedAt && r.executions.some((e) => !e.runId) && notice("warn", "Some of its runs were deleted, and their results with them. The figures are of the rest."),
    standingTable(r.standings, r.repeat), plots(r.standings), matrix(r, from),
  ]);
  const load = () => get(url`/v1/suites/${id}`, signal);
  /** @type {API.SuiteResults} */
  let results = await load();
  draw(results);
  poll(1500 + size(results), signal, async () => results.finishedAt || draw((results = await load())));
  return [pageHeader(results.name || results.id, { back: ["/suites", "Suites"], about: [shape(results), " · started ", when(results.createdAt)] }), content];
}
