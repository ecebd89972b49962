package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/run"
)

const (
	tickEvery = time.Second
	// outboxDelay is how long a parcel is left to the replica that posted it.
	outboxDelay = 5 * time.Second
	// suspectGap is the time between the restarts of runs that may be what killed the server.
	suspectGap = 10 * time.Second
)

// watch sends again what was lost. Nothing on a run's normal path waits for it.
func (s *Scheduler) watch(ctx context.Context) {
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	// Workers cannot renew a lease while the scheduler, its database or the machine is down, so
	// leases count only after a stretch of health.
	healthySince, last := time.Now(), time.Now()
	for {
		select {
		case <-ctx.Done():
			ctx := context.WithoutCancel(ctx)
			warn(ctx, "sent messages stay in the outbox", s.clearOutbox(ctx))
			return
		case <-ticker.C:
		}
		now := time.Now().Round(0) // Wall time, which goes on while a laptop sleeps.
		if now.Sub(last) > run.Lease/3 {
			healthySince = now
		}
		last = now
		if err := s.tick(ctx, now, now.Sub(healthySince) > run.Lease/2); err != nil && ctx.Err() == nil {
			healthySince = now
			slog.WarnContext(ctx, "recovery pass failed", "error", err)
		}
	}
}

// tick is one pass. Its error is for what stops every run: a step that fails holds up nothing else.
func (s *Scheduler) tick(ctx context.Context, now time.Time, leasesCount bool) error {
	if err := s.Bus.Ping(ctx); err != nil {
		return err
	}
	if err := s.clearOutbox(ctx); err != nil {
		return err
	}
	warn(ctx, "messages stay in the outbox", s.resend(ctx, now))
	if s.Elastic {
		warn(ctx, "could not count the workers' places", s.findPlaces(ctx))
	}
	if !s.Personal { // A quota may have been raised, or this replica may have more room than the last.
		warn(ctx, "could not start queued runs", s.transact(ctx, func(t *transaction) error { return t.dispatch(ctx) }))
	}
	overdue, err := s.Store.Overdue(ctx, s.Owner, now)
	if err != nil {
		return err
	}
	for _, id := range overdue {
		events := append(s.beats.unstored(id, time.Now()), run.Tick{SpareLeases: !leasesCount})
		_, err := s.step(ctx, id, events...)
		warn(ctx, "could not recover a run", err, "run", id)
	}
	return nil
}

// warn logs an error that the next pass may not meet again.
func warn(ctx context.Context, message string, err error, attributes ...any) {
	if err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, message, append(attributes, "error", err)...)
	}
}

func (s *Scheduler) resend(ctx context.Context, now time.Time) error {
	parcels, err := s.Store.Unsent(ctx, s.Owner, now.Add(-outboxDelay))
	if err != nil {
		return err
	}
	for _, parcel := range parcels {
		if err := s.send(ctx, parcel); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scheduler) clearOutbox(ctx context.Context) error {
	s.mu.Lock()
	sent := s.sent
	s.sent = nil
	s.mu.Unlock()
	if len(sent) == 0 {
		return nil
	}
	return s.Store.TransactRuns(ctx, func(q store.Queries) error { return q.Sent(ctx, sent) })
}

// Resume is for a server that has just started with all its workers, and so knows that the tasks
// which were under way have none. They start again at once, without waiting for their leases to end.
//
// Runs that have been through this before start one after another, and first the one that began last
// before the server died. If one of them is what kills it, that one then uses up its tries alone.
func (s *Scheduler) Resume(ctx context.Context) error {
	ids, err := s.Store.Active(ctx, s.Owner)
	if err != nil {
		return err
	}
	began := map[string]time.Time{}
	for _, id := range ids {
		r, _ := s.Store.Run(ctx, id) // Its step reports one that cannot be read.
		if suspect, since := r.Suspicion(); suspect {
			began[id] = since
		}
	}
	suspects := slices.SortedFunc(maps.Keys(began), func(a, b string) int { return began[b].Compare(began[a]) })
	for _, id := range ids {
		turn := max(slices.Index(suspects, id), 0)
		_, err := s.step(ctx, id, run.Orphaned{Wait: time.Duration(turn) * suspectGap})
		warn(ctx, "could not resume a run, which now waits for its leases to end", err, "run", id)
	}
	return context.Cause(ctx)
}

// Adopt takes over the unfinished runs of an owner that died with all its workers, and returns the
// ids of those that it took, even with an error. They are ended, not resumed: nobody waits for them,
// and their agents cost money.
func (s *Scheduler) Adopt(ctx context.Context, dead string) (adopted []string, err error) {
	ids, err := s.Store.Unfinished(ctx, dead)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, id := range ids {
		if err := s.adopt(ctx, id); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", id, err))
			continue
		}
		adopted = append(adopted, id)
	}
	failures = append(failures, s.Store.TransactRuns(ctx, func(q store.Queries) error { return q.DiscardOutbox(ctx, dead) }))
	return adopted, errors.Join(failures...)
}

func (s *Scheduler) adopt(ctx context.Context, id string) error {
	killed := run.Stopped{Status: run.Error, Reason: run.ReasonInternal, Message: "the drydock command that carried out this run was killed"}
	return s.transact(ctx, func(t *transaction) error {
		r, err := t.load(ctx, id)
		if err != nil {
			return err
		}
		r.Owner = s.Owner
		return t.step(ctx, &r, killed, run.Orphaned{})
	})
}
