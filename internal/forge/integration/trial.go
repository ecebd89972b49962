package integration

import (
	"context"
	"errors"
	"fmt"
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
	remote, err := a.connect(ctx, grant, address)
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
	if err := forge.Preflight(ctx, client, remote, empty, push); err != nil {
		return err
	}
	if client == nil || grant.SSHKey == "" {
		return nil
	}
	overSSH, err := sshAddress(ctx, client, address.Host)
	if err != nil {
		return err
	}
	if err := a.tryPush(ctx, empty, grant, overSSH, push.Branch); err != nil {
		return fmt.Errorf("the token works, but the ssh key cannot push to %s: %w", overSSH, err)
	}
	return nil
}

// sshAddress takes the account, the port and the path from the forge. The key is used for no host but the integration's.
func sshAddress(ctx context.Context, client driver.Client, host string) (git.Address, error) {
	given, err := client.SSHAddress(ctx)
	if err != nil {
		return git.Address{}, err
	}
	address, err := git.ParseAddress(given)
	if err != nil || address.Scheme != "ssh" {
		return git.Address{}, errors.New("the forge gives no ssh address for it; turn on ssh there, or remove the integration's ssh key")
	}
	address.Host = host
	return address, nil
}

func (a Access) tryPush(ctx context.Context, empty git.Repo, grant forge.Grant, address git.Address, branch string) error {
	remote, err := a.connect(ctx, grant, address)
	if err != nil {
		return err
	}
	defer remote.Close()
	return remote.TryPush(ctx, empty, branch)
}

func (a Access) connect(ctx context.Context, grant forge.Grant, address git.Address) (*git.Remote, error) {
	return git.Connect(ctx, address, git.Access{Guard: a.Guard, Credential: func(context.Context, string) (string, string, error) {
		user, password := grant.Login(address.Scheme == "ssh")
		return user, password, nil
	}})
}
