// A patch, file by file. It asks for one page of files at a time, and draws only so many lines at once.
import { get, url } from "../api.js";
import { action } from "./action.js";
import { add, debounced, fill, h } from "./dom.js";
import { number, plural, revealed } from "./format.js";
import { highlighter } from "./highlight.js";
import { empty, later, tag } from "./widgets.js";

const linesAtOnce = 300;
const linesOpenOnAPage = 1000;

/** @param {API.PatchFile} file @param {string[]} lines @param {API.Untested[]} untested Its own. */
function hunks(file, lines, untested) {
  const colour = highlighter(file.path), rows = h("div", { class: "diff-lines" });
  let before = 0, after = 0, drawn = 0;
  /** @param {string} line */
  const row = (line) => {
    const start = /^@@ -(\d+)\S* \+(\d+)/.exec(line), mark = line[0];
    if (start) [before, after] = [+start[1], +start[2]];
    if (start || mark === "\\") return h("div", { class: "diff-note" }, revealed(line));
    const isUntested = untested.some((u) => (mark === "+" ? u.line <= after && after < u.line + u.lines : mark === "-" && !u.lines && u.line === after));
    return h("div", { class: `diff-line ${mark === "+" ? "added" : mark === "-" ? "deleted" : ""}` },
      h("span", { class: "line-number" }, mark !== "+" && before++), h("span", { class: "line-number" }, mark !== "-" && after++),
      h("span", { class: "mark" }, mark), h("code", {}, colour(line.slice(1))), isUntested && tag("untested", "warn"));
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

/** @param {API.PatchFile} file @param {boolean} reviewed Whether the verdict depends on it. @param {API.Untested[]} untested @param {{lines: number}} room */
function fileDiff(file, reviewed, untested, room) {
  const lines = file.hunks.split("\n").slice(0, -1);
  const open = (room.lines -= Math.min(lines.length, linesAtOnce)) >= 0;
  const draw = () => element.children.length === 1 && add(element, h("div", {},
    lines.length || file.truncated ? hunks(file, lines, untested) : h("div", { class: "diff-note" }, file.binary ? "A binary file." : "No lines changed.")));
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
 * @param {string} path The route, ending in ? or &. @param {number} total Its files. @param {AbortSignal} signal
 * @param {{review?: string[], untested?: API.Untested[], aside?: Child}} options
 */
export async function diff(path, total, signal, { review = [], untested = [], aside } = {}) {
  /** @param {string} containing @param {number} cursor @returns {Promise<Child>} */
  async function page(containing, cursor) {
    const { files, next } = /** @type {API.PatchPage} */ (await get(path + url`path=${containing}&cursor=${cursor}`, signal));
    if (!files.length && !cursor) return empty("file", containing ? "No changed file matches" : "No files changed", "");
    const room = { lines: linesOpenOnAPage };
    const more = !!next && action("Show more files", async () => {
      const rest = add(h("div", { class: "stack", tabindex: -1 }), await page(containing, next));
      /** @type {HTMLElement} */ (more).replaceWith(rest);
      rest.focus({ preventScroll: true });
    });
    return h("div", { class: "stack" }, files.map((file) => fileDiff(file, review.includes(file.path), untested.filter((u) => u.path === file.path), room)), more);
  }
  const list = h("div", {}, await page("", 0));
  const filter = h("input", { type: "search", placeholder: "Filter by path", "aria-label": "Filter by path", oninput: debounced(() => fill(list, later(() => page(filter.value, 0)))) });
  return [h("div", { class: "toolbar" }, h("span", { class: "muted grow" }, `${plural(total, "file")} changed`), total > 1 && filter, aside), list];
}
