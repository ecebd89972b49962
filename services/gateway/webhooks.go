package gateway

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/integration"
	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/problem"
)

func (g *Gateway) webhookRoutes() {
	route(g, access.Read, "GET /v1/triggers/{name}/webhook", huma.Operation{
		OperationID: "getWebhook", Summary: "Say what a trigger's webhook must send, and where Drydock made it",
	}, g.getWebhook)
	route(g, access.Admin, "POST /v1/triggers/{name}/webhook", huma.Operation{
		OperationID: "makeWebhook", Summary: "Make a trigger's webhook on its forge, or bring it up to date. Each repository can fail by itself",
		RequestBody: document[api.Wiring](g), SkipValidateBody: true,
	}, g.makeWebhook)
	route(g, access.Admin, "POST /v1/triggers/{name}/secret", huma.Operation{
		OperationID: "replaceTriggerSecret", Summary: "Replace a trigger's secret, also in the webhooks that Drydock made. It is shown this once",
	}, g.replaceTriggerSecret)
}

func (g *Gateway) forgeAccess(i forge.Integration) integration.Access {
	return integration.Access{Integration: i, Guard: g.Guard, Apps: &g.apps}
}

// hooked reads a trigger that takes webhooks, and those that Drydock made for it.
func (g *Gateway) hooked(ctx context.Context, q store.Queries, project, name string) (trigger.Trigger, integration.Wiring, error) {
	t, err := integration.Triggers.Get(ctx, g.Vault.In(q), project, name)
	if err != nil {
		return t, integration.Wiring{}, err
	}
	if t.Kind == trigger.Cron {
		return t, integration.Wiring{}, problem.Conflict("the trigger %q is a schedule, which has no webhook", name)
	}
	w, err := integration.WiringOf(ctx, g.Vault.In(q), project, name)
	return t, w, err
}

func (g *Gateway) getWebhook(ctx context.Context, project string, in *NamePath) (*body[api.Webhook], error) {
	t, w, err := g.hooked(ctx, g.Store.Queries, project, in.Name)
	return reply(w.Describe(t, nil), err)
}

func (g *Gateway) makeWebhook(ctx context.Context, project string, in *namedDocument) (*body[api.Webhook], error) {
	t, _, err := g.hooked(ctx, g.Store.Queries, project, in.Name)
	if err != nil {
		return nil, err
	}
	if !t.FromForge() {
		return nil, problem.Conflict("the trigger %q is not a forge's; give its address and its secret to the program that sends its events", in.Name)
	}
	var asked api.Wiring
	if _, err := input.Decode("", in.RawBody, &asked); err != nil {
		return nil, err
	}
	return reply(g.wire(ctx, project, t, asked))
}

func (g *Gateway) wire(ctx context.Context, project string, t trigger.Trigger, asked api.Wiring) (described api.Webhook, _ error) {
	site, err := integration.SiteOf(ctx, g.Vault, g.Guard, &g.apps, project, t)
	if err != nil {
		return described, err
	}
	made, failures, err := g.forgeAccess(site.Integration).Wire(ctx, t, asked)
	if err != nil {
		return described, err
	}
	ctx = context.WithoutCancel(ctx) // They are on the forge now.
	err = g.Store.Transact(ctx, func(q store.Queries) error {
		current, w, err := g.hooked(ctx, q, project, t.Name)
		if err != nil {
			return err
		}
		w = w.With(made)
		described = w.Describe(current, failures)
		return integration.Wirings.Put(ctx, g.Vault.In(q), project, t.Name, w)
	})
	return described, err
}

func (g *Gateway) replaceTriggerSecret(ctx context.Context, project string, in *NamePath) (*body[api.Webhook], error) {
	var t trigger.Trigger
	var w integration.Wiring
	err := g.Store.Transact(ctx, func(q store.Queries) (err error) {
		if t, w, err = g.hooked(ctx, q, project, in.Name); err != nil {
			return err
		}
		t.Secret = trigger.NewSecret()
		return integration.Triggers.Put(ctx, g.Vault.In(q), project, t.Name, t)
	})
	if err != nil {
		return nil, err
	}
	described := w.Describe(t, nil)
	if t.FromForge() && len(w.Made) > 0 {
		// Whatever happens now, the caller must get the secret. A webhook that keeps the old one is described as out of date.
		if updated, err := g.wire(ctx, project, t, api.Wiring{Server: w.Server, Repositories: w.Repositories()}); err == nil {
			described = updated
		}
	}
	described.Secret = t.Secret
	return reply(described, nil)
}
