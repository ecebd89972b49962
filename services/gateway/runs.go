package gateway

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/receipt"
	"github.com/drydock/drydock/pkg/run"
)

// IDPath names a thing by its id. It is exported, as embedded parameters must be.
type IDPath struct {
	ID string `path:"id"`
}

func (g *Gateway) runRoutes() {
	route(g, access.Submit, "POST /v1/work-orders", huma.Operation{
		OperationID: "submit", Summary: "Start a run", DefaultStatus: http.StatusAccepted,
		RequestBody: document[order.Order](g), SkipValidateBody: true,
	}, g.submit)
	route(g, access.Read, "GET /v1/runs", huma.Operation{OperationID: "listRuns", Summary: "List runs, newest first"}, g.listRuns)
	route(g, access.Read, "GET /v1/runs/{id}", huma.Operation{OperationID: "getRun", Summary: "Read a run"}, g.getRun)
	route(g, access.Read, "GET /v1/runs/{id}/order", huma.Operation{OperationID: "getOrder", Summary: "Read a run's order, with its defaults filled in"}, g.getOrder)
	route(g, access.Read, "GET /v1/runs/{id}/artifacts/{name...}", huma.Operation{OperationID: "getArtifact", Summary: "Download an artifact, or a range of it"}, g.getArtifact)
	route(g, access.Submit, "POST /v1/runs/{id}/cancel", huma.Operation{OperationID: "cancel", Summary: "Cancel a run"}, g.cancel)
	route(g, access.Submit, "POST /v1/runs/{id}/continue", huma.Operation{
		OperationID: "continue", Summary: "Start a run in which the agent goes on from this one's change", DefaultStatus: http.StatusAccepted,
	}, g.continueRun)
	route(g, access.Submit, "POST /v1/runs/{id}/again", huma.Operation{
		OperationID: "runAgain", Summary: "Start a run that is asked what this one was", DefaultStatus: http.StatusAccepted,
	}, g.runAgain)
	route(g, access.Submit, "POST /v1/runs/{id}/verify", huma.Operation{
		OperationID: "verify", Summary: "Check the receipt, and start a run that checks the change again", DefaultStatus: http.StatusAccepted,
	}, g.verify)
}

// document describes a body that the handler reads itself, as people write it: YAML or JSON.
func document[T any](g *Gateway) *huma.RequestBody {
	schema := g.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
	return &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/yaml": {Schema: schema}, "application/json": {Schema: schema}}}
}

type submitInput struct {
	Key     string `header:"Idempotency-Key" doc:"The same order with the same key gives the same run."`
	RawBody []byte `contentType:"application/yaml"`
}

type accepted struct {
	Location string `header:"Location"`
	Body     run.Run
}

func (g *Gateway) submit(ctx context.Context, project string, in *submitInput) (*accepted, error) {
	o, err := order.Parse("", in.RawBody)
	if err != nil {
		return nil, err
	}
	if key := strings.Trim(in.Key, `"`); key != "" {
		if o.IdempotencyKey != "" && o.IdempotencyKey != key {
			return nil, input.Refuse("idempotencyKey", "differs from the Idempotency-Key header; give one of them")
		}
		o.IdempotencyKey = key
	}
	return g.admit(ctx, bus.Submission{Project: project, Order: o})
}

func (g *Gateway) admit(ctx context.Context, sub bus.Submission) (*accepted, error) {
	sub.ID = run.NewID()
	r, err := bus.Submit.AskAnyReplica(ctx, g.Bus, sub)
	return &accepted{Location: "/v1/runs/" + r.ID, Body: r}, err
}

func (g *Gateway) getRun(ctx context.Context, project string, in *IDPath) (*body[run.Run], error) {
	r, err := g.Store.ProjectRun(ctx, project, in.ID)
	return reply(r.Run, err)
}

func (g *Gateway) getOrder(ctx context.Context, project string, in *IDPath) (*body[order.Order], error) {
	if _, err := g.Store.ProjectRun(ctx, project, in.ID); err != nil {
		return nil, err
	}
	o, err := g.Store.Order(ctx, in.ID)
	return reply(o.Redacted(), err)
}

func (g *Gateway) cancel(ctx context.Context, project string, in *IDPath) (*body[run.Run], error) {
	r, err := g.Store.ProjectRun(ctx, project, in.ID)
	if err != nil || r.Run.Status.Final() {
		return reply(r.Run, err)
	}
	owner, err := g.BusOf(r.Owner)
	if err != nil {
		return nil, err
	}
	return reply(bus.Cancel.AskAnyReplica(ctx, owner, bus.RunRef{Project: project, ID: in.ID}))
}

// StartOnce names what a new run starts from. It is exported, as embedded parameters must be.
type StartOnce struct {
	IDPath
	Key string `header:"Idempotency-Key" doc:"The same request with the same key gives the same run."`
}

