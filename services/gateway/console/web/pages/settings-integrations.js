import { get, may, send, url } from "../api.js";
import { forges } from "../builtin.js";
import { refresh } from "../router.js";
import { Edit } from "../stored.js";
import { action, toast } from "../ui/action.js";
import { ask } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { columns, folded } from "../ui/form.js";
import { notice, tag } from "../ui/widgets.js";
import { deleteAction, rowAction, section } from "./settings-section.js";

/** @typedef {import("../ui/form.js").Form} Form */

/** @param {string} type */
const forgeOf = (type) => forges.find((forge) => forge.type === type) ?? { type, title: type, home: "", tokenAlone: false, hasApps: false };

/** The patterns, and a list from the forge to tick them in. @param {Form} form @param {false | (() => Promise<API.Repositories>)} list */
function repositoryFields(form, list) {
  const patterns = form.text("repositories", "Repositories", { as: "lines", rows: 3, code: true, placeholder: "org/repo", hint: "One on each line. Patterns such as org/* and group/** work too." });
  const found = h("div", { class: "stack" });
  /** @param {string} path @param {boolean} chosen */
  function choose(path, chosen) {
    const all = [...(form.get("repositories") ?? []).filter((/** @type {string} */ other) => other !== path), ...(chosen ? [path] : [])];
    form.set("repositories", all);
    /** @type {HTMLTextAreaElement} */ (patterns.querySelector("textarea")).value = all.join("\n");
  }
  /** @param {API.Repositories} repositories */
  function show({ paths, more }) {
    const boxes = h("div", { class: "ticks" });
    const draw = () => fill(boxes, paths.filter((path) => path.toLowerCase().includes(search.value.toLowerCase())).map((path) => h("label", {},
      h("input", { type: "checkbox", value: path, checked: !!form.get("repositories")?.includes(path), onchange: (event) => choose(path, event.target.checked) }), path)));
    const search = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter repositories", oninput: draw });
    fill(found, paths.length ? [search, draw()] : notice("warn", "The credential can reach no repository."), more && h("div", { class: "hint" }, "These are the first 1,000. Write others above."));
  }
  return [patterns, list && h("div", {}, action("Choose from the forge", () => form.attempt(() => list().then(show)), { class: "small" })), found];
}

/** An integration, without what was typed in fields that its type hides. @param {any} typed */
function applicable({ appId, appKey, username, ...i }) {
  const { tokenAlone, hasApps } = forgeOf(i.type);
  return { ...i, ...(hasApps && { appId, appKey }), ...(!tokenAlone && { username }) };
}

/** @param {Edit} [old] */
function connect(old) {
  const keyHint = !!old && "Left empty, the one that is stored stays. The word none removes it.";
  ask(old ? `Replace the credential of ${old.value.name}` : "Connect a git provider", old?.value ?? { type: forges[0].type }, (form) => form.dynamic((redraw) => {
    const { type, title, home, tokenAlone, hasApps } = forgeOf(form.value.type);
    return [
      columns(
        form.select("type", "Provider", forges.map((forge) => [forge.type, forge.title]), { changed: redraw }),
        form.text("name", "Name", { placeholder: type, readonly: !!old }), form.text("url", "Address", { placeholder: home || "https://git.example.com" })),
      columns(form.text("token", "Access token", { secret: true, hint: "It must be able to push and open pull requests. No sandbox ever gets it." }),
        !tokenAlone && form.text("username", "Username", { hint: "If the token needs one. Some need the account's email address." })),
      repositoryFields(form, type !== "git" && (() => send("POST", "/v1/forge-repositories", applicable(form.value)))),
      h("div", {},
        hasApps && folded(`A ${title} App, in place of a token`, form.text("appId", "App ID"), form.text("appKey", "Private key", { rows: 3, code: true })),
        folded("SSH, signing, API address and commit email",
          form.text("sshKey", "SSH private key", { rows: 3, code: true, hint: keyHint }),
          form.text("signingKey", "SSH private key that signs its commits", { rows: 3, code: true, hint: keyHint }),
          columns(form.text("api", "API address"), form.text("email", "Email on its commits", { placeholder: "The account's" })))),
    ];
  }), old ? "Save" : "Connect", async (typed) => {
    const i = applicable(typed);
    await (old ? old.save("PUT", old.path, i) : send("POST", "/v1/integrations", { name: i.type, ...i }));
    toast("Saved. Test it from the list.");
    await refresh();
  }, { wide: true });
}

/** @param {Edit} old */
const chooseRepositories = (old) => ask(`Repositories of ${old.value.name}`, { repositories: old.value.repositories },
  (form) => repositoryFields(form, old.value.type !== "git" && (() => get(old.path + "/repositories"))), "Save", (body) => old.save("PATCH", old.path, body).then(refresh));

/** @param {API.IntegrationTest} found */
function works({ account, repositories, untried }) {
  const tried = repositories.length > 3 ? `${repositories.length} repositories` : repositories.join(", ");
  return notice("good", "It works", account && `, as ${account}`, `, on ${tried}.`, untried && " It covers more, which were not tried.");
}

/** @param {API.Integration} i @param {HTMLElement} result */
async function test(i, result) {
  /** @param {string} repository */
  const attempt = async (repository) => {
    fill(result);
    fill(result, works(await send("POST", url`/v1/integrations/${i.name}/test?repository=${repository}`)));
  };
  if (i.type === "git" && i.repositories.every((pattern) => /[*?[{]/.test(pattern))) {
    return ask(`Test ${i.name}`, {}, (form) => form.text("repository", "A repository to try", { code: true, required: true }), "Test", ({ repository }) => attempt(repository));
  }
  await attempt("").catch((error) => fill(result, notice("bad", error.message)));
}

/** @type {Page} */
export async function integrations({ signal }) {
  const all = /** @type {API.Integration[]} */ (await get("/v1/integrations", signal)).map((i) => ({ i, result: h("div", { role: "status" }) }));
  return section(all, [
    ["Integration", ({ i, result }) => [
      h("strong", {}, i.name),
      h("div", { class: "sub" }, h("span", {}, `${forgeOf(i.type).title} at ${i.url}`), i.repositories.slice(0, 6).map((r) => tag(r)), i.repositories.length > 6 && `and ${i.repositories.length - 6} more`), result,
    ], "wide"],
    ["", ({ i, result }) => may("admin") && h("div", { class: "actions" },
      rowAction("Test", i.name, () => test(i, result)),
      rowAction("Repositories", i.name, () => Edit.begin(url`/v1/integrations/${i.name}`).then(chooseRepositories)),
      rowAction("Credential", i.name, () => Edit.begin(url`/v1/integrations/${i.name}`).then(connect)),
      deleteAction(i.name, url`/v1/integrations/${i.name}`, "Runs can no longer fetch its private repositories or open pull requests there. It can be deleted only if nothing uses it.")), "end"],
  ], { noun: "integrations", picture: "pull", about: "A git provider's credential lets runs fetch private repositories and open pull requests.", verb: "Connect a git provider", create: may("admin") && (() => connect()) });
}
