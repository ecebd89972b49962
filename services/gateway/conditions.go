package gateway

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/etag"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/problem"
)

// versioned is a kind of thing that is stored by name. A missing one's version is a problem with status 404.
type versioned interface {
	Noun() string
	Version(ctx context.Context, q store.Queries, project, name string) (string, error)
}

// versionedByValue is a kind whose version does not come from a row of its own.
type versionedByValue struct {
	noun    string
	version func(ctx context.Context, q store.Queries, project, name string) (string, error)
}

func (k versionedByValue) Noun() string { return k.noun }

func (k versionedByValue) Version(ctx context.Context, q store.Queries, project, name string) (string, error) {
	return k.version(ctx, q, project, name)
}

var (
	templateVersions = versionedByValue{"template", func(ctx context.Context, q store.Queries, project, id string) (string, error) {
		t, err := catalog.Library{Queries: q, Project: project}.Template(ctx, id) // It may be a built-in one.
		return digest.Of(t), err
	}}
	documentVersions = versionedByValue{"document", func(ctx context.Context, q store.Queries, project, id string) (string, error) {
		d, err := catalog.Documents.Get(ctx, q, project, id)
		return d.SHA256, err // As its download has it.
	}}
	projectVersions = versionedByValue{"project", func(ctx context.Context, q store.Queries, _, name string) (string, error) {
		p, err := q.Project(ctx, name)
		return digest.Of(p), err
	}}
)

// tagged is a response with an ETag.
type tagged[T any] struct {
	ETag string `header:"ETag" doc:"For If-Match."`
	Body T
}

// readTagged takes the version first, so that a write in between makes the tag too old, and never too new.
func readTagged[T any](ctx context.Context, g *Gateway, kind versioned, project, name string, read func() (T, error)) (*tagged[T], error) {
	version, err := kind.Version(ctx, g.Store.Queries, project, name)
	if err != nil {
		return nil, err
	}
	value, err := read()
	return &tagged[T]{ETag: etag.Quote(version), Body: value}, err
}

type conditionsKey struct{}

// conditional is for a route that writes with transactIfUnchanged, or that hands its headers to a workspace's host.
func conditional(op huma.Operation) huma.Operation {
	text := &huma.Schema{Type: huma.TypeString}
	op.Parameters = append(op.Parameters,
		&huma.Param{Name: "If-Match", In: "header", Schema: text, Description: "The ETag that you read. The answer is 412 if it has been changed or deleted since."},
		&huma.Param{Name: "If-None-Match", In: "header", Schema: text, Description: "With *, the answer is 412 if it exists."})
	op.Middlewares = append(op.Middlewares, func(hc huma.Context, next func(huma.Context)) {
		r, _ := humago.Unwrap(hc)
		next(huma.WithValue(hc, conditionsKey{}, etag.ConditionsOf(r.Header)))
	})
	return op
}

// transactIfUnchanged calls write in a transaction, if the request's conditions hold there for the thing with this name.
func (g *Gateway) transactIfUnchanged(ctx context.Context, kind versioned, project, name string, write func(store.Queries) error) error {
	conditions, _ := ctx.Value(conditionsKey{}).(etag.Conditions)
	if !conditions.Any() {
		return g.Store.Transact(ctx, write)
	}
	return g.Store.Transact(ctx, func(q store.Queries) error {
		tag := ""
		if version, err := kind.Version(ctx, q, project, name); err == nil {
			tag = etag.Quote(version)
		} else if !problem.Is(err, http.StatusNotFound) {
			return err
		}
		if err := conditions.Check(kind.Noun(), name, tag); err != nil {
			return err
		}
		return write(q)
	})
}
