package scheduler

import (
	"cmp"
	"context"
	"slices"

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
