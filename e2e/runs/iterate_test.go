package runs_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestAgentGoesOnFromItsChangeWithTheChecksOutput(t *testing.T) {
	t.Parallel()
	r := NewUser(t).Run(Script(Repo(t, Files{"old": "x"}), `set -e; printf %s "$DRYDOCK_PROMPT" | cmp - "$DRYDOCK_PROMPT_FILE"
		case $DRYDOCK_ITERATION in
		1) rm old; echo 1 >n ;;
		2) test ! -e old; echo "$DRYDOCK_PROMPT" | grep 'Do the task'; echo "$DRYDOCK_PROMPT" | grep 'n is 1'; echo 2 >>n ;;
		esac`, Order{"checks": Checks(`echo "n is $(cat n)"; grep -q 2 n`), "maxIterations": 3})).Want(run.Passed, "")
	if r.Iterations != 2 || !slices.Equal(r.ChangedFiles, []string{"n", "old"}) {
		t.Error(r)
	}
}

func TestIterationsEnd(t *testing.T) {
	for script, want := range map[string]int{"echo $DRYDOCK_ITERATION >n": 4, "echo same >n": 2, "true": 1} {
		r := NewUser(t).Run(Script(Repo(t, nil), script, Order{"checks": Checks("false"), "maxIterations": 4})).Want(run.Failed, run.ReasonChecks)
		if r.Iterations != want || len(r.Checks) != 1 || strings.Contains(r.Message, "changed nothing") != (want < 4) {
			t.Errorf("%s: want %d iterations: %v", script, want, r)
		}
	}
}

func TestSetupRunsAgainOnlyForAManifest(t *testing.T) {
	t.Parallel()
	u, repo := NewUser(t), Repo(t, Files{"requirements.txt": "one\n", ".gitignore": "installed\n"})
	o := Order{"setup": []string{"test -s requirements.txt && cp requirements.txt installed"}, "checks": Checks("cmp requirements.txt installed")}
	Lacks(t, u.Run(Script(repo, "echo x >other", o)).Want(run.Passed, "").Files()["verify.log"], "cp requirements")
	u.Run(Script(repo, "echo two >>requirements.txt", o)).Want(run.Passed, "")
	Contains(t, u.Run(Script(repo, ": >requirements.txt", o)).Want(run.Failed, run.ReasonChecks).Message, "setup")
	u.Run(Script(repo, "cmp requirements.txt installed && grep -qx one installed", o)).Want(run.Unchanged, "")
}

func TestPromptOfAnySizeArrives(t *testing.T) {
	t.Parallel()
	prompt := "-" + strings.Repeat("é $(x) ", 40_000) + "the end"
	r := NewUser(t).Run(Script(Repo(t, nil), `cp "$DRYDOCK_PROMPT_FILE" "$DRYDOCK_ARTIFACT_DIR/prompt"; echo "$DRYDOCK_PROMPT" | tail -1`, Order{"taskPrompt": prompt})).Want(run.Unchanged, "")
	if r.Files()["prompt"] != prompt {
		t.Error("the prompt's file differs from the prompt")
	}
	Contains(t, r.Stderr, "cut short")
}

func TestOutputIsBounded(t *testing.T) {
	u := NewUser(t)
	r := u.Run(Script(Repo(t, nil), `echo first; yes 0123456789012345678901234567890123456789 | head -c 200M; echo last`)).Want(run.Unchanged, "")
	dir := t.TempDir()
	u.Must("show", r.ID, "--out", dir)
	Contains(t, Sh(t, dir, "head -1 agent.log; tail -1 agent.log; grep -a 'left out' agent.log"), "first", "last", "MiB of output left out")
	if info, err := os.Stat(dir + "/agent.log"); err != nil || info.Size() > 130<<20 {
		t.Errorf("agent.log: %v, %v", info, err)
	}
}

func TestAttemptsKeepTheBestVerifiedChange(t *testing.T) {
	t.Parallel()
	r := NewUser(t).Run(Script(Repo(t, nil), `case $DRYDOCK_ATTEMPT in
		1) echo wrong >n ;; 2) echo right >n; seq 100 >clutter ;; 3) echo right >n ;; 4) exit 1 ;;
		esac; echo "I am $DRYDOCK_ATTEMPT"`, Order{"checks": Checks("grep right n"), "attempts": 4})).Want(run.Passed, "")
	var got []string
	for _, a := range r.Attempts {
		got = append(got, fmt.Sprint(a.Status, a.Reason, a.Chosen))
	}
	if want := "failedchecksfalse passedfalse passedtrue failedagentfalse"; strings.ReplaceAll(strings.Join(got, "|"), " ", "") != strings.ReplaceAll(want, " ", "|") {
		t.Errorf("attempts: %q", got)
	}
	if log := r.Files()["agent.log"]; log != "I am 3\n" || !slices.Equal(r.ChangedFiles, []string{"n"}) {
		t.Errorf("kept %q, with the log %q", r.ChangedFiles, log)
	}
}

func TestContinueStartsFromTheChangeAndTheSameBase(t *testing.T) {
	t.Parallel()
	u, repo := NewUser(t), Repo(t, Files{"base": "1"})
	first := u.Run(Script(repo, `tail -1 "$DRYDOCK_PROMPT_FILE" >>notes; echo >>notes; grep -q 1 base`)).Want(run.Passed, "")
	Commit(t, repo, Files{"base": "2"})
	second := u.Drydock("continue", first.ID, "Also this.", "--json").Want(run.Passed, "")
	if second.Parent != first.ID || second.BaseCommit != first.BaseCommit {
		t.Error(second)
	}
	Contains(t, second.Files()[run.PatchFile], "+Do the task.\n+Also this.\n")
}

func TestABuildInSetupIsNotStale(t *testing.T) {
	t.Parallel()
	u, repo := NewUser(t), Repo(t, Files{"src": "right\n", "build.sh": "mkdir dist; cp src dist", ".gitignore": "dist\n"})
	o := Order{"setup": []string{"sh build.sh"}, "checks": Checks("grep right dist/src")}
	u.Run(Script(repo, "echo more >>src", o)).Want(run.Passed, "")
	u.Run(Script(repo, "echo wrong >src", o)).Want(run.Failed, run.ReasonChecks)
}
