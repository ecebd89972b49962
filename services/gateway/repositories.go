package gateway

import (
	"context"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/integration"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
)

const maxRepositories = 1000

func (g *Gateway) repositoryRoutes() {
	route(g, access.Admin, "POST /v1/forge-repositories", huma.Operation{
		OperationID: "tryRepositories", Summary: "List what a credential can reach, before it is stored", RequestBody: document[forge.Integration](g), SkipValidateBody: true,
	}, func(ctx context.Context, project string, in *rawDocument) (*body[api.Repositories], error) {
		var i forge.Integration
		file, err := input.Decode("", in.RawBody, &i)
		if err != nil {
			return nil, err
		}
		replaced := i.Name
		i.Name, i.Repositories = "new", []string{"**"} // Neither need have been chosen yet.
		if err := file.Locate(i.Complete()); err != nil {
			return nil, err
		}
		if err := followStored(ctx, g.Vault, project, replaced, &i); err != nil {
			return nil, err
		}
		return g.reachable(ctx, i)
	})
	route(g, access.Admin, "GET /v1/integrations/{name}/repositories", huma.Operation{OperationID: "listRepositories", Summary: "List what an integration's credential can reach"},
		func(ctx context.Context, project string, in *NamePath) (*body[api.Repositories], error) {
			i, err := integration.Stored.Get(ctx, g.Vault, project, in.Name)
			if err != nil {
				return nil, err
			}
			return g.reachable(ctx, i)
		})
	route(g, access.Admin, "PATCH /v1/integrations/{name}", conditional(huma.Operation{
		OperationID: "chooseRepositories", Summary: "Change which repositories an integration is for", RequestBody: document[api.Coverage](g), SkipValidateBody: true,
	}), g.chooseRepositories)
}

func (g *Gateway) reachable(ctx context.Context, i forge.Integration) (*body[api.Repositories], error) {
	found := api.Repositories{Paths: []string{}}
	for path, err := range i.Reachable(ctx, g.Guard) {
		if err != nil {
			return nil, integration.Problem(i, err)
		}
		if found.More = len(found.Paths) == maxRepositories; found.More {
			break
		}
		found.Paths = append(found.Paths, path)
	}
	slices.Sort(found.Paths)
	return reply(found, nil)
}

func (g *Gateway) chooseRepositories(ctx context.Context, project string, in *namedDocument) (*body[forge.Integration], error) {
	var i forge.Integration
	err := g.transactIfUnchanged(ctx, integration.Stored, project, in.Name, func(q store.Queries) (err error) {
		if i, err = integration.Stored.Get(ctx, g.Vault.In(q), project, in.Name); err != nil {
			return err
		}
		var chosen api.Coverage
		file, err := input.Decode("", in.RawBody, &chosen)
		if err != nil {
			return err
		}
		i.Repositories = chosen.Repositories
		if err := file.Locate(i.Complete()); err != nil {
			return err
		}
		return integration.Stored.Put(ctx, g.Vault.In(q), project, i.Name, i)
	})
	return reply(i.Redacted(), err)
}
