package run_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// executing returns a world whose agent is at work, and its claim.
func executing(t *testing.T) (*world, run.Claim) {
	w := newWorld(t, 1, 1)
	w.step(run.Start{})
	c, _ := w.claim(w.tickets[0])
	w.step(run.Result{Claim: c, Prepared: &run.Prepared{Snapshot: "s"}})
	c, _ = w.claim(w.tickets[1])
	return w, c
}

func TestATaskThatKillsEveryServerEndsItsRun(t *testing.T) {
	w, _ := executing(t)
	deaths := 0
	for ; w.state.Run.Status == run.Executing && deaths < 100; deaths++ {
		w.claim(w.tickets[len(w.tickets)-1])
		w.step(run.Orphaned{})
	}
	w.settle(func(run.Claim) string { return "p" }, run.Passed)
	if r := w.state.Run; deaths != 5 || r.Status != run.Error || r.RetryCount != 4 {
		t.Fatalf("after %d deaths and %d retries: %+v", deaths, r.RetryCount, r.Outcome)
	}
}

func TestShutdownsAreNoDeaths(t *testing.T) {
	w, c := executing(t)
	for range 60 {
		w.step(run.Result{Claim: c, Released: true})
		c, _ = w.claim(w.tickets[len(w.tickets)-1])
	}
	w.now = w.now.Add(run.Lease)
	w.step(run.Tick{})
	r := w.state.Run
	if r.Status != run.Executing || r.RetryCount != 61 || len(r.Retries) != 50 || r.Retries[49].Try != 62 {
		t.Fatalf("%s, with %d retries and %d listed", r.Status, r.RetryCount, len(r.Retries))
	}
}

func TestEveryRetryIsShown(t *testing.T) {
	for cause, event := range map[string]func(run.Claim) run.Event{
		"shut down": func(c run.Claim) run.Event { return run.Result{Claim: c, Released: true} },
		"flaky": func(c run.Claim) run.Event {
			return run.Result{Claim: c, Fault: run.Transient("", errors.New("flaky"))}
		},
		"fell silent": func(run.Claim) run.Event { return run.Tick{} },
		"died":        func(run.Claim) run.Event { return run.Orphaned{} },
	} {
		w, c := executing(t)
		next, effects := run.Step(w.state, event(c), w.now.Add(run.Lease))
		if !effects.Retried || len(next.Run.Retries) != 1 {
			t.Fatalf("%s: %+v, %+v", cause, effects, next.Run.Retries)
		}
		retry := next.Run.Retries[0]
		if retry.Stage != run.Execute || retry.Iteration != 1 || retry.Try != 2 || !strings.Contains(retry.Cause, cause) {
			t.Errorf("%s: %+v", cause, retry)
		}
		w.state = next
		c.Try++
		c, _ = w.claim(c.Ticket)
		if got := w.state.Task(c, order.Order{}).RetryCause; got != retry.Cause {
			t.Errorf("%s: the next worker is told %q", cause, got)
		}
	}
}

func TestAPaidIterationIsNotRepeated(t *testing.T) {
	for name, r := range map[string]run.Result{
		"saving failed":        {Fault: run.Transient(run.ReasonInternal, errors.New("too slow"))},
		"the server shut down": {Released: true},
	} {
		w, c := executing(t)
		r.Claim, r.Paid, r.Change = c, true, &run.Change{Patch: digest.Ref{SHA256: "saved"}, Count: 1}
		w.step(r)
		w.settle(func(run.Claim) string { return "second" }, run.Passed)
		ended := w.state.Run
		patch, _ := ended.Artifact(run.PatchFile)
		if ended.Status != run.Error || patch.SHA256 != "saved" || !strings.Contains(ended.Message, "the agent finished") {
			t.Errorf("%s: %+v, with the patch %q", name, ended.Outcome, patch.SHA256)
		}
	}
}

func TestWaitingForItsTurnCostsARunNoTime(t *testing.T) {
	w, _ := executing(t)
	deadline, offered := w.state.Deadline(), len(w.tickets)
	w.step(run.Orphaned{Wait: time.Minute})
	if len(w.tickets) != offered || w.state.Deadline().Sub(deadline) != time.Minute || w.state.Due().Sub(w.now) != time.Minute {
		t.Fatalf("offered %v, due at %v", w.tickets[offered:], w.state.Due())
	}
}
