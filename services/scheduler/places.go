package scheduler

import (
	"context"
	"slices"

	"github.com/drydock/drydock/internal/state/bus"
)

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
