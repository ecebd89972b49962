import { get, may } from "../api.js";
import { poll } from "../live.js";
import { refresh, remember } from "../router.js";
import { barChart } from "../ui/chart.js";
import { h, redrawing } from "../ui/dom.js";
import { bytes, compact, dollars, duration, number, plural, words, worked } from "../ui/format.js";
import { card, chooser, empty, notice, pageHeader, table } from "../ui/widgets.js";
import { newRunLink } from "./runs.js";

const spans = [
  { name: "day", label: "Last 24 hours", periods: 24, hours: 1 },
  { name: "week", label: "Last 7 days", periods: 7, hours: 24 },
  { name: "month", label: "Last 30 days", periods: 30, hours: 24 },
  { name: "quarter", label: "Last 90 days", periods: 90, hours: 24 },
];
const verdicts = ["passed", "unverified", "needsReview", "unchanged", "failed", "error", "canceled"];
const stages = ["materialize", "baseline", "execute", "verify", "collect"];

/** How many runs had a verdict from their checks. @param {API.Period} p */
const judgedIn = (p) => ["passed", "needsReview", "unchanged", "failed"].reduce((n, status) => n + (p.statuses[status] ?? 0), 0);

/** @param {string} name @param {string} value @param {string} note */
const figure = (name, value, note) => h("div", { class: "card figure" }, h("span", {}, name), h("strong", {}, value), h("span", {}, note));

/** @param {API.Overview} o @param {API.Worker[] | null} workers */
function figures(o, workers) {
  /** @param {(period: API.Period) => number | undefined} of */
  const sum = (of) => o.periods.reduce((total, p) => total + (of(p) ?? 0), 0);
  const passed = sum((p) => p.statuses.passed), proven = sum((p) => p.proven), judged = sum(judgedIn), timed = sum((p) => p.stageRuns.total);
  return h("div", { class: "figures-row" },
    figure("In the queue", number(o.queued), `${number(o.active)} under way`),
    may("operator") && (workers ? figure("Workers", number(workers.length), `${plural(workers.reduce((n, w) => n + w.tasks, 0), "task")} in hand`) : figure("Workers", "–", "calling the roll")),
    figure("Pass rate", judged ? `${Math.round((100 * passed) / judged)}%` : "–", `${number(passed)} of ${plural(judged, "verdict")}`),
    figure("Proven rate", judged ? `${Math.round((100 * proven) / judged)}%` : "–", `${number(proven)} passed with proof`),
    figure("Mean run time", timed ? duration(sum((p) => worked(p.stageMs)) / timed) : "–", `over ${plural(timed, "run")}, without the queue`),
    figure("Cost", dollars(sum((p) => p.costUsd)), `${compact(sum((p) => p.tokens))} tokens${o.periods.some((p) => p.costEstimated) ? ", cost estimated" : ""}`));
}

/** @param {API.Period[]} periods @param {number} hours */
function charts(periods, hours) {
  if (!periods.some((p) => Object.keys(p.statuses).length)) {
    return h("div", { class: "card" }, empty("chart", "No run ended in this time", "Start one, and its verdict, time and cost will show here.", newRunLink()));
  }
  // A day starts up to an hour off midnight across a change of clocks, so its noon names it.
  const labels = periods.map((p) => (hours < 24
    ? new Date(p.start).toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit" })
    : new Date(Date.parse(p.start) + 12 * 3600_000).toLocaleDateString("en", { month: "short", day: "numeric" })));
  const seconds = (/** @type {API.Period} */ p, /** @type {string} */ stage) => (p.stageRuns[stage] ? (p.stageMs[stage] ?? 0) / p.stageRuns[stage] / 1000 : undefined);
  const passRate = (/** @type {API.Period} */ p) => (judgedIn(p) ? (100 * (p.statuses.passed ?? 0)) / judgedIn(p) : undefined);
  return h("div", { class: "halves" },
    card("Runs", barChart(labels, verdicts.map((v) => ({ name: words(v), colour: v, values: periods.map((p) => p.statuses[v]) })), number, 2)),
    card("Pass rate", barChart(labels, [{ name: "Passed, of the runs with a verdict", colour: "passed", values: periods.map(passRate) }], (n) => `${Math.round(n)}%`, 100)),
    card("Mean stage times", barChart(labels, stages.map((s) => ({ name: words(s), colour: s, values: periods.map((p) => seconds(p, s)) })), (s) => `${number(+s.toPrecision(3))} s`, 0.1)),
    card("Cost", barChart(labels, [{ name: periods.some((p) => p.costEstimated) ? "Reported or estimated" : "As the agents reported it", colour: "execute", values: periods.map((p) => p.costUsd || undefined) }], dollars, 0.02)));
}

/** @param {API.Worker[]} workers */
const workerTable = (workers) => card("Workers", workers.length ? table(workers, [
  ["Host", (w) => [h("strong", {}, w.host), h("div", { class: "sub" }, w.services.join(", "))], "wide"],
  ["Version", (w) => w.version, "extra"],
  ["Tasks", (w) => number(w.tasks), "end"],
  ["Cores in use", (w) => number(w.usedCpu) + (w.cpu ? ` of ${number(w.cpu)}` : ""), "end"],
  ["Memory in use", (w) => bytes(w.usedMemory) + (w.memory ? ` of ${bytes(w.memory)}` : ""), "end extra"],
]) : empty("alert", "No worker is connected", "Runs wait until one is. Start one with: drydock serve"));

/** @type {Page} */
export async function overview({ query, signal }) {
  const span = spans.find((s) => s.name === query.get("span")) ?? spans[2];
  const top = h("div", { class: "stack" }), middle = h("div"), bottom = h("div");
  const drawTop = redrawing(top, (/** @type {[API.Overview, API.Worker[] | null]} */ [o, workers]) => [o.counting && notice("busy", "Older runs are still being counted."), figures(o, workers)]);
  const drawMiddle = redrawing(middle, (/** @type {API.Period[]} */ periods) => charts(periods, span.hours)), drawBottom = redrawing(bottom, workerTable);
  const sums = () => get(`/v1/overview?periods=${span.periods}&hours=${span.hours}&offset=${Math.round(-new Date().getTimezoneOffset() / 60)}`, signal);
  /** @type {API.Overview} */
  let o = await sums();
  /** @type {API.Worker[] | null} */
  let workers = null;
  function draw() {
    drawTop([o, workers]);
    drawMiddle(o.periods);
    if (workers) drawBottom(workers);
  }
  // A roll call takes a moment, and the rest is worth showing even while the bus is down.
  async function callTheRoll() {
    if (may("operator")) workers = await get("/v1/workers", signal).catch(() => null);
    draw();
  }
  draw();
  callTheRoll();
  poll(5000, signal, async () => {
    o = await sums();
    await callTheRoll();
  });
  const choose = chooser("Time span", spans.map((s) => [s.name, s.label]), span.name, async (name) => {
    remember("span", name);
    await refresh();
    document.querySelector("select")?.focus();
  });
  return [pageHeader("Overview", { actions: [choose, newRunLink()] }), h("div", { class: "stack" }, top, middle, bottom)];
}
