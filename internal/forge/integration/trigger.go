package integration

import (
	"context"

	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/state/vault"
	"github.com/drydock/drydock/pkg/problem"
)

// Triggers holds a project's triggers by name. They are sealed for their webhooks' secrets.
const Triggers vault.Kind[trigger.Trigger] = "trigger"

// SiteOf returns a trigger's integration. It is zero if the trigger names none.
func SiteOf(ctx context.Context, v *vault.Vault, guard *egress.Guard, apps *forge.Apps, project string, t trigger.Trigger) (trigger.Site, error) {
	if t.Integration == "" {
		return trigger.Site{}, nil
	}
	i, err := Stored.Get(ctx, v, project, t.Integration)
	if err == nil && t.FromForge() && i.Type != t.Kind {
		err = problem.Conflict("the integration %q is now of type %s; add the trigger again", i.Name, i.Type)
	}
	return trigger.Site{Integration: i, Open: func(ctx context.Context, repository string) (driver.Client, error) {
		grant, err := i.Grant(ctx, guard, apps, repository)
		return grant.Open(guard), err
	}}, err
}
