package run_test

import (
	"testing"
	"time"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// effort is what one attempt's agent did, and what the verifier made of it.
type effort struct {
	files   int
	answer  string
	verdict run.Status
}

func carryOut(t *testing.T, o order.Order, prepared run.Prepared, efforts ...effort) run.Run {
	o.Attempts, o.MaxIterations, o.Limits.Duration = len(efforts), 1, order.Duration(time.Hour)
	w := newWorld(t, 1, 1)
	w.state = run.New("run_1", "default", o, w.now)
	w.step(run.Start{})
	for next := 0; next < len(w.tickets); next++ {
		c, _ := w.claim(w.tickets[next])
		e := efforts[c.Attempt]
		w.step(run.Result{
			Claim: c, Prepared: &prepared, Answer: e.answer, Verdict: map[run.Stage]*run.Verdict{run.Verify: {Outcome: run.Outcome{Status: e.verdict}}}[c.Stage],
			Change: &run.Change{Patch: digest.Ref{SHA256: "patch", Size: int64(e.files)}, Count: e.files},
		})
	}
	return w.state.Run
}

func TestDoingNothingIsNotPassed(t *testing.T) {
	checked, idle := run.Prepared{HasChecks: true}, effort{0, "Why?", run.Passed}
	for name, c := range map[string]struct {
		order    order.Order
		prepared run.Prepared
		efforts  []effort
		want     run.Status
		answer   string
	}{
		"a question":           {order.Order{}, checked, []effort{idle}, run.Unchanged, "Why?"},
		"a change":             {order.Order{}, checked, []effort{{1, "Done.", run.Passed}}, run.Passed, "Done."},
		"checks that fail":     {order.Order{}, checked, []effort{{0, "No.", run.Failed}}, run.Failed, "No."},
		"no checks":            {order.Order{}, run.Prepared{}, []effort{idle}, run.Unverified, "Why?"},
		"in a suite":           {order.Order{Execution: &order.Execution{}}, checked, []effort{idle}, run.Passed, "Why?"},
		"on the transcript":    {order.Order{}, run.Prepared{HasChecks: true, JudgesTranscript: true}, []effort{idle}, run.Passed, "Why?"},
		"beside one to review": {order.Order{}, checked, []effort{idle, {1, "Done.", run.NeedsReview}}, run.NeedsReview, "Done."},
		"beside a failure":     {order.Order{}, checked, []effort{{1, "Done.", run.Failed}, idle}, run.Unchanged, "Why?"},
	} {
		if r := carryOut(t, c.order, c.prepared, c.efforts...); r.Status != c.want || r.Answer != c.answer {
			t.Errorf("%s: %s, %q", name, r.Status, r.Answer)
		}
	}
}
