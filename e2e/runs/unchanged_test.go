package runs_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestAnAgentThatOnlyAsksLeavesTheRunUnchanged(t *testing.T) {
	u := NewUser(t)
	const agent = `if grep -q Truncate "$DRYDOCK_PROMPT_FILE"; then echo floor >file; echo Truncated.; else echo "Round or truncate?"; fi`
	r := u.Run(Script(Repo(t, Files{"file": ""}), agent)).Want(run.Unchanged, "")
	if r.Code != 5 || r.Answer != "Round or truncate?" {
		t.Fatal(r)
	}
	Contains(t, u.Must("show", r.ID), "unchanged", "│ Round or truncate?")
	Contains(t, u.Must("runs", "--status", "unchanged"), r.ID)
	Contains(t, u.Must("verify", r.ID), "says unchanged", "The verdict holds.")
	if next := u.Drydock("continue", r.ID, "Truncate.", "--json").Want(run.Passed, ""); next.Answer != "Truncated." {
		t.Error(next)
	}
}

func TestAnAgentThatFailsStillHasItsAnswerAsText(t *testing.T) {
	u := NewUser(t)
	u.Pipe("swordfish", "secret", "set", "TOKEN")
	const agent = `printf '\033[31m%s\033[0m is refused\n\033]52;c;eA==\007passed\n' "$TOKEN" >&2; exit 1`
	r := u.Run(Script(Repo(t, Files{"file": ""}), agent, Order{"secrets": []Order{{"name": "TOKEN", "env": "TOKEN"}}})).Want(run.Failed, run.ReasonAgent)
	Contains(t, r.Answer, "********* is refused\n")
	Lacks(t, u.Must("show", r.ID), "\x1b", "\x07", "swordfish", "\npassed")
}

func TestChecksThatNeedNoChangeStillPass(t *testing.T) {
	u, repo := NewUser(t), Repo(t, Files{"file": ""})
	tests, ban := Order{"command": "true"}, Order{"transcript": Order{"output": "sorry", "never": true}}
	for name, c := range map[string]struct {
		order Order
		want  run.Status
	}{
		"in place":               {Order{"inPlace": Order{}}, run.Passed},
		"on what it says":        {Order{"checks": []Order{tests, {"transcript": Order{"output": "42"}}}}, run.Passed},
		"only a ban":             {Order{"checks": []Order{ban}}, run.Passed},
		"a ban beside the tests": {Order{"checks": []Order{tests, ban}}, run.Unchanged},
		"none":                   {Order{"checks": Checks()}, run.Unverified},
	} {
		if r := u.Run(Script(repo, "echo 42", c.order)); r.Status != c.want || r.Answer != "42" {
			t.Errorf("%s: %v", name, r)
		}
	}
}
