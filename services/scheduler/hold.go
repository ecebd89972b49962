package scheduler

import (
	"context"
	"time"

	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/checkpoint"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
)

// hold gives a workspace to one host at a time. A host that lost its lease can save nothing more.
func (s *Scheduler) hold(ctx context.Context, r bus.HoldRequest) (taken *checkpoint.Checkpoint, err error) {
	err = s.Store.TransactOn(ctx, r.Workspace, func(q store.Queries) error {
		sealed, now := s.Vault.In(q), time.Now()
		t, err := catalog.Tenancies.Get(ctx, sealed, access.DefaultProject, r.Workspace)
		switch {
		case unlessGone(err) != nil:
			return err
		case t.Holder == r.Holder:
		case r.Take && now.After(t.Until):
			t.Holder, t.Serial = r.Holder, 0
		case r.Release:
			return nil
		default:
			return problem.Conflict("the workspace is open on another node; try again")
		}
		t.Until = now.Add(bus.HoldTime)
		if r.Take {
			taken = t.Checkpoint
		}
		if r.Save != nil && r.Serial > t.Serial {
			t.Checkpoint, t.Serial = r.Save, r.Serial
		}
		if r.Release {
			if t = (catalog.Tenancy{Checkpoint: t.Checkpoint}); r.Forget || t.Checkpoint == nil {
				return unlessGone(catalog.Tenancies.Delete(ctx, sealed, access.DefaultProject, r.Workspace))
			}
		}
		return catalog.Tenancies.Put(ctx, sealed, access.DefaultProject, r.Workspace, t)
	})
	return taken, err
}
