// A patch, file by file. It asks for one page of files at a time, and draws only so many lines at once.
import { get, url } from "../api.js";
import { action } from "./action.js";
import { add, debounced, fill, h } from "./dom.js";
import { number, plural, revealed } from "./format.js";
import { highlighter } from "./highlight.js";
import { empty, later, tag } from "./widgets.js";

const linesAtOnce = 300;
const linesOpenOnAPage = 1000;

/**
 * @typedef {{path: string, number: number, deleted: boolean, text: string}} Line A deleted one has its number in the earlier file.
 * @typedef {(line: Line) => {number: Child, below: Child}} Annotate Gives what stands for a line's number, and what follows the line.
 * @typedef {{review: string[], untested: API.Untested[], annotator?: () => Annotate}} Notes
 */

/** @param {API.PatchFile} file @param {string[]} lines @param {Notes} notes Its own. */
function hunks(file, lines, { untested, annotator }) {
  const colour = highlighter(file.path), rows = h("div", { class: "diff-lines" }), annotate = annotator?.();
  let before = 0, after = 0, drawn = 0;
  /** @param {string} line */
  const row = (line) => {
    const start = /^@@ -(\d+)\S* \+(\d+)/.exec(line), mark = line[0];
    if (start) [before, after] = [+start[1], +start[2]];
    if (start || mark === "\\") return h("div", { class: "diff-note" }, revealed(line));
    const isUntested = untested.some((u) => (mark === "+" ? u.line <= after && after < u.line + u.lines : mark === "-" && !u.lines && u.line === after));
    const deleted = mark === "-", added = mark === "+";
    const annotated = annotate?.({ path: file.path, number: deleted ? before : after, deleted, text: line.slice(1) });
    const [left, right] = [!added && before++, !deleted && after++].map((n) => h("span", { class: "line-number" }, n));
    return [
      h("div", { class: `diff-line ${added ? "added" : deleted ? "deleted" : ""}` },
        (deleted && annotated?.number) || left, (!deleted && annotated?.number) || right,
        h("span", { class: "sign" }, mark), h("code", {}, colour(line.slice(1))), isUntested && tag("untested", "warn")),
      annotated?.below,
    ];
  };
  const draw = () => {
    add(rows, lines.slice(drawn, (drawn += linesAtOnce)).map(row));
    more.hidden = drawn >= lines.length;
    fill(more, `Show more (${plural(lines.length - drawn, "line")} left)`);
  };
  const more = h("button", { class: "more", onclick: draw });
  draw();
  return [rows, more, file.truncated && h("div", { class: "diff-note" }, "The rest of this file is only in the patch. Download that to read it.")];
}

/** @param {API.PatchFile} file @param {Notes} notes @param {{lines: number}} room */
function fileDiff(file, notes, room) {
  const lines = file.hunks.split("\n").slice(0, -1), untested = notes.untested.filter((u) => u.path === file.path);
  const reviewed = notes.review.some((path) => path === file.path || path === file.from);
  const open = (room.lines -= Math.min(lines.length, linesAtOnce)) >= 0;
  const draw = () => element.children.length === 1 && add(element, h("div", {},
    lines.length || file.truncated ? hunks(file, lines, { ...notes, untested }) : h("div", { class: "diff-note" }, file.binary ? "A binary file." : "No lines changed.")));
  const element = h("details", { class: "diff-file card", open, ontoggle: draw }, h("summary", {},
    h("span", { class: "path" }, file.from && `${revealed(file.from)} → `, revealed(file.path)),
    file.status !== "modified" && tag(file.status),
    file.mode && tag({ 100755: "executable", 120000: "symlink", 160000: "submodule" }[file.mode] ?? `mode ${file.mode}`),
    file.test && (file.status === "added" ? tag("new test", "busy") : tag(file.status === "deleted" ? "deleted test" : "edited test", "warn")),
    untested.length > 0 && tag("has untested lines", "warn"),
    reviewed && tag("the verdict depends on this", "warn"),
    h("span", { class: "stat" }, h("span", { class: "plus" }, `+${number(file.added)}`), " ", h("span", { class: "minus" }, `−${number(file.deleted)}`))));
  if (open) draw();
  return element;
}

/**
 * The files to review come first.
 * @param {string} path The route, ending in ? or &. @param {number} total Its files. @param {AbortSignal} signal
 * @param {Partial<Notes> & {aside?: Child, only?: string}} options only is what the filter starts with.
 */
export async function diff(path, total, signal, { review = [], untested = [], annotator, aside, only = "" } = {}) {
  /** @param {string} selection @param {number} cursor @param {{lines: number}} room @returns {Promise<HTMLElement[]>} */
  async function page(selection, cursor, room) {
    const { files, next } = /** @type {API.PatchPage} */ (await get(path + selection + url`&cursor=${cursor}`, signal));
    const shown = files.map((file) => fileDiff(file, { review, untested, annotator }, room));
    if (!next) return shown;
    const more = action("Show more files", async () => {
      const rest = add(h("div", { class: "stack", tabindex: -1 }), await page(selection, next, { lines: linesOpenOnAPage }));
      more.replaceWith(rest);
      rest.focus({ preventScroll: true });
    });
    return [...shown, more];
  }
  /** @param {string} containing */
  async function firstPages(containing) {
    const shown = [], room = { lines: linesOpenOnAPage };
    for (const part of review.length ? ["&review=only", "&review=without"] : [""]) shown.push(...(await page(url`path=${containing}` + part, 0, room)));
    return shown.length ? h("div", { class: "stack" }, shown) : empty("file", containing ? "No changed file matches" : "No files changed", "");
  }
  const list = h("div", {}, await firstPages(only));
  const filter = h("input", { type: "search", value: only, placeholder: "Filter by path", "aria-label": "Filter by path", oninput: debounced(() => fill(list, later(() => firstPages(filter.value)))) });
  if (only) requestAnimationFrame(() => filter.scrollIntoView());
  return [h("div", { class: "toolbar" }, h("span", { class: "muted grow" }, `${plural(total, "file")} changed`), (total > 1 || !!only) && filter, aside), list];
}
