package gateway

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/score"
	"github.com/drydock/drydock/pkg/template"
)

const (
	suites store.Kind[score.Suite] = "suite"
	// attachmentLife is how long new orders can name an attachment. A run keeps those that it has.
	attachmentLife = 14 * 24 * time.Hour
)

func (g *Gateway) suiteRoutes() {
	route(g, access.Read, "GET /v1/suites", huma.Operation{OperationID: "listSuites", Summary: "List suites, newest first"},
		func(ctx context.Context, project string, _ *none) (*body[[]score.Suite], error) {
			all, err := suites.Values(ctx, g.Store.Queries, project)
			slices.SortStableFunc(all, func(a, b score.Suite) int { return b.CreatedAt.Compare(a.CreatedAt) })
			return reply(append([]score.Suite{}, all...), err)
		})
	route(g, access.Read, "GET /v1/suites/{id}", huma.Operation{OperationID: "getSuite", Summary: "Read a suite's matrix and standings, as they stand"}, g.getSuite)
	route(g, access.Submit, "PUT /v1/suites/{id}", huma.Operation{OperationID: "saveSuite", Summary: "Store a suite's shape. Its executions are the runs with its labels"}, g.saveSuite)
	route(g, access.Admin, "DELETE /v1/suites/{id}", huma.Operation{OperationID: "deleteSuite", Summary: "Forget a suite, and leave its runs"},
		func(ctx context.Context, project string, in *IDPath) (*none, error) {
			return nil, suites.Delete(ctx, g.Store.Queries, project, in.ID)
		})
	route(g, access.Submit, "POST /v1/attachments/{digest}", huma.Operation{OperationID: "addAttachment", Summary: "Let orders name a blob that was sent, as the document sha256-{digest}"}, g.attach)
}

type suiteInput struct {
	IDPath
	Body score.Suite
}

func (g *Gateway) saveSuite(ctx context.Context, project string, in *suiteInput) (*none, error) {
	var ps input.Problems
	s := in.Body
	s.ID = in.ID
	for field, names := range map[string][]string{"id": {s.ID}, "cases": s.Cases, "runners": s.Runners} {
		for _, name := range names {
			order.CheckName(&ps, field, name)
		}
	}
	if s.Size() > score.MaxExecutions || len(s.Runners) > 1000 {
		ps.Add("cases", "a suite can have %d executions, and 1000 runners", score.MaxExecutions)
	}
	if len(ps) > 0 {
		return nil, ps
	}
	return nil, suites.Put(ctx, g.Store.Queries, project, s.ID, s)
}

func (g *Gateway) getSuite(ctx context.Context, project string, in *IDPath) (*body[score.Results], error) {
	s, err := suites.Get(ctx, g.Store.Queries, project, in.ID)
	if err != nil {
		return nil, err
	}
	latest := map[score.Cell]score.Execution{}
	filter := store.Filter{Project: project, Labels: map[string]string{score.SuiteLabel: s.ID}, Limit: 500}
	for {
		page, err := g.Store.Runs(ctx, filter)
		if err != nil || len(page) == 0 {
			return reply(score.Tally(s, latest), err)
		}
		for _, r := range page {
			// A run that someone continued or ran again has the labels too. It is newer, and does not count.
			if e := score.Of(r.Run); e.Tries >= latest[e.Cell].Tries {
				latest[e.Cell] = e
			}
			filter.Before = r.Run.ID
		}
	}
}

type attachInput struct {
	Digest string `path:"digest" pattern:"^[0-9a-f]{64}$"`
}

func (g *Gateway) attach(ctx context.Context, project string, in *attachInput) (*none, error) {
	if missing, err := g.lacking(ctx, project, in.Digest); err != nil {
		return nil, err
	} else if len(missing) > 0 {
		return nil, problem.New(http.StatusNotFound, "send it first, with PUT /v1/blobs/%s", in.Digest)
	}
	info, err := g.Blobs.Stat(ctx, blob.Key(in.Digest))
	if err != nil {
		return nil, err
	}
	d := template.Document{ID: api.AttachmentPrefix + in.Digest, Ref: blob.Ref{SHA256: in.Digest, Size: info.Size}}
	return nil, catalog.Documents.Put(ctx, g.Store.Queries, project, d.ID, d)
}

func isAttachment(d template.Document) bool {
	digest, ok := strings.CutPrefix(d.ID, api.AttachmentPrefix)
	return ok && digest == d.SHA256
}

// ExpireAttachments forgets those that no suite has sent of late.
func (g *Gateway) ExpireAttachments(ctx context.Context, project string) error {
	all, err := catalog.Documents.List(ctx, g.Store.Queries, project)
	for _, d := range all {
		if err == nil && isAttachment(d.Value) && time.Since(d.UpdatedAt) > attachmentLife {
			err = catalog.Documents.Delete(ctx, g.Store.Queries, project, d.Name)
		}
	}
	return err
}
