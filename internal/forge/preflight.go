package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
	"github.com/drydock/drydock/internal/git"
)

// Preflight finds what would keep a push from ending in a pull request, and changes nothing. c is nil for a remote
// that is no forge, and empty is any repository.
func Preflight(ctx context.Context, c driver.Client, remote *git.Remote, empty git.Repo, p driver.Push) error {
	if c != nil {
		may, err := c.MayPush(ctx)
		if err != nil {
			return err
		}
		if !may {
			return denied(errors.New("the credential cannot write to it; give its account write access"))
		}
	}
	if err := remote.TryPush(ctx, empty, p.Branch); err != nil {
		return fmt.Errorf("it takes no push; it needs a credential that may write: %w", err)
	}
	if c == nil {
		return nil
	}
	if p.Creates && p.Base != "" {
		if err := tryProposal(ctx, c, p.Base); err != nil {
			return err
		}
	}
	obstacles, err := c.Obstacles(ctx, p)
	if err != nil || len(obstacles) == 0 {
		return err
	}
	return denied(errors.New(strings.Join(obstacles, "; also, ")))
}

// tryProposal asks for a pull request from a branch to itself. No forge opens that, and each looks at the
// credential before it looks at the branches.
func tryProposal(ctx context.Context, c driver.Client, base string) error {
	_, err := c.Create(ctx, driver.Proposal{Head: base, Base: base, Title: "Drydock checks its access"})
	if rest.Answered(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone) {
		return fmt.Errorf("the credential can push, but cannot open a pull request; give it that permission, and see that the repository takes them: %w", err)
	}
	if Lasting(err) {
		return nil
	}
	return err
}

func denied(err error) error { return &git.RemoteError{Fault: git.Denied, Err: err} }

// Author returns who the grant's commits are from: its account, with the integration's address if it has one.
// c may be nil.
func (g Grant) Author(ctx context.Context, c driver.Client) (account git.Person, err error) {
	if c != nil {
		account, err = c.Author(ctx)
	}
	// A name is its owner's text, and these would end its place in a commit.
	plain := strings.NewReplacer("<", "", ">", "", "\n", " ", "\x00", "")
	return git.Person{
		Name:  cmp.Or(strings.TrimSpace(plain.Replace(account.Name)), "Drydock"),
		Email: cmp.Or(g.Email, plain.Replace(account.Email), "drydock@localhost"),
	}, err
}
