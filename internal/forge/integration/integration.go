// Package integration keeps what joins a project to its forges: credentials and triggers, both sealed
// and apart from its secrets, and the deliveries that the gateway leaves for the scheduler.
package integration

import (
	"context"
	"net/http"

	"github.com/drydock/drydock/internal/forge"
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
