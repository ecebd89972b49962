package run_test

import (
	"testing"

	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func TestWhatADeadWorkerSpentCountsOnce(t *testing.T) {
	w := atWork(t, 1, 1)
	tokens := func(n int64) run.Usage { return run.Usage{InputTokens: n} }
	dead := w.next(run.Execute, 0)
	w.step(run.Beat{Claim: dead, Spent: tokens(100)})
	w.step(run.Beat{Claim: dead, Spent: tokens(40)}) // It was overtaken.
	w.step(run.Orphaned{})

	silent := w.next(run.Execute, 0)
	w.step(run.Beat{Claim: dead, Spent: tokens(999)})
	w.step(run.Result{Claim: dead, Usage: tokens(999)})
	if spent := w.state.Task(silent, order.Order{}).Work.Usage; spent != tokens(100) {
		t.Errorf("the retry starts from %+v", spent)
	}
	w.step(run.Orphaned{})

	last := w.next(run.Execute, 0)
	w.step(run.Beat{Claim: last, Spent: tokens(5)})
	w.step(run.Result{Claim: last, Usage: tokens(7), Fault: run.Fail(run.ReasonTokens, "used up")})
	if spent := w.state.Run.Usage; spent != tokens(107) {
		t.Errorf("the run used %+v", spent)
	}
}
