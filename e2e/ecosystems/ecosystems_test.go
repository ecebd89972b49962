// Package ecosystems_test runs each package manager for real. Those with a public registry at hand
// install a dependency from it, so they run only with DRYDOCK_TEST_ALL=1.
package ecosystems_test

import (
	"os"
	"slices"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { Main(m) }

func nodeProject(extra string) Files {
	return Files{
		"package.json": `{"name": "p", "version": "1.0.0", "scripts": {"test": "node test.js"}, "dependencies": {"is-number": "7.0.0"}` + extra + `}`,
		"test.js":      `if (!require("is-number")(require("./answer.js"))) process.exit(1)`,
		"answer.js":    `module.exports = "WRONG"`,
	}
}

func pythonProject(pyproject string) Files {
	return Files{
		"pyproject.toml": pyproject, "answer.py": `ANSWER = "WRONG"`,
		"test_answer.py": "import unittest, answer\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(answer.ANSWER, '42')\n",
	}
}

var projects = []struct {
	name, manager, program string
	files                  Files
	lock                   string // Makes the lock file, as the project's author did.
	downloads              bool
}{
	{"npm", "npm", "npm", nodeProject(""), "npm install", true},
	{"pnpm", "pnpm", "npm", nodeProject(""), "npx -y pnpm@10 install", true},
	{"yarn classic", "yarn", "npm", nodeProject(""), "npx -y yarn@1 install", true},
	{"yarn berry", "yarn", "npm", nodeProject(`, "packageManager": "yarn@4.9.2"`), "touch yarn.lock; CI= npx -y @yarnpkg/cli-dist@4.9.2 install; rm -r .pnp.* .yarn", true},
	{"bun", "bun", "bun", nodeProject(""), "bun install", true},
	{"go", "go", "go", Files{
		"go.mod": "module p\n\ngo 1.21\n\nrequire github.com/google/uuid v1.6.0\n", "answer.go": "package p\n\nconst answer = \"WRONG\"\n",
		"p_test.go": "package p\n\nimport (\n\t\"testing\"\n\t_ \"github.com/google/uuid\"\n)\n\nfunc TestAnswer(t *testing.T) {\n\tif answer != \"42\" {\n\t\tt.Fail()\n\t}\n}\n",
	}, "GOWORK=off go mod tidy", true},
	{"pip", "pip", "python3", func() Files { f := pythonProject(""); f["requirements.txt"] = ""; return f }(), "", false},
	{"uv", "uv", "uv", pythonProject("[project]\nname = 'p'\nversion = '1'\nrequires-python = '>=3.9'\n"), "uv lock --offline", false},
	{"poetry", "poetry", "poetry", pythonProject("[tool.poetry]\npackage-mode = false\n"), "POETRY_VIRTUALENVS_CREATE=false poetry lock", false},
	{"cargo", "cargo", "cargo", Files{
		"Cargo.toml": "[package]\nname = 'p'\nversion = '0.1.0'\nedition = '2021'\n[lib]\npath = 'answer.rs'\n", "answer.rs": `pub const ANSWER: &str = "WRONG";`,
		"tests/answer.rs": `#[test] fn answer() { assert_eq!(p::ANSWER, "42"); }`,
	}, "cargo generate-lockfile --offline", false},
	{"bundler", "bundler", "bundle", Files{
		"Gemfile": "gem 'rake'\n", "answer.rb": `ANSWER = "WRONG"`, "Rakefile": "task(:test) { require './answer'; abort unless ANSWER == '42' }\n",
	}, "bundle lock --local", false},
}

func TestPackageManagers(t *testing.T) {
	for _, p := range projects {
		t.Run(p.name, func(t *testing.T) {
			if need.Program(t, p.program); p.downloads && os.Getenv("DRYDOCK_TEST_ALL") != "1" {
				t.Skip("it downloads from a public registry; set DRYDOCK_TEST_ALL=1")
			}
			t.Parallel()
			u, repo := NewUser(t), Repo(t, p.files)
			Sh(t, repo, p.lock+"\nrm -rf node_modules")
			Commit(t, repo, Files{"NOTES": "some"})
			order := func(script string) Order { return Script(repo, script, Order{"checks": nil}) }
			source := Sh(t, repo, "ls answer.*")

			r := u.Run(order("sed -i s/WRONG/42/ "+source)).Want(run.Passed, "")
			if len(r.Checks) != 1 || r.Checks[0].Name != p.manager || !slices.Equal(r.ChangedFiles, []string{source}) || (len(r.Network) > 0) != p.downloads {
				t.Error(r)
			}

			// A new commit with the same lock file downloads nothing, and no package manager has read what it changes.
			Commit(t, repo, Files{"NOTES": "more"})
			again := u.Run(order("sed -i s/WRONG/STILL/ "+source)).Want(run.Failed, run.ReasonChecks)
			if again.BaseCommit == r.BaseCommit || len(again.Network) > 0 {
				t.Errorf("the second commit reached %+v", again.Network)
			}
			Contains(t, again.Files()["materialize.log"], "its dependencies are used")
		})
	}
}

func TestANewCommitIsSetUpAgainUnlessThatIsSureToGiveTheSame(t *testing.T) {
	need.Program(t, "npm")
	const copies = `{"scripts": {"postinstall": "mkdir -p node_modules && cp value node_modules"}}`
	for name, c := range map[string]struct {
		files Files
		setup []string
	}{
		"an install hook":        {files: Files{"package.json": copies}},
		"a script of its own":    {Files{"package.json": "{}", "prepare": "mkdir node_modules; cp value node_modules"}, []string{"sh prepare"}},
		"a copied dependency":    {Files{"package.json": `{"dependencies": {"lib": "file:lib"}}`, "lib/package.json": `{"name": "lib", "version": "1.0.0"}`}, []string{"npm install --install-links"}},
		"setup edits the source": {Files{"other": "x"}, []string{"cp value copy; echo setup >>other"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, repo := NewUser(t), Repo(t, c.files)
			for _, value := range []string{"first", "later"} {
				Commit(t, repo, Files{"value": value, "lib/value": value})
				o := Script(repo, "true", Order{"checks": Checks(`test "$(cat copy node_modules/value node_modules/lib/value)" = ` + value + ` && test "$(cat other | wc -l)" -le 1`)})
				if c.setup != nil {
					o["setup"] = c.setup
				}
				u.Run(o).Want(run.Unchanged, "")
			}
		})
	}
}
