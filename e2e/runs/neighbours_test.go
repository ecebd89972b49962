package runs_test

import (
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestLastIsTheRunOfTheRepositoryThatYouAreIn(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	mine, other, bystander := Repo(t, Files{"mine": ""}), Repo(t, Files{"other": ""}), Repo(t, Files{"bystander": ""})
	u.Run(Script(mine, "echo for mine >new"))
	others := u.Run(Script(other, "echo for the other >new"))

	u.Dir = bystander
	for _, name := range []string{"last", others.ID} {
		Contains(t, u.Drydock("apply", name).Stderr, "--dir: required", other)
	}
	Lacks(t, Sh(t, bystander, "ls"), "new")
	u.Must("apply", others.ID, "--dir", ".")

	u.Dir = mine
	u.Must("apply", "last")
	Contains(t, ReadTree(t, mine)["new"], "for mine")

	u.Dir = TempDir(t)
	Sh(t, u.Dir, `git clone -q "$1" .; git remote remove origin`, mine)
	Contains(t, u.Drydock("apply", "last").Stderr, "--dir: required")
	Sh(t, u.Dir, `git fetch -q "$1" && git checkout -q FETCH_HEAD`, other)
	u.Must("apply", others.ID)
}

func TestAStoppedRunHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	o := Script(Repo(t, Files{"a": ""}), "echo 1 >a", Order{"setup": []string{"echo set''ting up; sleep 2"}, "checks": Checks("grep 1 a")})
	stopped := u.StartRun(o)
	stopped.Await("setting up")
	_ = stopped.Process.Signal(syscall.SIGSTOP)
	u.Run(o).Want(run.Passed, "")
	_ = stopped.Process.Signal(syscall.SIGCONT)
	stopped.Wait().Want(run.Passed, "")
}
