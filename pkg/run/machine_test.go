package run_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/drydock/drydock/internal/base/digest"
	_ "github.com/drydock/drydock/internal/testkit/seeded"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// world is a run with the messages that are on their way, in any order and any number of times.
type world struct {
	t        rapid.TB
	state    run.State
	now      time.Time
	tickets  []run.Ticket
	claims   []run.Claim
	granted  map[run.Ticket]string
	verdicts map[string]run.Status // By patch: what a verifier that held its claim found.
	heard    map[string]int        // By patch: how many remarks the last agent to leave it had heard.
	finals   int
}

func newWorld(t rapid.TB, attempts, iterations int) *world {
	o := order.Order{Attempts: attempts, MaxIterations: iterations, Keep: order.KeepOnFailure, Limits: order.Limits{Duration: order.Duration(time.Hour)}}
	now := time.Unix(1e9, 0).UTC()
	return &world{t: t, state: run.New("run_1", "default", o, now), now: now, granted: map[run.Ticket]string{}, verdicts: map[string]run.Status{}, heard: map[string]int{}}
}

func encode(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// step also checks what holds of every step: it is pure, and its state survives being stored.
func (w *world) step(e run.Event) {
	before := encode(w.state)
	next, effects := run.Step(w.state, e, w.now)
	if encode(w.state) != before {
		w.t.Fatalf("%T changed the state that it was given", e)
	}
	if effects.Changed == (encode(next) == before) && len(effects.Tickets) == 0 {
		w.t.Fatalf("%T: Changed is %v, but the state says otherwise", e, effects.Changed)
	}
	if _, repeatable := e.(run.Orphaned); !repeatable {
		if _, again := run.Step(next, e, w.now); again.Changed {
			w.t.Fatalf("%#v has an effect when it is repeated", e)
		}
	}
	w.state = run.State{}
	if err := json.Unmarshal([]byte(encode(next)), &w.state); err != nil {
		w.t.Fatal(err)
	}
	if w.tickets = append(w.tickets, effects.Tickets...); effects.News && next.Run.Status.Final() {
		w.finals++
	}
	if status := next.Run.Status; status != run.Queued && status.Final() != next.Due().IsZero() {
		w.t.Fatalf("a run that is %s is due at %v", status, next.Due())
	}
}

func (w *world) claim(ticket run.Ticket) (run.Claim, bool) {
	c := run.Claim{Ticket: ticket, Holder: fmt.Sprint("worker", len(w.claims))}
	if w.step(run.Claimed(c)); !w.state.Holds(c) {
		return c, false
	}
	if other, taken := w.granted[ticket]; taken {
		w.t.Fatalf("%v went to %s and to %s", ticket, other, c.Holder)
	}
	w.granted[ticket], w.claims = c.Holder, append(w.claims, c)
	return c, true
}

// succeed reports a task as done. patch is what an agent made, and verdict what a verifier found.
func (w *world) succeed(c run.Claim, patch string, verdict run.Status) {
	r := run.Result{Claim: c}
	switch c.Stage {
	case run.Materialize:
		r.Prepared = &run.Prepared{Snapshot: "s", HasChecks: true}
	case run.Execute:
		r.Change = &run.Change{Patch: digest.Ref{SHA256: patch}, Count: 1}
		r.Heard = len(w.state.Run.Said)
		if w.state.Holds(c) {
			w.heard[patch] = r.Heard
		}
	case run.Verify:
		r.Verdict = &run.Verdict{Outcome: run.Outcome{Status: verdict}}
		if w.state.Holds(c) && verdict == run.Passed {
			w.verdicts[w.state.Task(c, order.Order{}).Work.Change.Patch.SHA256] = verdict
		}
	}
	w.step(r)
}

// settle lets healthy workers finish the run.
func (w *world) settle(patch func(run.Claim) string, verdict run.Status) {
	w.step(run.Start{})
	for round := 0; round < 200 && !w.state.Run.Status.Final(); round++ {
		tickets := w.tickets
		w.tickets = nil
		for _, ticket := range tickets {
			if c, ok := w.claim(ticket); ok {
				w.succeed(c, patch(c), verdict)
			}
		}
		if len(tickets) == 0 {
			w.now = w.now.Add(run.Lease)
			w.step(run.Tick{})
		}
	}
}

func TestEveryRunEndsOnceWhateverHappens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		iterations := rapid.IntRange(1, 3).Draw(t, "iterations")
		w := newWorld(t, rapid.IntRange(1, 3).Draw(t, "attempts"), iterations)
		for range rapid.IntRange(0, 80).Draw(t, "steps") {
			switch action := rapid.IntRange(0, 41).Draw(t, "action"); {
			case action < 3:
				w.step(run.Start{})
			case action < 17 && len(w.tickets) > 0:
				w.claim(w.tickets[len(w.tickets)-1-rapid.IntRange(0, min(len(w.tickets)-1, 3)).Draw(t, "ticket")])
			case action < 35 && len(w.claims) > 0:
				c := w.claims[len(w.claims)-1-rapid.IntRange(0, min(len(w.claims)-1, 3)).Draw(t, "claim")]
				switch action {
				case 31:
					w.step(run.Result{Claim: c, Released: true})
				case 32, 33:
					w.step(run.Result{Claim: c, Fault: run.Transient(run.ReasonInternal, fmt.Errorf("flaky"))})
				case 34:
					w.step(run.Result{Claim: c, Fault: run.Fail(run.ReasonMemory, "too much")})
				default:
					w.succeed(c, fmt.Sprint(rapid.IntRange(0, 4).Draw(t, "patch")), rapid.SampledFrom([]run.Status{run.Passed, run.Failed, run.Failed}).Draw(t, "verdict"))
				}
			case action == 35:
				w.tickets = nil // The stream is lost.
			case action == 36:
				w.step(run.Orphaned{})
			case action == 37:
				w.step(run.Stopped{Status: run.Canceled})
			case action > 39:
				w.step(run.Said{ID: fmt.Sprint(rapid.IntRange(0, 3).Draw(t, "remark")), Text: "More."})
			case action > 37:
				w.now = w.now.Add(rapid.SampledFrom([]time.Duration{time.Second, run.Lease, time.Hour}).Draw(t, "wait"))
				w.step(run.Tick{})
			}
		}
		w.settle(func(c run.Claim) string { return c.String() }, run.Failed)
		r := w.state.Run
		if !r.Status.Final() || w.finals != 1 || r.Iterations > iterations+len(r.Said) {
			t.Fatalf("ended %d times, as %+v", w.finals, r)
		}
		if patch, _ := r.Artifact(run.PatchFile); r.Status == run.Passed && w.verdicts[patch.SHA256] != run.Passed {
			t.Fatalf("passed with the patch %q, which no verifier passed", patch.SHA256)
		}
		if patch, _ := r.Artifact(run.PatchFile); r.Status == run.Passed && w.heard[patch.SHA256] != len(r.Said) {
			t.Fatalf("passed with a patch whose agent had heard %d of %d remarks", w.heard[patch.SHA256], len(r.Said))
		}
	})
}

