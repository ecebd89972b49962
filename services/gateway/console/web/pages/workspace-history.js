// A workspace's commits, each with its diff and the way back to it.
import { get, may, send, url } from "../api.js";
import { action, toast } from "../ui/action.js";
import { ask } from "../ui/dialog.js";
import { diff } from "../ui/diff.js";
import { add, fill, h } from "../ui/dom.js";
import { when } from "../ui/format.js";
import { download } from "../ui/log.js";
import { later } from "../ui/widgets.js";

const commitsAtOnce = 50;

/** A shell's own subject is only the command that started it. @param {API.Commit} c */
const subject = (c) => (c.operation === "shell" && c.subject.includes("command -v bash") ? "work in a terminal" : (c.unfinished ? "(unfinished) " : "") + c.subject);

/** @param {API.Commit} c */
const authors = (c) => [c, ...(c.others ?? [])].map((author) => author.agent).join(" or ") + (c.shared ? " (shared)" : "");

/** @param {string} base @param {AbortSignal} signal */
export async function history(base, signal) {
  const list = h("ul"), shown = h("div");
  let newest = "", oldest = "";

  /** @param {API.Commit} c */
  const restore = (c) => ask("Restore these files?", { commit: c.id }, () => h("p", {}, `The files go back to how they were after “${subject(c)}”. That is a new commit, so it can be undone.`), "Restore", async (body) => {
    await send("POST", base + "/restore", body);
    toast("Restored");
    await load("");
  });

  /** @param {API.Commit} c */
  function show(c) {
    for (const entry of list.querySelectorAll("button")) entry.ariaCurrent = entry.dataset.commit === c.id ? "true" : null;
    fill(shown,
      h("div", { class: "toolbar" },
        h("div", { class: "grow" }, h("h2", {}, subject(c)), h("div", { class: "sub" }, h("code", {}, c.id.slice(0, 10)), h("span", {}, authors(c)), when(c.time))),
        may("submit") && c.id !== newest && action("Restore to here", () => restore(c))),
      later(() => diff(base + url`/changes?to=${c.id}&`, c.fileCount, signal, { aside: download(base + url`/diff?to=${c.id}`, "Patch", `${c.id.slice(0, 10)}.patch`) })));
  }

  /** @param {string} before */
  async function load(before) {
    /** @type {API.Commit[]} */
    const commits = await get(base + url`/log?limit=${commitsAtOnce}&before=${before}`, signal);
    (before ? add : fill)(list, commits.map((c) => h("li", {}, h("button", { "data-commit": c.id, onclick: () => show(c) },
      h("span", { class: "subject" }, subject(c)), h("span", { class: "muted" }, `${authors(c)} · `, when(c.time))))));
    oldest = commits.at(-1)?.id ?? oldest;
    more.hidden = commits.length < commitsAtOnce;
    if (before || !commits.length) return;
    newest = commits[0].id;
    show(commits[0]);
  }
  const more = action("Older", () => load(oldest), { class: "more" });
  await load("");
  return h("div", { class: "split" }, h("div", { class: "card browser commits" }, list, more), shown);
}
