// Package workspaces is the service that keeps persistent workspaces.
//
// It has two halves. Lifecycle, here, runs beside the gateway: it admits, records, forks, expires and deletes
// workspaces, and finds the host of each. Package host runs beside the executor, and keeps them open.
package workspaces

import (
	"context"
	"errors"
	"time"

	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/internal/state/vault"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/workspace"
)

// claimDelay is how long a host has to start on a new workspace, before its silence means that it died.
const claimDelay = 30 * time.Second

// Lifecycle implements gateway.Workspaces.
type Lifecycle struct {
	Store    *store.Store
	Vault    *vault.Vault
	Bus      *bus.Bus
	BusOf    func(owner string) (*bus.Bus, error) // The one that a run's tasks travel on.
	Hosts    Hosts
	Root     string // The root path of the provider that always exists.
	Personal bool   // Its only caller is the owner of the data directory.
}

func (l *Lifecycle) library(project string) catalog.Library {
	return catalog.Library{Queries: l.Store.Queries, Project: project}
}

// List returns a project's workspaces, oldest first, and deletes those whose time is up.
func (l *Lifecycle) List(ctx context.Context, project string) ([]workspace.Workspace, error) {
	records, err := catalog.Workspaces.Values(ctx, l.Store.Queries, project)
	all := []workspace.Workspace{}
	for _, w := range records {
		if !isToBeDeleted(w) || l.erase(ctx, project, w) != nil {
			all = append(all, l.show(ctx, w))
		}
	}
	return all, err
}

// Get reads a workspace by its id or its name, without waking it.
func (l *Lifecycle) Get(ctx context.Context, project, name string) (workspace.Workspace, error) {
	w, err := l.workspace(ctx, project, name)
	if err != nil {
		return workspace.Workspace{}, err
	}
	return l.show(ctx, w), nil
}

// Delete removes a workspace, with its files and its history.
func (l *Lifecycle) Delete(ctx context.Context, project, name string) error {
	w, err := l.library(project).Workspace(ctx, name)
	if err != nil {
		return err
	}
	if l.show(ctx, w).Phase == workspace.Pending {
		return problem.Conflict("%s is still being created; stop the call that is creating it", name)
	}
	return l.erase(ctx, project, w)
}

// show adds the phase, which for a workspace that is ready is whether any host has it open.
func (l *Lifecycle) show(ctx context.Context, w hosting.Record) workspace.Workspace {
	conn := l.dialOpen(ctx, w.ID)
	if conn != nil {
		defer conn.Close()
	}
	if w.Message == "" {
		w.Message = l.unsavedMessage(ctx, w.ID)
	}
	switch {
	case w.Phase == workspace.Suspended && conn != nil:
		w.Phase = workspace.Running
	case w.Phase == workspace.Pending && conn == nil && time.Since(w.CreatedAt) > claimDelay:
		w.Phase, w.Message = workspace.Failed, "Drydock was stopped while it created the workspace; delete it"
	}
	return w.Workspace
}

// workspace reads one whose time is not up.
func (l *Lifecycle) workspace(ctx context.Context, project, name string) (hosting.Record, error) {
	w, err := l.library(project).Workspace(ctx, name)
	if err == nil && w.Expired() {
		if err := l.erase(ctx, project, w); err != nil {
			return w, err
		}
		return w, problem.NotFound("workspace", name)
	}
	return w, err
}

// usable reads one that can take calls.
func (l *Lifecycle) usable(ctx context.Context, project, name string) (hosting.Record, error) {
	w, err := l.workspace(ctx, project, name)
	if err == nil && w.Phase != workspace.Suspended {
		err = problem.Conflict("the workspace %s is %s", name, l.show(ctx, w).Phase)
	}
	return w, err
}

// erase marks the workspace first, so that what a crash leaves is still known, and is finished later.
func (l *Lifecycle) erase(ctx context.Context, project string, w hosting.Record) error {
	ctx = context.WithoutCancel(ctx)
	w.Phase = workspace.Deleting
	if err := catalog.Workspaces.Put(ctx, l.Store.Queries, project, w.ID, w); err != nil {
		return err
	}
	host := hosting.AnyHost // There is no need to wake it.
	if conn := l.dialOpen(ctx, w.ID); conn != nil {
		host = w.ID
		_ = conn.Close()
	}
	if err := l.ask(ctx, w, host+"/delete", nil, nil); err != nil {
		return err
	}
	return l.Store.Transact(ctx, func(q store.Queries) error {
		if id, _ := catalog.Names.Get(ctx, q, project, w.Name); id == w.ID {
			if err := catalog.Names.Delete(ctx, q, project, w.Name); err != nil {
				return err
			}
		}
		if err := catalog.Workspaces.Delete(ctx, q, project, w.ID); !problem.Refused(err) {
			return err
		}
		return nil // Another call was first.
	})
}

// isToBeDeleted reports whether a workspace's time is up, or its deletion may have been cut short.
func isToBeDeleted(w hosting.Record) bool { return w.Expired() || w.Phase == workspace.Deleting }

// Expire deletes the workspaces whose time is up, and finishes deletions that were cut short.
func (l *Lifecycle) Expire(ctx context.Context) error {
	all, err := catalog.Workspaces.Everywhere(ctx, l.Store.Queries)
	for _, w := range all {
		if isToBeDeleted(w.Value) {
			err = errors.Join(err, l.erase(ctx, w.Project, w.Value))
		}
	}
	return err
}
