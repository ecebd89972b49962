package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/workspace"
)

// claimDelay is how long a host has to start on a new workspace, before its silence means that it died.
const claimDelay = 30 * time.Second

// idDocument is about a thing with an id, and has a body that is YAML or JSON, or none.
type idDocument struct {
	IDPath
	Stream
}

func (in *idDocument) decode(v any) error {
	data, err := io.ReadAll(io.LimitReader(in.request.Body, input.MaxBytes+1))
	if err == nil && len(data) > 0 {
		_, err = input.Decode("", data, v)
	}
	return err
}

func (g *Gateway) workspaceRoutes() {
	optional := func(b *huma.RequestBody) *huma.RequestBody { b.Required = false; return b }
	route(g, access.Submit, "POST /v1/workspaces", huma.Operation{
		OperationID: "createWorkspace", Summary: "Create a workspace, and answer when it is ready", DefaultStatus: http.StatusCreated,
		RequestBody: document[workspace.Request](g), SkipValidateBody: true,
	}, g.createWorkspace)
	route(g, access.Read, "GET /v1/workspaces", huma.Operation{OperationID: "listWorkspaces", Summary: "List the workspaces, oldest first"},
		func(ctx context.Context, project string, _ *none) (*body[[]workspace.Workspace], error) {
			records, err := catalog.Workspaces.Values(ctx, g.Store.Queries, project)
			all := []workspace.Workspace{}
			for _, w := range records {
				if !doomed(w) || g.erase(ctx, project, w) != nil {
					all = append(all, g.show(ctx, w))
				}
			}
			return reply(all, err)
		})
	route(g, access.Read, "GET /v1/workspaces/{id}", huma.Operation{OperationID: "getWorkspace", Summary: "Read a workspace, by its id or its name"},
		func(ctx context.Context, project string, in *IDPath) (*body[workspace.Workspace], error) {
			w, err := g.workspace(ctx, project, in.ID)
			if err != nil {
				return nil, err
			}
			return reply(g.show(ctx, w), nil)
		})
	route(g, access.Submit, "DELETE /v1/workspaces/{id}", huma.Operation{OperationID: "deleteWorkspace", Summary: "Delete a workspace, with its files and its history"},
		func(ctx context.Context, project string, in *IDPath) (*none, error) {
			w, err := g.library(project).Workspace(ctx, in.ID)
			if err != nil {
				return nil, err
			}
			if g.show(ctx, w).Phase == workspace.Pending {
				return nil, problem.Conflict("%s is still being created; stop the call that is creating it", in.ID)
			}
			return nil, g.erase(ctx, project, w)
		})
	route(g, access.Submit, "POST /v1/workspaces/{id}/fork", huma.Operation{
		OperationID: "fork", Summary: "Copy a workspace, with its files and its history", DefaultStatus: http.StatusCreated, RequestBody: optional(document[workspace.Fork](g)),
	}, g.fork)
	route(g, access.Submit, "POST /v1/workspaces/{id}/discard", huma.Operation{
		OperationID: "discardUnsaved", Summary: "Give up the work that a cluster's node could not save, and go back to the last checkpoint",
	}, g.discard)
	route(g, access.Submit, "POST /v1/workspaces/{id}/submit", huma.Operation{
		OperationID: "submitWorkspace", Summary: "Start a run that verifies the workspace's change", DefaultStatus: http.StatusAccepted, RequestBody: optional(document[workspace.Submission](g)),
	}, g.submitWorkspace)
}

