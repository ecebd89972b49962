package store

import (
	"errors"
	"net/http"
	"path/filepath"
	"reflect"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/testkit/backing"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

func sqlite(t *testing.T) *Store {
	s, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "db"))
	return opened(t, s, err)
}

// postgres opens it as replicas that start together do.
func postgres(t *testing.T) *Store {
	url, stores, errs := backing.Postgres(t).URL, make([]*Store, 4), make([]error, 4)
	var all sync.WaitGroup
	for i := range stores {
		all.Go(func() { stores[i], errs[i] = OpenPostgres(t.Context(), url) })
	}
	all.Wait()
	for i := range stores {
		opened(t, stores[i], errs[i])
	}
	return stores[0]
}

func opened(t *testing.T, s *Store, err error) *Store {
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBothDatabases(t *testing.T) {
	for name, open := range map[string]func(*testing.T) *Store{"sqlite": sqlite, "postgres": postgres} {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			t.Run("one replica settles a delivery", func(t *testing.T) { oneReplicaSettles(t, s) })
			t.Run("no update is lost", func(t *testing.T) { noUpdateIsLost(t, s) })
			t.Run("odd text names nothing", func(t *testing.T) {
				if _, err := s.Run(t.Context(), "run_\x00\xff"); !problem.Is(err, http.StatusNotFound) {
					t.Error(err)
				}
			})
			t.Run("search", func(t *testing.T) { wordsAreFound(t, s) })
			t.Run("callbacks", func(t *testing.T) { eachProjectsCallbacksAreListed(t, s) })
			t.Run("refusals", func(t *testing.T) { refusalsPushOutNothing(t, s) })
			t.Run("sessions", func(t *testing.T) { sessionsFollowTheirToken(t, s) })
			t.Run("tallies", func(t *testing.T) { eachRunIsTalliedOnce(t, s) })
			t.Run("a copy and back is the same", func(t *testing.T) { copyAndBack(t, s) })
		})
	}
}

func insertRun(t *testing.T, s *Store, owner string) string {
	o := order.Order{TaskPrompt: "a \x00 b", Attempts: 1, Limits: order.Limits{Duration: order.Duration(time.Minute)}, Labels: map[string]string{"team": "a"}}
	r := Record{State: run.New(run.NewID(), "default", o, time.Now()), Owner: owner}
	must(t, s.InsertRun(t.Context(), r, o))
	return r.Run.ID
}

// The writers take two runs in opposite orders, which is a deadlock in Postgres.
func noUpdateIsLost(t *testing.T, s *Store) {
	const counters Kind[int] = "counter"
	ctx, ids := t.Context(), []string{insertRun(t, s, ServerOwner), insertRun(t, s, ServerOwner)}
	var all errgroup.Group
	for i := range 4 {
		all.Go(func() error {
			return s.TransactRuns(ctx, func(q Queries) error {
				for _, id := range []string{ids[i%2], ids[1-i%2]} {
					r, err := q.Run(ctx, id)
					if r.Events++; err != nil {
						return err
					} else if err := q.SaveRun(ctx, r); err != nil {
						return err
					}
				}
				return nil
			})
		})
		all.Go(func() error {
			return s.Transact(ctx, func(q Queries) error {
				n, _ := counters.Get(ctx, q, "default", "n")
				return counters.Put(ctx, q, "default", "n", n+1)
			})
		})
	}
	must(t, all.Wait())
	r, _ := s.Run(ctx, ids[0])
	if n, _ := counters.Get(ctx, s.Queries, "default", "n"); n != 4 || r.Events != 4 {
		t.Errorf("4 writers counted to %d and %d", n, r.Events)
	}
}

func copyAndBack(t *testing.T, s *Store) {
	ctx, other := t.Context(), sqlite(t)
	for range 120 {
		insertRun(t, s, ServerOwner)
	}
	filter := Filter{Labels: map[string]string{"team": "a"}, Limit: 1000}
	before, err := s.Runs(ctx, filter)
	insertRun(t, s, "command-x")
	must(t, errors.Join(err, s.CopyTo(ctx, other, nil), other.Detach(ctx), other.CopyTo(ctx, s, nil)))
	after, err := s.Runs(ctx, filter)
	loads, _ := s.Loads(ctx)
	if err != nil || len(before) < 120 || !reflect.DeepEqual(before, after) || int(loads[0].Queued) != len(before) {
		t.Errorf("%d runs came back as %d, with the loads %v: %v", len(before), len(after), loads, err)
	}
}

func oneReplicaSettles(t *testing.T, s *Store) {
	ctx, now := t.Context(), time.Now()
	add := func() string {
		d, err := s.AddDelivery(ctx, "same", Delivery{Delivery: api.Delivery{Outcome: api.DeliveryPending}, Project: "default", Trigger: "t", Due: now})
		if err != nil {
			t.Fatal(err)
		}
		return d.ID
	}
	id, lease := add(), now.Add(time.Minute)
	frozen, _, _ := s.TakeDelivery(ctx, id, now, lease)
	if _, taken, _ := s.TakeDelivery(ctx, id, now, lease); taken || add() != id {
		t.Fatal("it was taken or stored twice")
	}
	next, _, _ := s.TakeDelivery(ctx, id, lease, lease.Add(time.Minute))
	if err := s.SaveDelivery(ctx, frozen); !errors.Is(err, ErrDeliveryLost) {
		t.Errorf("a superseded try saved: %v", err)
	}
	next.Outcome = api.DeliveryFailed
	if err := s.SaveDelivery(ctx, next); err != nil || add() == id {
		t.Errorf("one that failed is not tried again: %v", err)
	}
}
