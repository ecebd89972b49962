package run_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func TestARunOnANewBase(t *testing.T) {
	change := func(patch string, conflicts ...run.Conflict) run.Change {
		return run.Change{Patch: digest.Ref{SHA256: patch, Size: 1}, Count: 1, Conflicts: conflicts}
	}
	inA := run.Conflict{Path: "a"}
	for name, c := range map[string]struct {
		request  string
		changes  []run.Change // The materializer's, then the agent's.
		verdicts []run.Status
		want     string
	}{
		"verified":                 {"", []run.Change{change("merged")}, []run.Status{run.Passed}, "verify: passed "},
		"verified, with conflicts": {"", []run.Change{change("merged", inA)}, nil, ": failed conflict"},
		"nothing to mend":          {run.RebaseRequest, []run.Change{change("merged")}, []run.Status{run.Passed}, "verify: passed "},
		"checks to mend":           {run.RebaseRequest, []run.Change{change("merged"), change("mended")}, []run.Status{run.Failed, run.Passed}, "verify execute verify: passed "},
		"feedback":                 {"More.", []run.Change{change("merged"), change("more")}, []run.Status{run.Passed}, "execute verify: passed "},
		"markers left once":        {run.RebaseRequest, []run.Change{change("merged", inA), change("half", inA), change("all")}, []run.Status{run.Passed}, "execute execute verify: passed "},
		"markers left alone":       {run.RebaseRequest, []run.Change{change("merged", inA), change("merged", inA)}, nil, "execute: failed conflict"},
		"a side kept as it was":    {run.RebaseRequest, []run.Change{change("merged", inA), change("merged")}, []run.Status{run.Passed}, "execute verify: passed "},
	} {
		w := newWorld(t, 1, 3)
		parent := w.state
		parent.Attempts = []run.Attempt{{Work: run.Work{Change: change("old")}}}
		w.state.Follow(parent, c.request)
		w.state.Rebase(parent)
		w.step(run.Start{})
		var stages []string
		for next := 0; next < len(w.tickets); next++ {
			claim, _ := w.claim(w.tickets[next])
			result := run.Result{Claim: claim, Prepared: &run.Prepared{HasChecks: true, Baseline: digest.Ref{SHA256: "known"}}}
			if claim.Stage == run.Materialize || claim.Stage == run.Execute {
				result.Change, c.changes = &c.changes[0], c.changes[1:]
			}
			if claim.Stage == run.Verify {
				result.Verdict, c.verdicts = &run.Verdict{Outcome: run.Outcome{Status: c.verdicts[0]}}, c.verdicts[1:]
			}
			if claim.Stage == run.Execute || claim.Stage == run.Verify {
				stages = append(stages, string(claim.Stage))
			}
			w.step(result)
		}
		if got := fmt.Sprintf("%s: %s %s", strings.Join(stages, " "), w.state.Run.Status, w.state.Run.Reason); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAReplyKeepsItsQuestionAndItsTitle(t *testing.T) {
	asked, replied, reviewed := newWorld(t, 1, 1).state, newWorld(t, 1, 1).state, newWorld(t, 1, 1).state
	asked.Run.Title, asked.Run.Answer = "Show dates.", "Which zone?"
	replied.Follow(asked, "UTC.")
	replied.Run.Answer, replied.Run.ChangedFileCount = "Done.", 1
	reviewed.Follow(replied, "Add a test.")
	task := reviewed.Task(run.Claim{}, order.Order{})
	got := fmt.Sprintf("%q", []string{replied.Run.Title, replied.Run.Feedback, reviewed.Run.Title, task.QuestionBefore(0), task.QuestionBefore(1)})
	if got != `["Show dates." "UTC." "Add a test." "Which zone?" ""]` {
		t.Error(got)
	}
}

func TestARunNamesItsLatestChildren(t *testing.T) {
	var s run.State
	for i := range 102 {
		s.AddChild(fmt.Sprint(i))
	}
	if all := s.Run.Children; len(all) != 100 || all[0] != "2" || all[99] != "101" {
		t.Error(all)
	}
}