// show adds the phase, which for a workspace that is ready is whether any host has it open.
func (g *Gateway) show(ctx context.Context, w workspace.Record) workspace.Workspace {
	conn := g.dialOpen(ctx, w.ID)
	if conn != nil {
		defer conn.Close()
	}
	if w.Message == "" {
		w.Message = g.unsavedMessage(ctx, w.ID)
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
func (g *Gateway) workspace(ctx context.Context, project, name string) (workspace.Record, error) {
	w, err := g.library(project).Workspace(ctx, name)
	if err == nil && w.Expired() {
		err = cmp.Or(g.erase(ctx, project, w), error(problem.NotFound("workspace", name)))
	}
	return w, err
}

// usable reads one that can take calls.
func (g *Gateway) usable(ctx context.Context, project, name string) (workspace.Record, error) {
	w, err := g.workspace(ctx, project, name)
	if err == nil && w.Phase != workspace.Suspended {
		err = problem.Conflict("the workspace %s is %s", name, g.show(ctx, w).Phase)
	}
	return w, err
}

// erase marks the workspace first, so that what a crash leaves is still known, and is finished later.
func (g *Gateway) erase(ctx context.Context, project string, w workspace.Record) error {
	ctx = context.WithoutCancel(ctx)
	w.Phase = workspace.Deleting
	if err := catalog.Workspaces.Put(ctx, g.Store.Queries, project, w.ID, w); err != nil {
		return err
	}
	host := workspace.AnyHost // There is no need to wake it.
	if conn := g.dialOpen(ctx, w.ID); conn != nil {
		host, _ = w.ID, conn.Close()
	}
	if err := g.ask(ctx, w, host+"/delete", nil, nil); err != nil {
		return err
	}
	return g.Store.Transact(ctx, func(q store.Queries) error {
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

// doomed reports whether a workspace's time is up, or its deletion may have been cut short.
func doomed(w workspace.Record) bool { return w.Expired() || w.Phase == workspace.Deleting }

// ExpireWorkspaces deletes those that are doomed.
func (g *Gateway) ExpireWorkspaces(ctx context.Context) error {
	all, err := catalog.Workspaces.Everywhere(ctx, g.Store.Queries)
	for _, w := range all {
		if doomed(w.Value) {
			err = errors.Join(err, g.erase(ctx, w.Project, w.Value))
		}
	}
	return err
}

// establish records a new workspace, has a host make it, and wakes it. After an error nothing is left.
func (g *Gateway) establish(ctx context.Context, project string, w workspace.Record, own workspace.Fork, build func(workspace.Record, *string) error) (*body[workspace.Workspace], error) {
	var ps input.Problems
	if own.Name != "" {
		order.CheckName(&ps, "name", own.Name)
	}
	if strings.HasPrefix(own.Name, "ws_") {
		ps.Add("name", "cannot start with ws_, as ids do")
	}
	if len(ps) > 0 {
		return nil, ps
	}
	// With no server, nothing may have come by to free the name.
	if holder, err := g.library(project).Workspace(ctx, own.Name); err == nil && doomed(holder) {
		if err := g.erase(ctx, project, holder); err != nil {
			return nil, err
		}
	}
	w.Name, w.Phase, w.CreatedAt, w.ExpiresAt = own.Name, workspace.Pending, time.Now().UTC(), time.Time{}
	err := g.Store.Transact(ctx, func(q store.Queries) error {
		if err := g.hasRoom(ctx, q, project); err != nil {
			return err
		}
		if w.Name != "" {
			if other, err := catalog.Names.Get(ctx, q, project, w.Name); !problem.Refused(err) {
				return cmp.Or(err, error(problem.Conflict("name: %s is already called %q", other, w.Name)))
			}
			if err := catalog.Names.Put(ctx, q, project, w.Name, w.ID); err != nil {
				return err
			}
		}
		return catalog.Workspaces.Put(ctx, q, project, w.ID, w)
	})
	if err != nil {
		return nil, err
	}
	if err = build(w, &w.BaseCommit); err == nil {
		w.Phase = workspace.Suspended
		if own.TTL > 0 {
			w.ExpiresAt = time.Now().UTC().Add(time.Duration(own.TTL))
		}
		err = catalog.Workspaces.Put(context.WithoutCancel(ctx), g.Store.Queries, project, w.ID, w)
	}
	if err != nil {
		return nil, errors.Join(err, g.erase(ctx, project, w))
	}
	if g.ask(ctx, w, w.ID+"/wake", nil, nil) == nil { // If it does not wake now, its first call will say why.
		w.Phase = workspace.Running
	}
	return reply(w.Workspace, nil)
}

func (g *Gateway) hasRoom(ctx context.Context, q store.Queries, project string) error {
	p, err := q.Project(ctx, project)
	if err != nil || g.Personal {
		return err
	}
	count, err := catalog.Workspaces.Count(ctx, q, project)
	if limit := cmp.Or(p.Quota.Workspaces, access.DefaultWorkspaces); count >= limit {
		return problem.Conflict("the project has its quota of %d workspaces; delete one first", limit)
	}
	return err
}

func (g *Gateway) fork(ctx context.Context, project string, in *idDocument) (*body[workspace.Workspace], error) {
	var own workspace.Fork
	parent, err := g.usable(ctx, project, in.ID)
	if err != nil {
		return nil, err
	}
	if err := in.decode(&own); err != nil {
		return nil, err
	}
	w := parent
	w.ID, w.Parent = workspace.NewID("ws"), parent.ID
	w.Dir = filepath.Join(filepath.Dir(parent.Dir), w.ID)
	return g.establish(ctx, project, w, own, func(w workspace.Record, base *string) error {
		return g.ask(ctx, parent, parent.ID+"/fork?id="+w.ID, nil, base)
	})
}
