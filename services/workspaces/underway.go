package workspaces

import (
	"context"

	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

// ChangeSoFar returns a copy of what one attempt of an unfinished run has changed.
func (l *Lifecycle) ChangeSoFar(ctx context.Context, r store.Record, attempt int) (run.Change, error) {
	owner, err := l.BusOf(r.Owner)
	if err != nil {
		return run.Change{}, err
	}
	return owner.ChangeSoFar(ctx, attempt, func() (run.State, error) {
		latest, err := l.Store.Run(ctx, r.Run.ID)
		return latest.State, err
	})
}

// changeToOpen returns the change that a workspace made from a run starts with.
func (l *Lifecycle) changeToOpen(ctx context.Context, r store.Record) (run.Change, error) {
	switch {
	case r.Run.Kept:
		return r.Work().Change, nil
	case r.Run.Status.Final():
		return run.Change{}, problem.Conflict("%s is %s and its workspace is not kept; use keep: always, or put its change in a checkout with: drydock apply %[1]s", r.Run.ID, r.Run.Status)
	case r.Prepared.Snapshot == "":
		return run.Change{}, problem.Conflict("%s is %s, and has no workspace yet; try again once its agent has started", r.Run.ID, r.Run.Status)
	}
	return l.ChangeSoFar(ctx, r, r.Chosen)
}
