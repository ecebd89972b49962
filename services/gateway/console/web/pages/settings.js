import { may } from "../api.js";
import { Problem } from "../problem.js";
import { h } from "../ui/dom.js";
import { words } from "../ui/format.js";
import { pageHeader } from "../ui/widgets.js";
import { integrations } from "./settings-integrations.js";
import { documents, providers, secrets, tokens } from "./settings-stored.js";
import { triggers } from "./settings-triggers.js";

/** @type {[name: string, page: Page, needs: API.Scope][]} */
const sections = [
  ["integrations", integrations, "read"], ["providers", providers, "read"], ["secrets", secrets, "read"],
  ["documents", documents, "read"], ["triggers", triggers, "read"], ["tokens", tokens, "admin"],
];

/** @type {Page} */
export async function settings(visit) {
  const section = sections.find(([name]) => name === (visit.params[0] || sections[0][0]));
  if (!section) throw new Problem(404, "There is no such page.");
  return [
    pageHeader("Settings"),
    h("nav", { class: "tabs", "aria-label": "Settings" }, sections.map(([name, , needs]) =>
      may(needs) && h("a", { href: `/console/settings/${name}`, "aria-current": name === section[0] && "page" }, words(name)))),
    await section[1](visit),
  ];
}