func TestAWorkerThatWakesUpLateIsIgnored(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.step(run.Start{})
	frozen, _ := w.claim(w.tickets[0])
	w.now = w.now.Add(run.Lease)
	if w.step(run.Tick{SpareLeases: true}); !w.state.Holds(frozen) {
		t.Fatal("a lease ran out while its worker could not renew it")
	}
	w.step(run.Tick{})
	before := w.state
	if w.step(run.Result{Claim: frozen, Fault: run.Abort(run.ReasonSource, "late")}); !reflect.DeepEqual(w.state, before) {
		t.Fatal("a superseded result counted")
	}
	if w.settle(func(run.Claim) string { return "p" }, run.Passed); w.state.Run.Status != run.Passed {
		t.Fatalf("ended as %+v", w.state.Run.Outcome)
	}
}

func TestTimeWhileTheServerIsDownDoesNotCount(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.step(run.Start{})
	for range 2 {
		w.now = w.now.Add(20 * time.Minute)
		w.claim(w.tickets[len(w.tickets)-1])
		w.now = w.now.Add(24 * time.Hour)
		w.step(run.Orphaned{})
		w.step(run.Orphaned{})
	}
	if w.step(run.Tick{}); w.state.Decided != nil || w.state.Deadline().Sub(w.now) != 20*time.Minute {
		t.Fatalf("%v of the hour is left: %+v", w.state.Deadline().Sub(w.now), w.state.Decided)
	}
	w.now = w.now.Add(21 * time.Minute)
	if w.step(run.Tick{}); w.state.Decided == nil || w.state.Decided.Reason != run.ReasonTimeout {
		t.Fatalf("decided %+v", w.state.Decided)
	}
}

func TestATaskThatKillsEveryWorkerEndsItsRun(t *testing.T) {
	w := newWorld(t, 1, 1)
	for w.step(run.Start{}); w.state.Run.Status == run.Materializing; w.step(run.Tick{}) {
		w.claim(w.tickets[len(w.tickets)-1])
		w.now = w.now.Add(run.Lease)
	}
	if w.settle(func(run.Claim) string { return "p" }, run.Passed); w.state.Run.Reason != run.ReasonInternal {
		t.Fatalf("ended as %+v", w.state.Run.Outcome)
	}
}
