package run_test

import (
	"slices"
	"testing"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func TestChecksStartOnceTheBaselineHas(t *testing.T) {
	w := newWorld(t, 1, 1)
	offered := func(stage run.Stage) int {
		return slices.IndexFunc(w.tickets, func(ticket run.Ticket) bool { return ticket.Stage == stage })
	}
	take := func(stage run.Stage) run.Claim {
		claim, _ := w.claim(w.tickets[offered(stage)])
		return claim
	}
	w.step(run.Start{})
	w.succeed(take(run.Materialize), "", "")
	w.succeed(take(run.Execute), "patch", "")
	if offered(run.Verify) >= 0 {
		t.Fatal("the verifier could take the room that the baseline waits for")
	}
	measuring := take(run.Baseline)
	if task := w.state.Task(take(run.Verify), order.Order{}); task.Measuring != run.BaselineUnderWay {
		t.Errorf("the verifier is told %q", task.Measuring)
	}
	next, effects := run.Step(w.state, run.Result{Claim: measuring, Baseline: digest.Ref{SHA256: "b"}}, w.now)
	if !effects.Poke || next.Measuring() != "" || next.Baseline.SHA256 != "b" {
		t.Errorf("%+v, %q", effects, next.Measuring())
	}
}
