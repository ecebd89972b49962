package run_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// next claims the newest ticket of an attempt's stage.
func (w *world) next(stage run.Stage, attempt int) run.Claim {
	for _, ticket := range slices.Backward(w.tickets) {
		if ticket.Stage != stage || ticket.Attempt != attempt {
			continue
		}
		if c, held := w.claim(ticket); held {
			return c
		}
	}
	w.t.Fatalf("no %s task waits: %s", stage, encode(w.state.Pending))
	return run.Claim{}
}

func atWork(t *testing.T, attempts, iterations int) *world {
	w := newWorld(t, attempts, iterations)
	w.step(run.Start{})
	w.succeed(w.next(run.Materialize, 0), "", "")
	w.succeed(w.next(run.Baseline, 0), "", "")
	return w
}

func TestARemarkThatWasHeardCostsNoIteration(t *testing.T) {
	w := atWork(t, 1, 1)
	agent := w.next(run.Execute, 0)
	w.step(run.Said{ID: "a", Text: "Use tabs."})
	w.succeed(agent, "p", "")
	w.settle(func(run.Claim) string { return "p" }, run.Passed)
	if r := w.state.Run; r.Status != run.Passed || r.Iterations != 1 || !slices.Equal(r.Remarks(), []string{"Use tabs."}) {
		t.Fatal(encode(r))
	}
	if err := w.state.Refuses("More."); err == nil || !strings.Contains(err.Error(), "drydock continue") {
		t.Errorf("after the end: %v", err)
	}
	child := run.New("run_2", "default", order.Order{Attempts: 1}, w.now)
	child.Follow(w.state, "More.")
	if !slices.Equal(child.Requests, []string{"Use tabs.", "More."}) {
		t.Errorf("a continuation is asked %q", child.Requests)
	}
}

func TestARemarkDuringTheChecksSendsTheAgentBackWithoutUsingATry(t *testing.T) {
	w := atWork(t, 1, 2)
	w.succeed(w.next(run.Execute, 0), "first", "")
	checks := w.next(run.Verify, 0)
	w.step(run.Said{ID: "a", Text: "Use tabs."})
	w.succeed(checks, "", run.Passed)
	w.settle(func(c run.Claim) string { return c.String() }, run.Failed)
	if r := w.state.Run; r.Status != run.Failed || r.Iterations != 3 {
		t.Fatalf("%s after %d iterations", r.Status, r.Iterations)
	}
}

func TestAnAttemptThatHadPassedHearsItToo(t *testing.T) {
	w := atWork(t, 3, 1)
	w.succeed(w.next(run.Execute, 0), "first", "")
	w.succeed(w.next(run.Verify, 0), "", run.Passed)
	w.step(run.Result{Claim: w.next(run.Execute, 1), Fault: run.Fail(run.ReasonCost, "too dear")})
	w.step(run.Said{ID: "a", Text: "Use tabs."})
	attempts := w.state.Run.Attempts
	if attempts[0].Status != run.Executing || attempts[0].Iterations != 2 || attempts[1].Reason != run.ReasonCost {
		t.Fatal(encode(attempts))
	}
}

func TestRemarksAreBounded(t *testing.T) {
	w := atWork(t, 1, 1)
	for i := range 3 {
		w.step(run.Said{ID: fmt.Sprint(i), Text: strings.Repeat("x", 64<<10)})
	}
	if len(w.state.Run.Said) != 2 || w.state.Refuses("x") == nil {
		t.Fatalf("it took %d", len(w.state.Run.Said))
	}
}

func TestRemarksOutlastTheirRun(t *testing.T) {
	w := atWork(t, 1, 1)
	w.step(run.Said{ID: "a", Text: "Heard."})
	w.succeed(w.next(run.Execute, 0), "first", "")
	checks := w.next(run.Verify, 0)
	w.step(run.Said{ID: "b", Text: "Missed."})
	w.step(run.Result{Claim: checks, Fault: run.Abort(run.ReasonSetup, "it broke")})
	w.settle(func(run.Claim) string { return "first" }, run.Passed)

	checked, continued := newWorld(t, 1, 1).state, newWorld(t, 1, 1).state
	checked.Follow(w.state, "")
	continued.Follow(checked, "More.")
	task := continued.Task(run.Claim{}, order.Order{})
	if got := fmt.Sprint(task.Requests, task.Missed); got != "[Heard. Missed. More.] [Missed.]" {
		t.Error(got)
	}
}
