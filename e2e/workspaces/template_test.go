package workspaces_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func refused(t *testing.T, r Result, parts ...string) {
	t.Helper()
	if Contains(t, r.Stderr, parts...); r.Code != 2 {
		t.Error(r)
	}
}

func TestAWorkspaceMergesOverridesAndKeepsItsCopy(t *testing.T) {
	t.Parallel()
	u, root := localUser(t), TempDir(t)
	Write(t, u.Dir, Files{"guide.md": "first", "template.yaml": `
id: dev
provider_id: fast
backend: {base_path: team}
env: {A: template, B: template}
files:
  - {path: GUIDE.md, source: {kind: document, id: guide}}
  - {path: both, source: {kind: inline, content: template}}
init_commands: [echo one >order]
state_path: .history
`, "request.yaml": `
template: dev
name: w
overrides:
  env: {B: override}
  files: [{path: both, source: {kind: inline, content: override}}]
  initCommands: [echo two >>order]
`})
	Contains(t, u.Must("validate", "template.yaml"), "valid")
	refused(t, u.Drydock("template", "add", "template.yaml"), `no provider "fast"`)
	refused(t, u.Drydock("provider", "add", "fast", "--root-path", "guide.md/below"), "rootPath")
	u.Must("provider", "add", "fast", "--root-path", root)
	refused(t, u.Drydock("template", "add", "template.yaml"), "files[0].source.id")
	u.Must("document", "add", "guide", "guide.md")
	u.Must("template", "add", "template.yaml")
	equal(t, isDir(filepath.Join(root, "team")), false)
	refused(t, u.Pipe("{id: bad, backend: {basePath: ../up}}", "template", "add", "-"), "backend.basePath")

	id := strings.TrimSpace(u.Must("workspace", "create", "request.yaml"))
	equal(t, isDir(filepath.Join(root, "team", id)), true)
	refused(t, u.Drydock("workspace", "create", "request.yaml"), `already called "w"`)
	for _, kind := range [][2]string{{"provider", "fast"}, {"template", "dev"}, {"document", "guide"}} {
		refused(t, u.Drydock(kind[0], "delete", kind[1]), "in use")
	}
	u.Pipe("second", "document", "add", "guide", "-")
	u.Pipe("{id: dev, env: {A: edited}}", "template", "add", "-")
	u.Must("workspace", "suspend", "w")
	equal(t, u.Must("workspace", "exec", "w", "--", "echo $A $B $(cat GUIDE.md; echo; cat both; echo; cat order; git -C .history ls-tree --name-only HEAD)"),
		"template override first override one two GUIDE.md both order\n")
}

func TestAFailedInitLeavesNothing(t *testing.T) {
	t.Parallel()
	u := localUser(t)
	u.Pipe(`{id: t, initCommands: ["true", "echo no such thing; exit 4"]}`, "template", "add", "-")
	refused(t, u.Drydock("workspace", "create", "--template", "t", "--name", "w"), "`echo no such thing; exit 4` exited with 4", "\nno such thing")
	refused(t, u.Drydock("workspace", "create", "--template", "go-servise"), `did you mean "go-service"`)
	workspaces, _ := os.ReadDir(u.Data("workspaces"))
	snapshots, _ := os.ReadDir(u.Data("snapshots"))
	equal(t, len(workspaces)+len(snapshots), 0)
	equal(t, strings.TrimSpace(u.Must("workspace", "list", "--json")), "[]")
	u.Must("template", "delete", "t")
}

func fromTemplate(id, script string, variables Order) Order {
	return Script("", script, Order{"workspaceSource": Order{"type": "template", "templateId": id, "variables": variables}, "checks": nil})
}

func TestVariablesFillPathsAndContents(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Pipe(JSON(Order{
		"id": "t", "setup": []string{"cat version /proc/sys/kernel/random/uuid >installed"}, "checks": Checks("true"),
		"variables": []Order{{"name": "name", "default": "x", "cosmetic": true}, {"name": "version", "pattern": `\d+`}},
		"files":     inline(Files{"src/{{name}}/p.json": `{"name": "{{name}}", "ci": "${{ other }}"}`, "version": "{{ version }}\n", ".gitignore": "installed\n"}),
	}), "template", "add", "-")
	shown := func(variables Order) []string {
		return strings.Split(u.Run(fromTemplate("t", "cat installed; ls src; cat src/*/*; git status --short", variables)).Want(run.Unchanged, "").Files()["agent.log"], "\n")
	}
	a, b, c := shown(Order{"name": `a"{{version}}`, "version": 1}), shown(Order{"name": "b", "version": 1}), shown(Order{"version": 2})
	equal(t, strings.Join(a[2:], " "), `a"{{version}} {"name": "a\"{{version}}", "ci": "${{ other }}"}`)
	equal(t, a[1], b[1])
	equal(t, c[0]+c[2], "2x")
	refused(t, u.Run(fromTemplate("t", "true", Order{"names": "x"})), "variables.version: the template t requires it", `did you mean "name"`)
	refused(t, u.Run(fromTemplate("t", "true", Order{"version": "1x"})), "does not match")
	refused(t, u.Run(fromTemplate("t", "true", Order{"version": 1, "name": "../.."})), "not inside the workspace")
}

func TestARepositoryNamesItsTemplate(t *testing.T) {
	t.Parallel()
	u, repo := NewUser(t), Repo(t, Files{"drydock.yaml": "template: env"})
	o := Script(repo, "cat ~/made", Order{"checks": Checks(`echo "A is $A"`)})
	Contains(t, u.Run(o).Want(run.Error, run.ReasonSetup).Message, `no template "env"`)
	for _, value := range []string{"one", "two"} {
		u.Pipe(JSON(Order{"id": "env", "env": Order{"A": value}, "initCommands": []string{`echo "made $A" >~/made`}}), "template", "add", "-")
		r := u.Run(o).Want(run.Unchanged, "")
		Contains(t, r.Stderr, "   made "+value, "A is "+value)
		u.Must("verify", r.ID)
	}
	u.Pipe("a secret value", "secret", "set", "S")
	u.Pipe(`{id: env, files: [{path: s, source: {kind: secret, name: S}}]}`, "template", "add", "-")
	Contains(t, u.Run(o).Want(run.Error, run.ReasonSetup).Message, "a repository cannot ask")
	u.Run(Script(repo, "test -s s", Order{"template": "env"})).Want(run.Unchanged, "")
}

func TestShippedTemplatesPassTheirOwnChecks(t *testing.T) {
	for id, program := range map[string]string{"node-typescript-api": "npm", "go-service": "go", "python-package": "python3"} {
		t.Run(id, func(t *testing.T) {
			if need.Program(t, program); program == "npm" && os.Getenv("DRYDOCK_TEST_ALL") != "1" {
				t.Skip("it downloads from a public registry; set DRYDOCK_TEST_ALL=1")
			}
			t.Parallel()
			u := NewUser(t)
			for i, name := range []string{"first", "second"} {
				r := u.Run(fromTemplate(id, "grep "+name+" README.md", Order{"projectName": name, "author": `Ada "A" O'Neil`})).Want(run.Unchanged, "")
				if tests := r.Checks[len(r.Checks)-1].Tests; tests == nil || tests.Passed < 2 || strings.Contains(r.Files()["materialize.log"], "$ ") != (i == 0) {
					t.Error(r)
				}
			}
		})
	}
}
