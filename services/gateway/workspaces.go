package gateway

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
)

// Workspaces is the service behind the routes of persistent workspaces. A name may be an id.
type Workspaces interface {
	ChangeSoFar(ctx context.Context, r store.Record, attempt int) (run.Change, error)
	Create(ctx context.Context, project, idempotencyKey string, document []byte) (workspace.Workspace, error)
	List(ctx context.Context, project string) ([]workspace.Workspace, error)
	Get(ctx context.Context, project, name string) (workspace.Workspace, error)
	Delete(ctx context.Context, project, name string) error
	Fork(ctx context.Context, project, name, idempotencyKey string, own workspace.Fork) (workspace.Workspace, error)
	Discard(ctx context.Context, project, name string) error
	Pull(ctx context.Context, project, name, session string, to order.Revision) (workspace.Pulled, error)
	Submission(ctx context.Context, project, name string, s workspace.Submission) (*bus.Submission, error)
	Diff(ctx context.Context, project, name, from, to string) (io.ReadCloser, error)
	Proxy(ctx context.Context, project, name, path string, mayWake bool) (http.Handler, error)
}

// MakeOnce is for a route that makes a workspace. It is exported, as embedded parameters must be.
type MakeOnce struct {
	Key string `header:"Idempotency-Key" doc:"The same request with the same key gives the same workspace."`
}

type createWorkspaceInput struct {
	MakeOnce
	RawBody []byte `contentType:"application/yaml"`
}

type forkInput struct {
	IDPath
	MakeOnce
	Stream
}

func (g *Gateway) workspaceRoutes() {
	optional := func(b *huma.RequestBody) *huma.RequestBody { b.Required = false; return b }
	route(g, access.Submit, "POST /v1/workspaces", huma.Operation{
		OperationID: "createWorkspace", Summary: "Create a workspace, and answer when it is ready", DefaultStatus: http.StatusCreated,
		RequestBody: document[workspace.Request](g), SkipValidateBody: true,
	}, func(ctx context.Context, project string, in *createWorkspaceInput) (*body[workspace.Workspace], error) {
		return reply(g.Workspaces.Create(ctx, project, in.Key, in.RawBody))
	})
	route(g, access.Read, "GET /v1/workspaces", huma.Operation{OperationID: "listWorkspaces", Summary: "List the workspaces, oldest first"},
		func(ctx context.Context, project string, _ *none) (*body[[]workspace.Workspace], error) {
			return reply(g.Workspaces.List(ctx, project))
		})
	route(g, access.Read, "GET /v1/workspaces/{id}", huma.Operation{OperationID: "getWorkspace", Summary: "Read a workspace, by its id or its name"},
		func(ctx context.Context, project string, in *IDPath) (*body[workspace.Workspace], error) {
			return reply(g.Workspaces.Get(ctx, project, in.ID))
		})
	route(g, access.Submit, "DELETE /v1/workspaces/{id}", huma.Operation{OperationID: "deleteWorkspace", Summary: "Delete a workspace, with its files and its history"},
		func(ctx context.Context, project string, in *IDPath) (*none, error) {
			return nil, g.Workspaces.Delete(ctx, project, in.ID)
		})
	route(g, access.Submit, "POST /v1/workspaces/{id}/fork", huma.Operation{
		OperationID: "fork", Summary: "Copy a workspace, with its files and its history", DefaultStatus: http.StatusCreated, RequestBody: optional(document[workspace.Fork](g)),
	}, g.fork)
	route(g, access.Submit, "POST /v1/workspaces/{id}/discard", huma.Operation{
		OperationID: "discardUnsaved", Summary: "Give up the work that a cluster's node could not save, and go back to the last checkpoint",
	}, func(ctx context.Context, project string, in *IDPath) (*none, error) {
		return nil, g.Workspaces.Discard(ctx, project, in.ID)
	})
	route(g, access.Submit, "POST /v1/workspaces/{id}/pull", huma.Operation{
		OperationID: "pull", Summary: "Merge the source's new commits into a workspace", RequestBody: optional(document[order.Revision](g)),
	}, g.pull)
	route(g, access.Submit, "POST /v1/workspaces/{id}/submit", huma.Operation{
		OperationID: "submitWorkspace", Summary: "Start a run that verifies the workspace's change", DefaultStatus: http.StatusAccepted, RequestBody: optional(document[workspace.Submission](g)),
	}, g.submitWorkspace)
}

func (g *Gateway) fork(ctx context.Context, project string, in *forkInput) (*body[workspace.Workspace], error) {
	var own workspace.Fork
	if err := input.DecodeBody(in.request.Body, &own); err != nil {
		return nil, err
	}
	return reply(g.Workspaces.Fork(ctx, project, in.ID, in.Key, own))
}

func (g *Gateway) pull(ctx context.Context, project string, in *toolInput) (*body[workspace.Pulled], error) {
	var to order.Revision
	if err := input.DecodeBody(in.request.Body, &to); err != nil {
		return nil, err
	}
	return reply(g.Workspaces.Pull(ctx, project, in.ID, in.Session, to))
}

type submitWorkspaceInput struct {
	StartOnce
	Stream
}

func (g *Gateway) submitWorkspace(ctx context.Context, project string, in *submitWorkspaceInput) (*accepted, error) {
	var asked workspace.Submission
	if err := input.DecodeBody(in.request.Body, &asked); err != nil {
		return nil, err
	}
	submission, err := g.Workspaces.Submission(ctx, project, in.ID, asked)
	if err != nil {
		return nil, err
	}
	submission.Order.IdempotencyKey = in.Key
	return g.admit(ctx, *submission)
}
