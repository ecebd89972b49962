// Package integration keeps what joins a project to its forges: credentials and triggers, both sealed
// and apart from its secrets, and the deliveries that the gateway leaves for the scheduler.
package integration

import (
	"context"
	"net/http"

	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/state/vault"
	"github.com/drydock/drydock/pkg/problem"
)

// Stored holds them by name.
const Stored vault.Kind[forge.Integration] = "integration"

// Find returns the project's integration for the repository at address, and that repository's path.
// Both are zero if there is none.
func Find(ctx context.Context, v *vault.Vault, project, address string) (forge.Integration, string, error) {
	all, err := Stored.List(ctx, v, project)
	if err != nil {
		return forge.Integration{}, "", err
	}
	i, repository, _ := forge.Choose(all, address)
	return i, repository, nil
}

// Problem returns a forge's failure as a caller should see it: a refusal if it will last.
func Problem(i forge.Integration, err error) error {
	if err == nil {
		return nil
	}
	status := http.StatusBadGateway
	if forge.Lasting(err) {
		status = http.StatusFailedDependency
	}
	return problem.New(status, "integration %q: %v", i.Name, err)
}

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
