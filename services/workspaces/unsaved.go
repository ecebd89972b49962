package workspaces

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
)

// unsavedMessage says where a workspace has work that its checkpoint lacks, or is empty.
func (l *Lifecycle) unsavedMessage(ctx context.Context, id string) string {
	if !l.Hosts.Roam() {
		return ""
	}
	t, err := catalog.Tenancies.Get(ctx, l.Vault, access.DefaultProject, id)
	if err != nil || t.Checkpoint == nil {
		return ""
	}
	return t.Checkpoint.Unsaved.String()
}

// Discard takes a workspace that could not be saved back to its checkpoint, so that any node can wake it.
func (l *Lifecycle) Discard(ctx context.Context, project, name string) error {
	w, err := l.usable(ctx, project, name)
	if err != nil {
		return err
	}
	if l.unsavedMessage(ctx, w.ID) == "" {
		return problem.Conflict("all of %s is saved, so there is nothing to discard", name)
	}
	if conn := l.dialOpen(ctx, w.ID); conn != nil {
		_ = conn.Close()
		if err := l.ask(ctx, w, w.ID+"/suspend", nil, nil); err != nil && !problem.Is(err, http.StatusServiceUnavailable) {
			return fmt.Errorf("suspend the workspace: %w", err)
		}
	}
	return l.Store.TransactOn(ctx, w.ID, func(q store.Queries) error {
		t, err := catalog.Tenancies.Get(ctx, l.Vault.In(q), access.DefaultProject, w.ID)
		switch {
		case err != nil || t.Checkpoint == nil || t.Checkpoint.Unsaved == nil: // It was saved after all.
			return err
		case time.Now().Before(t.Until):
			return problem.Conflict("a node still holds the workspace; try again in 15 seconds")
		}
		return catalog.Tenancies.Put(ctx, l.Vault.In(q), access.DefaultProject, w.ID, catalog.Tenancy{Checkpoint: new(t.Checkpoint.Detached())})
	})
}
