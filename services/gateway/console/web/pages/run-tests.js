// A run's checks, and each of their tests against the untouched source.
import { get } from "../api.js";
import { action } from "../ui/action.js";
import { debounced, fill, h } from "../ui/dom.js";
import { bytes, duration, number, plain, words } from "../ui/format.js";
import { badge, card, chooser, empty, table, tag, toneOf } from "../ui/widgets.js";

/** The most alarming first. @type {API.TestGroup[]} */
const groups = ["broken", "removed", "newlySkipped", "notRun", "alreadyFailing", "knownFailures", "flaky", "fixed", "added"];
/** A test that failed and now passes is fixed only if the run says so: one that passes only as it was edited is not. */
const changes = [...groups.slice(0, -2), "passesAsEdited", "nowPasses", ...groups.slice(-2)];
const rowsAtOnce = 100;
const readAtOnce = 1 << 20;

/** @typedef {{name: string, check: string, change: string, status?: string, baseline?: string, output?: string}} Row */

/** @param {API.Check} check */
export function testCounts({ tests, exitCode, durationMs }) {
  const counts = tests && /** @type {const} */ (["passed", "failed", "skipped"]).map((status) => tests[status] && `${number(tests[status])} ${status}`);
  return [
    h("span", { class: "muted" }, [...(counts ?? []), exitCode && `exit ${exitCode}`, duration(durationMs)].filter(Boolean).join(" · ")),
    groups.map((group) => tests?.[group] && tag(`${number(tests[group].count)} ${words(group).toLowerCase()}`, toneOf(group))),
  ];
}

/** The tests that the run itself names, which are only the first of each group. @param {API.Check[]} checks @returns {Row[]} */
const named = (checks) => checks.flatMap((c) => groups.flatMap((change) => (c.tests?.[change]?.names ?? []).map((name) => ({ name, check: c.name, change }))));

/** @param {API.Check[]} checks @param {API.TestListing[]} listings @returns {Row[]} */
function listed(checks, listings) {
  return listings.flatMap((listing) => {
    const known = new Map(named(checks.filter((c) => c.name === listing.name)).reverse().map((row) => [row.name, row.change]));
    // The run names only the first of each group, so the rest can be told only where all are of one kind.
    const counts = checks.find((c) => c.name === listing.name)?.tests;
    const stillFailing = counts?.knownFailures && !counts.alreadyFailing ? "knownFailures" : "alreadyFailing";
    const flaky = new Set(listing.flaky), compared = listing.tests.some((t) => t.baseline);
    const turned = listing.tests.filter((t) => t.baseline === "failed" && t.status === "passed" && !flaky.has(t.name)).length, fixed = counts?.fixed ?? { count: 0, names: [] };
    const unnamedTurn = fixed.count >= turned ? "fixed" : fixed.names.length === fixed.count ? "passesAsEdited" : "nowPasses";
    /** @param {API.TestListing["tests"][0]} t */
    const change = ({ name, status, baseline }) => {
      if (flaky.has(name)) return "flaky";
      if (status === "failed") return baseline === "failed" ? stillFailing : baseline ? "broken" : "";
      if (status === "skipped") return baseline && baseline !== "skipped" ? "newlySkipped" : "";
      return baseline === "failed" ? unnamedTurn : !baseline && compared ? "added" : "";
    };
    return [
      ...listing.tests.map((t) => ({ ...t, check: listing.name, change: (!flaky.has(t.name) && known.get(t.name)) || change(t) })),
      ...(listing.removed ?? []).map((name) => ({ name, check: listing.name, change: "removed" })),
    ];
  });
}

/** @param {Row[]} all @param {boolean} several Whether there is more than one check. */
function testTable(all, several) {
  const rank = (/** @type {Row} */ row) => (row.change ? changes.indexOf(row.change) : row.status === "failed" ? 0 : changes.length);
  const rows = all.toSorted((a, b) => rank(a) - rank(b)), shown = h("div", { class: "card tests" });
  let change = "";
  const search = h("input", { type: "search", class: "grow", placeholder: "Filter tests", "aria-label": "Filter tests", oninput: debounced(() => draw(rowsAtOnce)) });
  /** @param {number} limit */
  function draw(limit) {
    const text = search.value.toLowerCase(), matching = rows.filter((row) => (!change || row.change === change) && row.name.toLowerCase().includes(text));
    fill(shown, matching.length ? table(matching.slice(0, limit), [
      ["Test", (t) => [t.output ? h("details", {}, h("summary", {}, h("code", {}, t.name)), h("pre", {}, plain(t.output))) : h("code", {}, t.name), several && h("div", { class: "sub" }, t.check)], "wide"],
      ["Change", (t) => t.change && badge(t.change)], ["Before", (t) => t.baseline ?? "–", "extra"], ["After", (t) => h("span", { class: toneOf(t.status ?? "") }, t.status ?? "–")],
    ]) : empty("check", "No test matches", ""),
    matching.length > limit && h("button", { class: "more", onclick: () => draw(limit * 3) }, `Show more (${number(matching.length - limit)} left)`));
  }
  draw(rowsAtOnce);
  const options = changes.filter((group) => rows.some((row) => row.change === group)).map((group) => /** @type {[string, string]} */ ([group, words(group)]));
  return [h("div", { class: "toolbar" }, search, chooser("Change", [["", "All tests"], ...options], "", (value) => ((change = value), draw(rowsAtOnce)))), shown];
}

/** The results of an earlier iteration say nothing of the change as it ended, so the run has none. @param {API.Run} r */
function noResults(r) {
  if (r.status === "unverified") return empty("check", "The order has no checks", "");
  if (r.artifacts.some((a) => a.name === "verify.log")) return empty("check", "The last change was not checked to the end", "What the checks printed before that is under Logs, in verify.log.");
  return empty("check", "No checks ran", "An order's checks run once its agent has finished.");
}

/** @param {API.Run} r @param {{path: string, size: number} | undefined} file tests.json. @param {AbortSignal} signal */
export async function tests(r, file, signal) {
  const { checks } = r;
  if (!checks.length) return noResults(r);
  const single = h("div");
  if (file && checks.some((c) => c.tests)) {
    const readAll = async () => fill(single, testTable(listed(checks, (await get(file.path, signal)).checks), checks.length > 1));
    if (file.size <= readAtOnce) await readAll();
    else fill(single, testTable(named(checks), checks.length > 1), action(`List every test (${bytes(file.size)})`, readAll, { class: "more" }));
  }
  return h("div", { class: "stack" }, card("Checks", table(checks, [
    ["Status", (c) => badge(c.status)],
    ["Check", (c) => [h("strong", {}, c.name), " ", h("code", {}, c.command), h("div", { class: "sub" }, testCounts(c)), c.message && h("div", { class: "sub" }, c.message)], "wide"],
  ])), single);
}
