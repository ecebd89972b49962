package ecosystem_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/drydock/drydock/internal/build/ecosystem"
)

type files = map[string]string

func detect(tree files) ecosystem.Plan {
	workspace := fstest.MapFS{}
	for path, content := range tree {
		workspace[path] = &fstest.MapFile{Data: []byte(content)}
	}
	return ecosystem.Detect(workspace, nil)
}

// checked names the checks, and then in brackets those that wait for a change to their module.
func checked(plan ecosystem.Plan) string {
	var names []string
	for _, c := range plan.Checks {
		names = append(names, c.Name)
	}
	for _, m := range plan.Modules {
		if m.OnDemand {
			names = append(names, "("+m.Check.Name+")")
		}
	}
	return strings.Join(names, " ")
}

func TestEveryModuleIsCovered(t *testing.T) {
	const tested = `{"scripts": {"test": "jest"}}`
	for name, c := range map[string]struct {
		files         files
		checks, shows string
	}{
		"Go":                    {files{"go.mod": "", "exp/go.mod": "", "a/b/c/go.mod": ""}, "go exp/go a/b/c/go", "cd ./a/b/c"},
		"left out of go.work":   {files{"go.work": "use (\n.\n./a\n)", "go.mod": "", "a/go.mod": "", "b/go.mod": ""}, "go b/go", "GOWORK=off"},
		"go.work without its .": {files{"go.work": "use ./a", "go.mod": "", "a/go.mod": ""}, "go", "GOWORK=off go test"},
		"examples":              {files{"go.mod": "", "examples/a/go.mod": "replace m => ../..", "_examples/b/go.mod": "", "e2e/go.mod": ""}, "go examples/a/go (e2e/go) (_examples/b/go)", "touches them: e2e/go"},
		"fixtures":              {files{"go.mod": "", "x/testdata/go.mod": "", "tests/cases/a/Cargo.toml": "", "node_modules/a/package.json": tested}, "go", "fixtures or templates: x/testdata/go, tests/cases/a/cargo"},
		"someone else's":        {files{"go.mod": "", "vendor/a/go.mod": "", "lib/.git": "", "lib/a/go.mod": "", "env/pyvenv.cfg": "", "env/a/setup.py": ""}, "go", "submodules: lib/a/go, vendor/a/go"},
		"a second language":     {files{"go.mod": "", "ui/app/package.json": tested}, "go ui/app/npm", "ui/app/npm could not be installed"},
		"no top":                {files{"services/a/go.mod": "", "services/b/Cargo.toml": ""}, "services/a/go services/b/cargo", ""},
		"no tests":              {files{"go.mod": "", "ui/package.json": `{"scripts": {"build": "tsc"}}`, "py/setup.py": "", "esm/package.json": "{}"}, "go (py/pip) (ui/npm)", "nor a build: esm/npm"},
		"Cargo": {files{
			"Cargo.toml": "[workspace]\nmembers = ['crates/*']\nexclude = ['crates/old']", "crates/a/Cargo.toml": "[dependencies]\nb = {path = '../../b'}",
			"b/Cargo.toml": "", "crates/old/Cargo.toml": "", "fuzz/Cargo.toml": "",
		}, "cargo crates/old/cargo (fuzz/cargo)", ""},
		"a crate with no workspace": {files{"Cargo.toml": "[dependencies]\nm = {path = 'm'}", "m/Cargo.toml": ""}, "cargo m/cargo", ""},
		"members that the top runs": {files{"package.json": `{"workspaces": ["p/*"], "scripts": {"test": "npm test --workspaces"}}`, "p/a/package.json": tested, "q/package.json": tested}, "npm q/npm", ""},
		"members that it may not":   {files{"package.json": `{"workspaces": {"packages": ["p/*"]}, "scripts": {"test": "mocha -r x"}}`, "p/a/package.json": tested}, "npm (p/a/npm)", ""},
		"members with the tests":    {files{"package.json": "{}", "pnpm-workspace.yaml": "packages: ['p/**', '!p/b']", "p/a/package.json": tested, "p/b/package.json": tested}, "p/a/pnpm p/b/npm", "pnpm test"},
		"Python":                    {files{"setup.py": "", "tests/requirements.txt": "", "tests/test_a.py": "", "docs/requirements.txt": "", "plugin/setup.py": "", "plugin/test_b.py": ""}, "pip plugin/pip", ""},
		"Maven": {files{
			"pom.xml":   `<?xml version="1.0" encoding="ISO-8859-1"?><project><modules><module>a</module></modules><profiles><profile><modules><module>b</module></modules></profile></profiles></project>`,
			"a/pom.xml": "<project><modules><module>../c</module></modules></project>", "b/pom.xml": "", "c/pom.xml": "", "a/src/it/x/pom.xml": "",
		}, "maven b/maven", ""},
		"two that list each other": {files{"go.mod": "", "a/pom.xml": "<p><modules><module>../b</module></modules></p>", "b/pom.xml": "<p><modules><module>../a</module></modules></p>"}, "go a/maven", ""},
		"Gradle":                   {files{"settings.gradle": "", "app/build.gradle": "", "buildSrc/settings.gradle": "", "own/settings.gradle": "", "own/x/build.gradle": ""}, "gradle own/gradle", ""},
	} {
		plan := detect(c.files)
		if got := checked(plan); got != c.checks || !strings.Contains(fmt.Sprint(plan), c.shows) {
			t.Errorf("%s: %s\n%v", name, got, plan)
		}
	}
}

