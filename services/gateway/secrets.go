package gateway

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/internal/state/vault"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/order"
)

// NamePath names a stored thing. It is exported, as embedded parameters must be.
type NamePath struct {
	Name string `path:"name"`
}

type namedBytes struct {
	NamePath
	RawBody []byte `contentType:"application/octet-stream"`
}

func (g *Gateway) secretRoutes() {
	route(g, access.Read, "GET /v1/secrets", huma.Operation{OperationID: "listSecrets", Summary: "List secrets' names. No route gives out a value"},
		func(ctx context.Context, project string, _ *none) (*body[[]api.Secret], error) {
			return reply(g.Vault.List(ctx, project))
		})
	route(g, access.Read, "GET /v1/secrets/{name}", huma.Operation{OperationID: "describeSecret", Summary: "Say when a secret was stored, and not what it is"},
		func(ctx context.Context, project string, in *NamePath) (*tagged[api.Secret], error) {
			return readTagged(ctx, g, vault.Secrets, project, in.Name, func() (api.Secret, error) {
				stored, err := vault.Secrets.Read(ctx, g.Store.Queries, project, in.Name)
				return api.Secret{Name: stored.Name, UpdatedAt: stored.UpdatedAt}, err
			})
		})
	route(g, access.Admin, "PUT /v1/secrets/{name}", conditional(huma.Operation{OperationID: "setSecret", Summary: "Store the body as a secret", MaxBodyBytes: 2 * vault.MaxBytes}),
		func(ctx context.Context, project string, in *namedBytes) (*none, error) {
			return nil, g.transactIfUnchanged(ctx, vault.Secrets, project, in.Name, func(q store.Queries) error {
				return g.Vault.In(q).Set(ctx, project, in.Name, in.RawBody)
			})
		})
	route(g, access.Admin, "DELETE /v1/secrets/{name}", conditional(huma.Operation{OperationID: "deleteSecret", Summary: "Delete a secret"}),
		func(ctx context.Context, project string, in *NamePath) (*none, error) {
			return nil, g.deleteUnused(ctx, vault.Secrets, project, order.FileSource{Kind: order.FileSecret, Name: in.Name}, func(q store.Queries) error {
				return g.Vault.In(q).Delete(ctx, project, in.Name)
			})
		})
}
