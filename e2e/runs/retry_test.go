package runs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

// failGit puts a git on the user's PATH that fails the first commands whose arguments match a pattern.
func failGit(t *testing.T, u *User, pattern string, times int) {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	dir := TempDir(t)
	script := fmt.Sprintf("#!/bin/sh\ncase \"$*\" in %s) for i in $(seq %d); do mkdir %s/$i 2>/dev/null && echo out of order >&2 && exit 1; done;; esac\nexec %s \"$@\"\n", pattern, times, dir, git)
	if err := os.WriteFile(filepath.Join(dir, "git"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	u.Env = append(u.Env, "PATH="+dir+":"+os.Getenv("PATH"))
}

func TestAnAgentIsNotRunAgainBecauseSavingFailed(t *testing.T) {
	t.Parallel()
	for failures, want := range map[int]run.Outcome{1: {Status: run.Passed}, 9: {Status: run.Error, Reason: run.ReasonInternal}} {
		u := NewUser(t)
		failGit(t, u, "*diff-index*--cached*--patch*", failures)
		u.Run(Script(Repo(t, Files{"a": "1"}), "echo paid; echo 2 >a")).Want(want.Status, want.Reason)
		log := u.Must("logs", "last")
		Contains(t, log, "saving the agent's work again")
		if strings.Count(log, "paid") != 1 {
			t.Errorf("after %d failures:\n%s", failures, log)
		}
	}
}

func TestWorkThatIsCheckedInPlaceIsSavedAgainToo(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	failGit(t, u, "*diff-index*--cached*--patch*", 1)
	inPlace := Order{"inPlace": Order{"keepRunning": true}, "checks": Checks("grep 2 a", `kill -0 "$(cat /tmp/pid)"`)}
	u.Run(Script(Repo(t, Files{"a": "1"}), "echo 2 >a; tail -f /dev/null >/dev/null 2>&1 & echo $! >/tmp/pid", inPlace)).Want(run.Passed, "")
	Contains(t, u.Must("logs", "last"), "saving the agent's work again")
}

func TestARetryIsShown(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	failGit(t, u, "*apply*--cached*", 1)
	u.Run(Script(Repo(t, Files{"a": "1"}), "echo 2 >a", Order{"checks": Checks("grep 2 a")})).Want(run.Passed, "")
	Contains(t, u.Must("show", "last"), "retried checks, as try 2", "out of order")
	Contains(t, u.Must("logs", "last"), "starting again, as try 2")
}
