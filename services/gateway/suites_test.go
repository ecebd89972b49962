package gateway

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/score"
)

type suiteBench struct {
	*Gateway
	t *testing.T
}

func newSuiteBench(t *testing.T) suiteBench {
	db, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	b := suiteBench{&Gateway{Store: db}, t}
	b.must(suites.Put(t.Context(), db.Queries, access.DefaultProject, "s", score.Suite{ID: "s", Cases: []string{"a", "b"}, Runners: []string{"r"}, Repeat: 1}))
	return b
}

func (b suiteBench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b suiteBench) addRun(name, try string, status run.Status, finished time.Time) {
	o := order.Order{Attempts: 1, Limits: order.Limits{Duration: order.Duration(time.Minute)}, Labels: map[string]string{
		score.SuiteLabel: "s", score.CaseLabel: name, score.RunnerLabel: "r", score.RepeatLabel: "1", score.TryLabel: try,
	}}
	r := store.Record{State: run.New(run.NewID(), access.DefaultProject, o, time.Now()), Owner: store.ServerOwner}
	r.Run.Status, r.Run.FinishedAt, r.Run.Iterations = status, finished, 1
	b.must(b.Store.InsertRun(b.t.Context(), r, o))
	b.must(b.Store.SaveRun(b.t.Context(), r))
}

func TestASuiteKeepsItsResultsWhenItsRunsAreDeleted(t *testing.T) {
	b, now := newSuiteBench(t), time.Now()
	want := func(index int, status run.Status, deleted bool) {
		t.Helper()
		got, err := b.getSuite(t.Context(), access.DefaultProject, &IDPath{"s"})
		b.must(err)
		if e := got.Body.Executions[index]; e.Status != status || e.RunDeleted != deleted {
			t.Errorf("execution %d is %+v", index, e)
		}
	}
	deleteRuns := func(age time.Duration) {
		_, err := b.DeleteRuns(t.Context(), access.DefaultProject, now.Add(-age))
		b.must(err)
	}
	b.addRun("a", "1", run.Passed, now.Add(-3*time.Hour))
	b.addRun("b", "1", run.Failed, now.Add(-time.Hour))
	deleteRuns(2 * time.Hour)
	want(0, run.Passed, true)
	want(1, run.Failed, false)

	b.addRun("a", "1", run.Failed, now.Add(-time.Hour)) // Someone ran it again, which does not count.
	want(0, run.Passed, true)
	deleteRuns(0)
	want(0, run.Passed, true)
	want(1, run.Failed, true)

	b.addRun("b", "2", run.Passed, now) // The suite was resumed.
	want(1, run.Passed, false)
}

func TestASuiteThatNothingCarriesOnIsInterrupted(t *testing.T) {
	b, now := newSuiteBench(t), time.Now()
	want := func(after time.Duration, interrupted bool) {
		t.Helper()
		stored, err := suites.Read(t.Context(), b.Store.Queries, access.DefaultProject, "s")
		b.must(err)
		if s, err := b.suiteNow(t.Context(), stored, now.Add(after)); err != nil || s.Interrupted != interrupted {
			t.Errorf("after %s: %+v, %v", after, s, err)
		}
	}
	want(0, false)
	want(time.Hour, true)
	b.addRun("a", "1", run.Passed, now.Add(time.Hour))
	want(time.Hour, false)
	want(2*time.Hour, true)
	b.addRun("b", "1", run.Executing, time.Time{})
	want(2*time.Hour, false)
}
