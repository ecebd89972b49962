package scheduler

import (
	"cmp"
	"context"
	"slices"

	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/run"
)

// dispatch starts queued runs while there is room. The project with the fewest active runs goes
// first, so a long queue in one project cannot starve another.
func (t *transaction) dispatch(ctx context.Context) error {
	locked, places := false, t.scheduler.places()
	for {
		lines, err := t.Lines(ctx, t.scheduler.Owner)
		if err != nil {
			return err
		}
		active := 0
		for _, l := range lines {
			active += l.Active
		}
		lines = slices.DeleteFunc(lines, func(l store.Line) bool {
			return l.Next == "" || l.Active >= cmp.Or(l.Project.Quota.Concurrency, places)
		})
		if len(lines) == 0 || active >= places {
			return nil
		}
		if !locked { // Only now, since taking the lock is a write; and then look again.
			if err := t.LockQueue(ctx); err != nil {
				return err
			}
			locked = true
			continue
		}
		next := slices.MinFunc(lines, func(a, b store.Line) int { return cmp.Or(cmp.Compare(a.Active, b.Active), cmp.Compare(a.Next, b.Next)) })
		r, err := t.load(ctx, next.Next)
		if err != nil {
			return err
		}
		if err := t.step(ctx, &r, run.Start{}); err != nil {
			return err
		}
	}
}

// places returns how many runs may be out of the queue at once.
func (s *Scheduler) places() int { return max(s.Concurrency, int(s.found.Load())) }

// findPlaces lets runs out for as long as the workers take their tickets. A few always wait in NATS, so
// that no worker idles and an autoscaler sees the demand; the rest wait in the database, where priority
// counts and their time limits do not run.
func (s *Scheduler) findPlaces(ctx context.Context) error {
	present, err := s.Bus.Workers(ctx)
	if err != nil {
		return err
	}
	executors := len(slices.DeleteFunc(present, func(p bus.Presence) bool { return !slices.Contains(p.Services, "executor") }))
	waiting, err := s.Bus.Backlog(ctx)
	if err != nil {
		return nil //nolint:nilerr // The stream is being made again, and the last figure will do until then.
	}
	loads, err := s.Store.Loads(ctx)
	places := int64(4*executors - waiting)
	for _, l := range loads {
		places += l.Active
	}
	if err == nil {
		s.found.Store(places)
	}
	return err
}
