package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/run"
)

// load reads a run. One that is unreadable and unfinished is ended, or it would keep its place, or stay
// at the head of its queue, for good.
func (t *transaction) load(ctx context.Context, id string) (store.Record, error) {
	r, cause := t.Run(ctx, id)
	if cause == nil && r.Run.ID != id {
		cause = store.ErrUnreadable
	}
	if !errors.Is(cause, store.ErrUnreadable) {
		return r, cause
	}
	r, err := t.BareRun(ctx, id)
	if err != nil {
		return r, err
	}
	r.Run.CreatedAt = t.now
	slog.ErrorContext(ctx, "a run's state is unreadable", "run", id, "error", cause)
	err = t.step(ctx, &r, run.Abandoned{Cause: store.ErrUnreadable})
	return r, err
}

// stepOrAbandon is run.Step, but a state that makes it panic ends its own run, and not the scheduler.
func stepOrAbandon(ctx context.Context, s run.State, event run.Event, now time.Time) (next run.State, effects run.Effects) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.ErrorContext(ctx, "a run's state is damaged", "run", s.Run.ID, "error", cause)
			next, effects = run.Step(s, run.Abandoned{Cause: fmt.Errorf("%v", cause)}, now)
		}
	}()
	return run.Step(s, event, now)
}
