package gateway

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
func (g *Gateway) unsavedMessage(ctx context.Context, id string) string {
	if !g.Hosts.Roam() {
		return ""
	}
	t, err := catalog.Tenancies.Get(ctx, g.Vault, access.DefaultProject, id)
	if err != nil || t.Checkpoint == nil {
		return ""
	}
	return t.Checkpoint.Unsaved.String()
}

// discard takes a workspace that could not be saved back to its checkpoint, so that any node can wake it.
func (g *Gateway) discard(ctx context.Context, project string, in *IDPath) (*none, error) {
	w, err := g.usable(ctx, project, in.ID)
	if err != nil {
		return nil, err
	}
	if g.unsavedMessage(ctx, w.ID) == "" {
		return nil, problem.Conflict("all of %s is saved, so there is nothing to discard", in.ID)
	}
	if conn := g.dialOpen(ctx, w.ID); conn != nil {
		_ = conn.Close()
		if err := g.ask(ctx, w, w.ID+"/suspend", nil, nil); err != nil && !problem.Is(err, http.StatusServiceUnavailable) {
			return nil, fmt.Errorf("suspend the workspace: %w", err)
		}
	}
	return nil, g.Store.TransactOn(ctx, w.ID, func(q store.Queries) error {
		t, err := catalog.Tenancies.Get(ctx, g.Vault.In(q), access.DefaultProject, w.ID)
		switch {
		case err != nil || t.Checkpoint == nil || t.Checkpoint.Unsaved == nil: // It was saved after all.
			return err
		case time.Now().Before(t.Until):
			return problem.Conflict("a node still holds the workspace; try again in 15 seconds")
		}
		return catalog.Tenancies.Put(ctx, g.Vault.In(q), access.DefaultProject, w.ID, catalog.Tenancy{Checkpoint: new(t.Checkpoint.Detached())})
	})
}
