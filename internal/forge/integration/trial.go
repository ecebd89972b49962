package integration

import (
	"context"
	"net/http"
	"os"
	"strings"

	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

// Try makes the checks that come before a run's agent, on the repository that is named, or else on all that the
// integration covers. Its error names each one that fails, and each pattern that matches nothing.
func (a Access) Try(ctx context.Context, repositories ...string) (result api.IntegrationTest, err error) {
	if result.Account, err = a.Account(ctx, a.Guard); err != nil {
		return result, Problem(a.Integration, err)
	}
	c, err := a.expand(ctx, "repository", repositories)
	if err != nil {
		return result, err
	}
	dir, err := os.MkdirTemp("", "drydock-probe-")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(dir)
	empty, err := git.InitBare(ctx, dir)
	if err != nil {
		return result, err
	}
	var failures []failure
	result.Repositories, failures = c.onEach(func(path string) error { return a.tryRepository(ctx, empty, path) })
	var faults []string
	for _, f := range failures {
		faults = append(faults, f.path+": "+f.why)
	}
	if len(faults) == 0 && len(result.Repositories) == 0 {
		faults = append(faults, "all that it covers is archived")
	}
	if len(faults) > 0 {
		return result, problem.New(http.StatusFailedDependency, "integration %q works on %d of the %d repositories tried:\n%s", a.Name, len(result.Repositories), len(c.all()), strings.Join(faults, "\n"))
	}
	result.Untried = c.more
	return result, nil
}

func (a Access) tryRepository(ctx context.Context, empty git.Repo, path string) error {
	grant, err := a.Grant(ctx, a.Guard, a.Apps, path)
	if err != nil {
		return err
	}
	address, err := git.ParseAddress(a.CloneURL(path))
	if err != nil {
		return err
	}
	remote, err := git.Connect(ctx, address, git.Access{Guard: a.Guard, Credential: func(context.Context, string) (string, string, error) {
		user, password := grant.Login(address.Scheme == "ssh")
		return user, password, nil
	}})
	if err != nil {
		return err
	}
	defer remote.Close()
	base, err := remote.DefaultBranch(ctx)
	if err != nil {
		return err
	}
	client := grant.Open(a.Guard)
	author, err := grant.Author(ctx, client)
	if err != nil {
		return err
	}
	push := driver.Push{Branch: run.BranchOf(run.NewID()), Base: base, Creates: true, Author: author, Committer: author, Signed: grant.SigningKey != ""}
	return forge.Preflight(ctx, client, remote, empty, push)
}
