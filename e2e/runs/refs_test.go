package runs_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestChecksCanCompareWithTheDefaultBranch(t *testing.T) {
	t.Parallel()
	repo := t.TempDir()
	Sh(t, repo, `git clone -q "$1" .; git switch -qc topic`, Repo(t, Files{"note": "one\n"}))
	Commit(t, repo, Files{"feature": "x\n"})
	NewUser(t).Run(Script(repo, `echo two >note`, Order{
		"checks": Checks(`test "$(echo $(git diff --name-only origin/main...HEAD))" = "feature note" && git remote get-url origin`),
	})).Want(run.Passed, "")
}

func TestChecksCanDescribeTheCommitFromAnOldTag(t *testing.T) {
	t.Parallel()
	repo := Repo(t, Files{"note": "one\n"})
	Sh(t, repo, `git tag -a v2.3.0 -m release; for i in $(seq 120); do git commit -q --allow-empty -m $i; done`)
	NewUser(t).Run(Script(repo, `echo two >note`, Order{"checks": Checks(`git describe --dirty | grep -x 'v2.3.0-121-g[0-9a-f]*'`)})).Want(run.Passed, "")
}

func TestASubmoduleOfADirectoryIsASubmodule(t *testing.T) {
	t.Parallel()
	repo, lib := withSubmodule(t)
	NewUser(t).Run(Script(repo, `echo b >a`, Order{
		"checks": Checks(clean + ` && test $(git -C lib rev-parse HEAD) = ` + Sh(t, lib, "git rev-parse HEAD")),
	})).Want(run.Passed, "")
}