// keyed is the order of a submission that takes all else from its parent.
func (in StartOnce) keyed() order.Order { return order.Order{IdempotencyKey: in.Key} }

type continueInput struct {
	StartOnce
	Body api.Feedback
}

func (g *Gateway) continueRun(ctx context.Context, project string, in *continueInput) (*accepted, error) {
	request := in.Body.Prompt
	if strings.TrimSpace(request) == "" {
		if in.Body.Onto == nil {
			return nil, input.Refuse("prompt", "required; say what the agent should do next")
		}
		request = run.RebaseRequest
	}
	onto, err := g.sourceAt(ctx, project, in.ID, in.Body.Onto)
	if err != nil {
		return nil, err
	}
	return g.admit(ctx, bus.Submission{Project: project, Parent: in.ID, Request: request, Onto: onto, Order: in.keyed()})
}

// sourceAt returns a run's source at another revision, or nil if none is asked for.
func (g *Gateway) sourceAt(ctx context.Context, project, id string, onto *order.Revision) (*order.Source, error) {
	if onto == nil {
		return nil, nil
	}
	if _, err := g.Store.ProjectRun(ctx, project, id); err != nil {
		return nil, err
	}
	o, err := g.Store.Order(ctx, id)
	if err != nil {
		return nil, err
	}
	if from := o.WorkspaceSource.Type; from == order.SourceTemplate || from == order.SourceDirectory {
		return nil, input.Refuse("onto", "the source of %s is a %s, which has no other commits", id, from)
	}
	source, err := o.WorkspaceSource.At(*onto, "onto")
	return &source, err
}

// runAgain works from the stored order, since the one that callers can read has lost its URLs' credentials.
func (g *Gateway) runAgain(ctx context.Context, project string, in *StartOnce) (*accepted, error) {
	r, err := g.Store.ProjectRun(ctx, project, in.ID)
	switch {
	case err != nil:
		return nil, err
	case r.Rules.VerifyOnly:
		return g.admit(ctx, bus.Submission{Project: project, Parent: in.ID, Order: in.keyed()})
	}
	o, err := g.Store.Order(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	if len(r.Requests) > 0 {
		sub := bus.Submission{Project: project, Parent: r.Run.Parent, Request: r.Requests[len(r.Requests)-1], Order: in.keyed()}
		if r.Rules.Rebased {
			sub.Onto = &o.WorkspaceSource
		}
		return g.admit(ctx, sub)
	}
	o.IdempotencyKey = in.Key
	return g.admit(ctx, bus.Submission{Project: project, Order: o, Untrusted: r.Rules.Untrusted})
}

type verifyInput struct {
	StartOnce
	Body *api.Recheck
}

func (g *Gateway) verify(ctx context.Context, project string, in *verifyInput) (*body[api.Verification], error) {
	r, err := g.Store.ProjectRun(ctx, project, in.ID)
	if err != nil {
		return nil, err
	}
	if o, err := g.Store.Order(ctx, in.ID); err == nil && o.InPlace != nil {
		return nil, problem.Conflict("%s was checked in its agent's sandbox, which is gone; run its order again", in.ID)
	}
	signed, err := g.checkReceipt(ctx, r)
	if err != nil {
		return nil, problem.Conflict("%s: %v", in.ID, err)
	}
	onto, err := g.sourceAt(ctx, project, in.ID, cmp.Or(in.Body, &api.Recheck{}).Onto)
	if err != nil {
		return nil, err
	}
	again, err := g.admit(ctx, bus.Submission{Project: project, Parent: in.ID, Onto: onto, Order: in.keyed()})
	return reply(api.Verification{Signed: signed.Predicate.Status, Run: again.Body}, err)
}

func (g *Gateway) checkReceipt(ctx context.Context, r store.Record) (s receipt.Statement, err error) {
	artifact, ok := r.Run.Artifact(run.ReceiptFile)
	if !ok {
		return s, problem.Conflict("a run gets its receipt when it ends, if it reached its agent")
	}
	var signed bytes.Buffer
	if err := blob.Copy(ctx, g.Blobs, artifact.SHA256, &signed); err != nil {
		return s, err
	}
	if s, err = receipt.Open(ctx, g.ReceiptKey, signed.Bytes()); err != nil {
		return s, err
	}
	o, err := g.Store.Order(ctx, r.Run.ID)
	if err != nil {
		return s, err
	}
	patch := r.Work().Change.Patch
	if err := blob.Copy(ctx, g.Blobs, patch.SHA256, io.Discard); err != nil { // Reading it checks its digest.
		return s, err
	}
	return s, s.Supports(receipt.For(r.Run, o, r.Prepared, patch))
}
