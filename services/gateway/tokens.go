package gateway

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
)

func (g *Gateway) tokenRoutes() {
	route(g, access.Admin, "POST /v1/tokens", huma.Operation{OperationID: "createToken", Summary: "Make a token", DefaultStatus: http.StatusCreated}, g.createToken)
	route(g, access.Admin, "GET /v1/tokens", huma.Operation{OperationID: "listTokens", Summary: "List the project's tokens; for an operator, every project's"},
		func(ctx context.Context, _ string, _ *none) (*body[[]access.Token], error) {
			return reply(g.Store.Tokens(ctx, reach(ctx)))
		})
	route(g, access.Admin, "DELETE /v1/tokens/{id}", huma.Operation{OperationID: "revokeToken", Summary: "Revoke a token"},
		func(ctx context.Context, _ string, in *IDPath) (*none, error) {
			return nil, g.Store.RevokeToken(ctx, reach(ctx), in.ID)
		})
	route(g, access.Operator, "GET /v1/projects", huma.Operation{OperationID: "listProjects", Summary: "List the projects"},
		func(ctx context.Context, _ string, _ *none) (*body[[]access.Project], error) {
			return reply(g.Store.Projects(ctx))
		})
	route(g, access.Operator, "GET /v1/projects/{name}", huma.Operation{OperationID: "getProject", Summary: "Read a project's quota"},
		func(ctx context.Context, _ string, in *NamePath) (*tagged[access.Project], error) {
			return readTagged(ctx, g, projectVersions, "", in.Name, func() (access.Project, error) { return g.Store.Project(ctx, in.Name) })
		})
	route(g, access.Operator, "PUT /v1/projects/{name}", conditional(huma.Operation{
		OperationID: "putProject", Summary: "Create a project, or replace its quota", RequestBody: document[access.Quota](g), SkipValidateBody: true,
	}), g.putProject)
}

// reach is the project whose tokens the caller manages, or "" for all.
func reach(ctx context.Context) string {
	if caller(ctx).Allows(access.Operator) {
		return ""
	}
	return caller(ctx).Project
}

func (g *Gateway) createToken(ctx context.Context, project string, in *body[api.TokenRequest]) (*body[api.NewToken], error) {
	if other := in.Body.Project; other != "" && other != project {
		if reach(ctx) != "" {
			return nil, forbidden(caller(ctx), access.Operator)
		}
		var ps input.Problems
		access.CheckProject(&ps, "project", other)
		if len(ps) > 0 {
			return nil, ps
		}
		if err := g.Store.EnsureProject(ctx, other); err != nil {
			return nil, err
		}
		project = other
	}
	token, value := access.NewToken(in.Body.Name, project, in.Body.Scope, time.Now())
	if in.Body.ExpiresIn > 0 {
		token.ExpiresAt = token.CreatedAt.Add(time.Duration(in.Body.ExpiresIn))
	}
	// A token cannot give itself a longer life through another.
	if own := caller(ctx).ExpiresAt; !own.IsZero() && (token.ExpiresAt.IsZero() || token.ExpiresAt.After(own)) {
		token.ExpiresAt = own
	}
	return reply(api.NewToken{Token: token, Value: value}, g.Store.PutToken(ctx, token, value))
}

// namedDocument is a named thing whose body is YAML or JSON.
type namedDocument struct {
	NamePath
	RawBody []byte `contentType:"application/yaml"`
}

func (g *Gateway) putProject(ctx context.Context, _ string, in *namedDocument) (*body[access.Project], error) {
	p := access.Project{Name: in.Name}
	file, err := input.Decode("", in.RawBody, &p.Quota)
	if err != nil {
		return nil, err
	}
	var ps input.Problems
	access.CheckProject(&ps, "name", p.Name)
	p.Quota.Check(&ps)
	if len(ps) > 0 {
		return nil, file.Locate(ps)
	}
	return reply(p, g.transactIfUnchanged(ctx, projectVersions, "", p.Name, func(q store.Queries) error { return q.PutProject(ctx, p) }))
}
