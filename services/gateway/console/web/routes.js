// Every page, and the entries of the navigation.
import { newOrder } from "./pages/order.js";
import { overview } from "./pages/overview.js";
import { run } from "./pages/run.js";
import { runs } from "./pages/runs.js";
import { settings } from "./pages/settings.js";
import { suite, suites } from "./pages/suites.js";
import { editTemplate, templates } from "./pages/templates.js";
import { workspace } from "./pages/workspace.js";
import { workspaces } from "./pages/workspaces.js";

/** The first pattern that matches wins, and its groups are the page's params. @type {Route[]} */
export const routes = [
  [/^$/, overview],
  [/^\/runs$/, runs],
  [/^\/runs\/new$/, newOrder, "submit"],
  [/^\/runs\/([^/]+)$/, run],
  [/^\/suites$/, suites],
  [/^\/suites\/([^/]+)$/, suite],
  [/^\/workspaces$/, workspaces],
  [/^\/workspaces\/([^/]+)$/, workspace],
  [/^\/templates$/, templates],
  [/^\/templates\/new$/, editTemplate, "admin"],
  [/^\/templates\/([^/]+)\/edit$/, editTemplate, "admin"],
  [/^\/settings(?:\/([^/]+))?$/, settings],
];

/** @type {{path: string, label: string, icon: import("./ui/icons.js").Icon}[]} */
export const navigation = [
  { path: "", label: "Overview", icon: "chart" },
  { path: "runs", label: "Runs", icon: "play" },
  { path: "suites", label: "Suites", icon: "grid" },
  { path: "workspaces", label: "Workspaces", icon: "terminal" },
  { path: "templates", label: "Templates", icon: "layers" },
  { path: "settings", label: "Settings", icon: "sliders" },
];
