package verdicts_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestEveryModuleIsChecked(t *testing.T) {
	need.Program(t, "go")
	need.Program(t, "npm")
	module := func(name string) string { return "module example.com/" + name + "\ngo 1.21\n" }
	const usesTop = "require example.com/p v0.0.0\nreplace example.com/p => ../\n"
	u, repo := NewUser(t), Repo(t, Files{
		"go.work": "go 1.21\nuse .\n", "go.mod": module("p"), "p.go": "package p\nconst Old = 1\n",
		"exp/go.mod": module("exp") + usesTop, "exp/exp.go": "package exp\nimport \"example.com/p\"\nconst Two = p.Old + 1\n",
		"rotten/go.mod": module("rotten"), "rotten/r.go": "package rotten\nvar _ = gone\n",
		"tools/go.mod": module("tools"), "tools/tools.go": "//go:build tools\n\npackage tools\n",
		"examples/a/go.mod": module("a"), "examples/a/a.go": "package a\n",
		"testdata/bad/go.mod": "not a module",
		"web/package.json":    `{"scripts": {"preinstall": "exit 1", "test": "exit 1"}}`,
	})
	for _, c := range []struct {
		name, script string
		want         run.Status
		says         string
	}{
		{"elsewhere", "echo 'const New = 2' >>p.go; echo more >>rotten/README.md", run.Passed, "does not touch this module"},
		{"inside", "echo 'this is not Go' >>exp/exp.go", run.Failed, "the check exp/go failed"},
		{"from outside", "sed -i s/Old/New/ p.go", run.Failed, "the check exp/go failed"},
		{"an example", "echo 'this is not Go' >>examples/a/a.go", run.Failed, "the check examples/a/go failed"},
		{"an example, rightly", "echo 'const A = 1' >>examples/a/a.go; echo '// Pins.' >>tools/tools.go", run.Passed, `"tools/go"`},
		{"a new one", "mkdir new; echo 'module new' >new/go.mod; echo 'this is not Go' >new/n.go", run.Failed, "the check new/go failed"},
		{"a new one at the top", `echo '{"scripts": {"test": "exit 1"}}' >package.json`, run.Failed, "the check npm failed"},
		{"mended", "echo 'package rotten' >rotten/r.go", run.Passed, ""},
		{"one that cannot be installed", "echo 1 >web/index.js", run.NeedsReview, "could not be built or tested before"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := u.Run(Script(repo, c.script, Order{"checks": nil}))
			if r.Status != c.want {
				t.Fatal(r)
			}
			Contains(t, r.Stdout, c.says)
			Contains(t, r.Files()["materialize.log"], "fixtures or templates: testdata/bad/go", "touches them: tools/go, examples/a/go")
		})
	}
}

func TestAChangeThatNoModuleCoversIsNotPassed(t *testing.T) {
	need.Program(t, "npm")
	u, repo := NewUser(t), Repo(t, Files{"lib.c": "", "bindings/node/package.json": `{"scripts": {"test": "node -e 0"}}`})
	Contains(t, u.Run(Script(repo, "echo broken >lib.c", Order{"checks": nil})).Want(run.NeedsReview, "").Message, "covers lib.c")
	u.Run(Script(repo, "echo 1 >bindings/node/index.js", Order{"checks": nil})).Want(run.Passed, "")
}

func TestAModuleThatHitsALimitIsLeftAlone(t *testing.T) {
	need.Program(t, "npm")
	repo := Repo(t, Files{"package.json": `{"scripts": {"test": "true"}}`, "hog/package.json": `{"scripts": {"test": "head -c 1G /dev/zero | tail"}}`})
	r := NewUser(t).Run(Script(repo, "echo 1 >index.js", Order{"checks": nil, "limits": Order{"memory": "256Mi"}})).Want(run.Passed, "")
	Contains(t, r.Checks[1].Message, "not run")
}
