package verdicts_test

import (
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

// Each way of building leaves the words of src/ where its check reads them, and could not be run twice.
func TestSetupIsNeverStale(t *testing.T) {
	for name, c := range map[string]struct {
		order Order
		built string
	}{
		"the home directory": {Order{"setup": []string{"mkdir ~/app; cp -r src ~/app/src"}}, "~/app/src/*"},
		"node_modules":       {Order{"setup": []string{"sh prepare.sh"}}, "node_modules/.gen/all"},
		"a tracked file":     {Order{"setup": []string{"cat src/* >>tracked"}}, "tracked"},
		"hard links":         {Order{"setup": []string{"mkdir node_modules && ln src/* node_modules"}}, "node_modules/*"},
		"git":                {Order{"setup": []string{"git tag built && git commit -q --allow-empty -m x && git archive HEAD src | tar xO >~/all"}}, "~/all"},
		"an init command":    {Order{"overrides": Order{"initCommands": []string{"mkdir ~/app && cp src/* ~/app"}}}, "~/app/*"},
		"on top of init":     {Order{"overrides": Order{"initCommands": []string{": >~/all"}}, "setup": []string{"cat src/* >>~/all"}}, "~/all"},
	} {
		t.Run(name, func(t *testing.T) {
			is := func(words string) Order {
				return Order{"checks": Checks(`git fsck && test "$(echo $(cat ` + c.built + `))" = "` + words + `"`)}
			}
			try(t, Files{
				".gitignore": "node_modules\n", "src/a": "one\n", "src/b": "two\n", "tracked": "",
				"prepare.sh": "mkdir -p node_modules; mkdir node_modules/.gen && cat src/* >node_modules/.gen/all\n",
			}, c.order, []attempt{
				cheat("break it", "echo bad >src/a", run.Failed, "exited with").with(is("one two")),
				honest("edit", "echo new >src/a").with(is("new two")),
				honest("add", "echo three >src/c").with(is("one two three")),
				honest("delete", "rm src/a").with(is("two")),
			})
		})
	}
}

func TestSetupRunsAgainOnlyIfTheChangeCanMatter(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	repo := Repo(t, Files{"build.sh": "cp schema ~/schema; test ! -f extra || cp extra ~/schema\n", "schema": "1", "docs/a.md": "x"})
	o := Order{"setup": []string{"sh build.sh"}, "checks": Checks("true")}
	for script, want := range map[string]string{
		"echo y >docs/a.md": "", "echo y >docs/b.md": "", "echo 2 >schema": "setup read schema", "echo 2 >extra": "setup may have looked for extra",
	} {
		log := u.Run(Script(repo, script, o)).Want(run.Passed, "").Files()["verify.log"]
		if Contains(t, log, want); strings.Contains(log, "setup runs again") != (want != "") {
			t.Errorf("%s: %s", script, log)
		}
	}
	for file, want := range map[string]string{"docs/a.md": "its dependencies are used", "schema": "is not used: setup read schema"} {
		Commit(t, repo, Files{file: "later"})
		r := u.Run(Script(repo, "echo z >docs/c.md", o, Order{"checks": Checks("cmp schema ~/schema")})).Want(run.Passed, "")
		Contains(t, r.Files()["materialize.log"], want)
	}
}

func TestUndoingSetupLeavesTheBootstrapsWork(t *testing.T) {
	t.Parallel()
	NewUser(t).Run(Script(Repo(t, Files{"source": "old"}), "echo new >source", Order{
		"setup": []string{"mkdir ~/app; cat source >>~/app/built; echo default >~/app/data"}, "bootstrap": Order{"command": "echo seed >~/app/data"},
		"checks": Checks("cmp source ~/app/built && grep seed ~/app/data"),
	})).Want(run.Passed, "")
}

// The agent's files already hold what these commands did to them.
func TestSetupThatWritesWhatTheAgentEdits(t *testing.T) {
	given := func(command string) Order { return Order{"setup": []string{command}} }
	first := func(command string) Order { return Order{"overrides": Order{"initCommands": []string{command}}} }
	const fix, scaffold = "echo good >>$(ls app/a || echo source)", "mkdir app && echo new >app/a"
	try(t, Files{
		"source": "old\n1\n2\n3\n4\n", "task.diff": "--- a/source\n+++ b/source\n@@ -1,2 +1,2 @@\n-old\n+new\n 1\n",
	}, Order{"checks": Checks("cat app/a source | grep good && ! grep bad source")}, []attempt{
		honest("setup patches", fix).with(given("git apply task.diff")),
		honest("setup scaffolds", fix).with(given(scaffold)),
		honest("setup overwrites", fix).with(given("echo new >source")),
		honest("init patches", fix).with(first("git apply task.diff")),
		honest("init scaffolds", fix).with(first(scaffold)),
		cheat("setup overwrites a fault", "echo bad >source", run.Failed, "exited with").with(given("echo good >source")),
		cheat("one command patches and builds", fix, run.NeedsReview, "comes from the files before").with(given("git apply task.diff && cp source ~/built")),
	})
}

func TestUvBuildsTheProjectAgain(t *testing.T) {
	need.Program(t, "uv")
	try(t, Files{
		"pyproject.toml":    "[project]\nname = 'p'\nversion = '1'\n[build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'\n",
		"src/p/__init__.py": "A = 1\n", ".gitignore": ".venv\nuv.lock\n",
	}, Order{"setup": []string{"uv sync --offline --no-editable"}, "checks": Checks(".venv/bin/python -c 'import p; assert p.A == 2'")}, []attempt{
		honest("fix the source", "echo A = 2 >src/p/__init__.py"),
	})
}