func TestHundredsOfModulesAreCheckedWhenTouched(t *testing.T) {
	tree := files{"go.mod": ""}
	for i := range 300 {
		tree[fmt.Sprintf("plugins/%d/go.mod", i)] = ""
	}
	if plan := detect(tree); len(plan.Checks) > 20 || len(plan.Modules) != 300 || len(plan.MainChecks()) != 1 {
		t.Errorf("%d checks, %d modules", len(plan.Checks), len(plan.Modules))
	}
}

func TestWhatAModuleOwns(t *testing.T) {
	plan := detect(files{"go.mod": "", "exp/go.mod": "", "exp/sub/go.mod": "", "exp/testdata/go.mod": ""})
	exp := plan.Modules[slices.IndexFunc(plan.Modules, func(m ecosystem.Module) bool { return m.Dir == "exp" })]
	for file, want := range map[string]bool{
		"exp/a.go": true, "exp/go.sum": true, "exp/testdata/want.txt": true,
		"a.go": false, "export/a.go": false, "exp/README.md": false, "exp/sub/a.go": false, "exp/app.js": false, "exp/package.json": false,
	} {
		if exp.Owns(file) != want {
			t.Errorf("%s: %v", file, !want)
		}
	}
}

func FuzzDetect(f *testing.F) {
	f.Add("use ../a")
	f.Add(`{"workspaces": ["../..", "[", "**"], "scripts": {"test": "x"}}`)
	f.Add("[workspace]\nmembers = ['**']\npath = '..'")
	f.Fuzz(func(t *testing.T, manifest string) {
		tree := files{}
		for _, name := range []string{"go.work", "Cargo.toml", "package.json", "pnpm-workspace.yaml", "pom.xml", "pyproject.toml"} {
			tree[name], tree["a/"+name], tree["b/"+name] = manifest, manifest, manifest
		}
		if plan := detect(tree); len(plan.MainChecks()) < 3 {
			t.Errorf("the top lost its checks: %v", plan)
		}
	})
}

func TestMembersAreCheckedWithWhatTheyDependOn(t *testing.T) {
	member := func(name, needs string) string {
		return `{"name": "` + name + `", "scripts": {"test": "jest"}, "dependencies": {"` + needs + `": "*"}}`
	}
	plan := detect(files{
		"package.json":     `{"workspaces": ["p/*"], "scripts": {"test": "jest test/"}}`,
		"p/a/package.json": member("@s/a", "@s/b"), "p/b/package.json": member("@s/b", "@s/c"), "p/c/package.json": `{"name": "@s/c"}`,
		"p/template-engine/package.json": member("engine", "left-pad"),
	})
	for file, want := range map[string]string{"p/c/index.js": "[p/a p/b]", "p/c/README.md": "[]", "p/template-engine/a.js": "[p/template-engine]"} {
		checked := []string{}
		for _, m := range plan.Modules {
			if m.Owns(file) || m.DependsOn(file) {
				checked = append(checked, m.Dir)
			}
		}
		if got := fmt.Sprint(checked); got != want {
			t.Errorf("%s: got %s, want %s", file, got, want)
		}
	}
}
