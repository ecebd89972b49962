package gateway

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/integration"
	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/order"
)

// triggersThat names the project's triggers for which uses is true, for inUse.
func (g *Gateway) triggersThat(ctx context.Context, q store.Queries, project string, uses func(trigger.Trigger) bool) (users []string, _ error) {
	all, err := integration.Triggers.List(ctx, g.Vault.In(q), project)
	if err != nil {
		return nil, err
	}
	for _, t := range all {
		if uses(t) {
			users = append(users, "the trigger "+t.Name)
		}
	}
	return users, nil
}

// triggersOnProvider names those of every project.
func (g *Gateway) triggersOnProvider(ctx context.Context, q store.Queries, id string) (users []string, _ error) {
	projects, err := q.Projects(ctx)
	if err != nil {
		return nil, err
	}
	for _, project := range projects {
		own, err := g.triggersThat(ctx, q, project.Name, func(t trigger.Trigger) bool { return t.Order.Sandbox.Provider == id })
		if err != nil {
			return nil, err
		}
		for _, user := range own {
			users = append(users, user+" of "+project.Name)
		}
	}
	return users, nil
}

func (g *Gateway) triggersOnTemplate(ctx context.Context, q store.Queries, project, id string) ([]string, error) {
	return g.triggersThat(ctx, q, project, func(t trigger.Trigger) bool {
		return t.Order.Template == id || t.Order.WorkspaceSource.TemplateID == id
	})
}

// triggersOnFile names those that need a document or a secret.
func (g *Gateway) triggersOnFile(ctx context.Context, q store.Queries, project string, source order.FileSource) ([]string, error) {
	secrets, err := g.Vault.In(q).List(ctx, project)
	if err != nil {
		return nil, err
	}
	var stored []string
	for _, s := range secrets {
		stored = append(stored, s.Name)
	}
	return g.triggersThat(ctx, q, project, func(t trigger.Trigger) bool {
		if source.Kind == order.FileDocument {
			return namesDocument(t.Order, source.ID)
		}
		return slices.Contains(stored, source.Name) && (namesSecret(t.Order, source.Name) || isLastKey(t.Order, source.Name, stored))
	})
}

func namesDocument(o order.Order, id string) bool {
	for _, f := range o.Files {
		if f.Source.Kind == order.FileDocument && f.Source.ID == id {
			return true
		}
	}
	return false
}

func namesSecret(o order.Order, name string) bool {
	for _, named := range o.SecretNames() {
		if named == name {
			return true
		}
	}
	return o.Callback != nil && o.Callback.Secret == name
}

// isLastKey reports whether an order's agent signs in with this secret, which the order need not name, and has no other.
func isLastKey(o order.Order, name string, stored []string) bool {
	var keys []string
	for _, a := range agent.BuiltIn() {
		for _, c := range a.Credentials {
			if a.Name != o.Agent.Type || o.Agent.Model != "" && !strings.HasPrefix(o.Agent.Model, c.Models) {
				continue
			}
			if slices.ContainsFunc(o.Secrets, func(s order.Secret) bool { return s.Env != "" && s.Env == c.Name }) {
				return false
			}
			if slices.Contains(stored, c.Name) {
				keys = append(keys, c.Name)
			}
		}
	}
	return len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return key != name })
}

// refuseIntegrationInUse refuses to delete one that a trigger names, or that alone reaches a trigger's or a workspace's repository.
func (g *Gateway) refuseIntegrationInUse(ctx context.Context, q store.Queries, project, name string) error {
	all, err := integration.Stored.List(ctx, g.Vault.In(q), project)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(all), func(i forge.Integration) bool { return i.Name == name })
	needs := func(address string) bool {
		_, _, with := forge.Choose(all, address)
		_, _, without := forge.Choose(others, address)
		return with && !without
	}
	users, err := g.triggersThat(ctx, q, project, func(t trigger.Trigger) bool {
		return t.Integration == name || needs(t.Order.WorkspaceSource.Repository)
	})
	if err != nil {
		return err
	}
	workspaces, err := catalog.Workspaces.Values(ctx, q, project)
	if err != nil {
		return err
	}
	for _, w := range workspaces {
		if needs(w.Source) {
			users = append(users, "the workspace "+cmp.Or(w.Name, w.ID))
		}
	}
	return inUse("integration", name, users)
}
