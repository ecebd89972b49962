package gateway

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/integration"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/internal/state/vault"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

func (g *Gateway) integrationRoutes() {
	route(g, access.Admin, "POST /v1/integrations", conditional(huma.Operation{
		OperationID: "addIntegration", Summary: "Store a forge's credential", DefaultStatus: http.StatusCreated,
		RequestBody: document[forge.Integration](g), SkipValidateBody: true,
	}), func(ctx context.Context, project string, in *rawDocument) (*body[forge.Integration], error) {
		return reply(g.saveIntegration(ctx, project, "", in.RawBody))
	})
	route(g, access.Admin, "PUT /v1/integrations/{name}", conditional(huma.Operation{
		OperationID: "putIntegration", Summary: "Store a forge's credential, in place of any with that name", RequestBody: document[forge.Integration](g), SkipValidateBody: true,
	}), func(ctx context.Context, project string, in *namedDocument) (*body[forge.Integration], error) {
		return reply(g.saveIntegration(ctx, project, in.Name, in.RawBody))
	})
	route(g, access.Read, "GET /v1/integrations", huma.Operation{OperationID: "listIntegrations", Summary: "List integrations. No route gives out a credential"},
		func(ctx context.Context, project string, _ *none) (*body[[]forge.Integration], error) {
			all, err := integration.Stored.List(ctx, g.Vault, project)
			for n, i := range all {
				all[n] = i.Redacted()
			}
			return reply(all, err)
		})
	route(g, access.Read, "GET /v1/integrations/{name}", huma.Operation{OperationID: "getIntegration", Summary: "Read an integration, without its credential"},
		func(ctx context.Context, project string, in *NamePath) (*tagged[forge.Integration], error) {
			return readTagged(ctx, g, integration.Stored, project, in.Name, func() (forge.Integration, error) {
				i, err := integration.Stored.Get(ctx, g.Vault, project, in.Name)
				return i.Redacted(), err
			})
		})
	route(g, access.Admin, "POST /v1/integrations/{name}/test", huma.Operation{OperationID: "testIntegration", Summary: "Try a credential on its repositories. The error names each one that fails"}, g.testIntegration)
	route(g, access.Admin, "DELETE /v1/integrations/{name}", conditional(huma.Operation{OperationID: "deleteIntegration", Summary: "Delete an integration that nothing uses"}),
		func(ctx context.Context, project string, in *NamePath) (*none, error) {
			return nil, g.transactIfUnchanged(ctx, integration.Stored, project, in.Name, func(q store.Queries) error {
				if err := g.refuseIntegrationInUse(ctx, q, project, in.Name); err != nil {
					return err
				}
				return integration.Stored.Delete(ctx, g.Vault.In(q), project, in.Name)
			})
		})
	route(g, access.Submit, "POST /v1/runs/{id}/publish", huma.Operation{
		OperationID: "publish", Summary: "Try again to open a run's pull request", DefaultStatus: http.StatusAccepted,
	}, g.publish)
}

type publishInput struct {
	StartOnce
	Attempt int `query:"attempt" minimum:"0" maximum:"16" doc:"Another attempt than the one that the run kept. Its change is checked again in a new run, which opens a pull request of its own."`
}

func (g *Gateway) publish(ctx context.Context, project string, in *publishInput) (*accepted, error) {
	r, err := g.Store.ProjectRun(ctx, project, in.ID)
	if err != nil {
		return nil, err
	}
	kept := slices.IndexFunc(r.Run.Attempts, func(a run.Summary) bool { return a.Chosen })
	if in.Attempt != 0 && in.Attempt != max(kept, 0)+1 {
		return g.admit(ctx, bus.Submission{Project: project, Parent: in.ID, Attempt: in.Attempt, Order: in.keyed()})
	}
	again, err := bus.Republish.Ask(ctx, g.Bus, bus.RunRef{Project: project, ID: in.ID})
	return &accepted{Location: "/v1/runs/" + in.ID, Body: again}, err
}

// refuseExisting refuses to create a thing, unless reading it found nothing.
func refuseExisting(kind, name string, readErr error) error {
	if problem.Is(readErr, http.StatusNotFound) {
		return nil
	}
	return cmp.Or(readErr, error(problem.Conflict("there is already %s %q; choose another name, or replace that one", kind, name)))
}

// saveIntegration replaces the integration with a name, or with none creates one.
func (g *Gateway) saveIntegration(ctx context.Context, project, name string, data []byte) (i forge.Integration, err error) {
	file, err := input.Decode("", data, &i)
	if err != nil {
		return i, err
	}
	i.Name = cmp.Or(name, i.Name)
	if err := file.Locate(i.Complete()); err != nil {
		return i, err
	}
	err = g.transactIfUnchanged(ctx, integration.Stored, project, i.Name, func(q store.Queries) error {
		v := g.Vault.In(q)
		if name == "" {
			_, err := integration.Stored.Get(ctx, v, project, i.Name)
			if err := refuseExisting("an integration", i.Name, err); err != nil {
				return err
			}
			i.KeepKeys(forge.Integration{})
		} else if err := followStored(ctx, v, project, name, &i); err != nil {
			return err
		}
		return integration.Stored.Put(ctx, v, project, i.Name, i)
	})
	return i.Redacted(), err
}

// followStored gives an integration the keys of the one with this name, if there is one, and keeps it from taking over its API's address.
func followStored(ctx context.Context, v *vault.Vault, project, name string, i *forge.Integration) error {
	old, err := integration.Stored.Get(ctx, v, project, name)
	if problem.Is(err, http.StatusNotFound) {
		i.KeepKeys(forge.Integration{})
		return nil
	} else if err != nil {
		return err
	}
	i.KeepKeys(old)
	return i.Follow(old).Err()
}

type testIntegrationInput struct {
	NamePath
	Repository string `query:"repository" doc:"A path such as org/repo. The default is all that the integration covers."`
}

func (g *Gateway) testIntegration(ctx context.Context, project string, in *testIntegrationInput) (*body[api.IntegrationTest], error) {
	i, err := integration.Stored.Get(ctx, g.Vault, project, in.Name)
	if err != nil {
		return nil, err
	}
	if in.Repository != "" {
		return reply(g.forgeAccess(i).Try(ctx, in.Repository))
	}
	return reply(g.forgeAccess(i).Try(ctx))
}
