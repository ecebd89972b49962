// Package integration keeps each project's forge credentials, sealed, and apart from its secrets.
package integration

import (
	"context"
	"fmt"
	"net/http"

	"github.com/drydock/drydock/pkg/egress"
	"github.com/drydock/drydock/pkg/forge"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/vault"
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

// Open returns the API of a repository that an integration covers. It is nil if there is none.
func Open(ctx context.Context, guard *egress.Guard, apps *forge.Apps, i forge.Integration, repository string) (forge.Client, error) {
	grant, err := i.Grant(ctx, guard, apps, repository)
	return grant.Open(guard), err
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
	return problem.New(status, "%v", fmt.Errorf("integration %q: %w", i.Name, err))
}
