import { get, may, url } from "../api.js";
import { poll } from "../live.js";
import { action } from "../ui/action.js";
import { h, redrawing } from "../ui/dom.js";
import { when } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { badge, empty, pageHeader, table } from "../ui/widgets.js";
import { newWorkspace } from "./workspace-new.js";

/** @type {Page} */
export async function workspaces({ signal }) {
  const create = () => may("submit") && action([icon("plus"), "New workspace"], () => newWorkspace(), { class: "primary" });
  const list = h("div", { class: "card" });
  const draw = redrawing(list, (/** @type {API.Workspace[]} */ all) => (all.length ? table(all.toReversed(), [
    ["Phase", (w) => badge(w.phase)],
    ["Workspace", (w) => [h("a", { class: "title", href: url`/console/workspaces/${w.id}` }, w.name || w.id), h("div", { class: "sub" }, w.source)], "wide"],
    ["Template", (w) => w.template, "extra"], ["Provider", (w) => w.provider, "extra"], ["Created", (w) => when(w.createdAt), "end extra"],
  ]) : empty("terminal", "No workspaces yet", "A workspace is a sandbox that keeps its files, with a terminal and a history of every change.", create())));
  const load = async () => draw(await get("/v1/workspaces", signal));
  await load();
  poll(3000, signal, load);
  return [pageHeader("Workspaces", { actions: create() }), list];
}
