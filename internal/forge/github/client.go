package github

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

// Client is also the base of the clients of forges that imitate this API.
type Client struct {
	rest.API
	Repo  string // The repository's path in the API.
	grant driver.Grant
}

// NewClient returns the client of the grant's repository.
func NewClient(r rest.API, g driver.Grant) *Client { return &Client{r, "/repos/" + g.Repository, g} }

// Self implements driver.Client.
func (g *Client) Self(ctx context.Context) (driver.Account, error) {
	if g.grant.Bot != "" {
		return driver.Account{Login: g.grant.Bot}, nil
	}
	v, err := g.Get(ctx, "/user")
	return driver.Account{ID: v.Text("id"), Login: v.Text("login")}, err
}

// MayPush implements driver.Client.
func (g *Client) MayPush(ctx context.Context) (bool, error) {
	v, err := g.Get(ctx, g.Repo)
	if v.Is("archived") {
		return false, driver.ErrArchived
	}
	// An App's token is shown as having no permission at all, not even to read.
	return v.Is("permissions.push") || !v.Is("permissions.pull"), err
}

// SSHAddress implements driver.Client.
func (g *Client) SSHAddress(ctx context.Context) (string, error) {
	v, err := g.Get(ctx, g.Repo)
	return v.Text("ssh_url"), err
}

// MayWrite implements driver.Client.
func (g *Client) MayWrite(ctx context.Context, who driver.Account) (bool, error) {
	v, err := g.Get(ctx, g.Repo+"/collaborators/"+url.PathEscape(who.Login)+"/permission")
	if rest.Answered(err, http.StatusNotFound) {
		return false, nil
	}
	return slices.Contains([]string{"write", "admin", "owner"}, v.Text("permission")), err
}

// ReadPull reads a pull request as the API gives it.
func ReadPull(v rest.Value) driver.Pull {
	return driver.Pull{Number: v.Number("number"), URL: v.Text("html_url"), Title: v.Text("title"), Open: v.Text("state") == "open", Draft: v.Is("draft"), ID: v.Text("node_id")}
}

// FromFork is also true of a pull request whose fork was deleted.
func FromFork(pull rest.Value) bool { return pull.Text("head.repo.id") != pull.Text("base.repo.id") }

// Find implements driver.Client.
func (g *Client) Find(ctx context.Context, head, _ string) (driver.Pull, error) {
	owner, _, _ := strings.Cut(g.grant.Repository, "/")
	v, err := g.First(ctx, g.Repo+"/pulls?state=all&per_page=100&head="+url.QueryEscape(owner+":"+head), func(v rest.Value) bool {
		return v.Text("head.ref") == head && !FromFork(v)
	})
	return ReadPull(v), err
}

// Create implements driver.Client.
func (g *Client) Create(ctx context.Context, p driver.Proposal) (driver.Pull, error) {
	v, err := g.Call(ctx, http.MethodPost, g.Repo+"/pulls", rest.Object{"head": p.Head, "base": p.Base, "title": p.Title, "body": p.Body, "draft": p.Draft})
	// Not every plan has drafts in private repositories.
	if p.Draft && rest.Answered(err, http.StatusUnprocessableEntity) && strings.Contains(err.Error(), "Draft pull requests are not supported") {
		p.Draft, p.Title = false, "Draft: "+p.Title
		return g.Create(ctx, p)
	}
	if rest.Answered(err, http.StatusForbidden) && strings.Contains(err.Error(), "GitHub Actions is not permitted") {
		err = fmt.Errorf(`tick "Allow GitHub Actions to create and approve pull requests" under Settings, Actions, General: %w`, err)
	}
	return ReadPull(v), err
}

// MarkDraft implements driver.Client.
func (g *Client) MarkDraft(ctx context.Context, p driver.Pull) error {
	v, err := g.graph(ctx, `mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }`, rest.Object{"id": p.ID})
	if err != nil || !v.Has("errors") || strings.HasPrefix(p.Title, "Draft: ") {
		return err
	}
	return g.Send(ctx, http.MethodPatch, fmt.Sprintf("%s/pulls/%d", g.Repo, p.Number), rest.Object{"title": clip.To("Draft: "+p.Title, driver.MaxTitle)})
}

// graph asks the GraphQL API, which puts its refusals in the answer.
func (g *Client) graph(ctx context.Context, query string, variables rest.Object) (rest.Value, error) {
	beside := g.API
	beside.Base = strings.TrimSuffix(beside.Base, "/v3")
	return beside.Call(ctx, http.MethodPost, "/graphql", rest.Object{"query": query, "variables": variables})
}

// Label implements driver.Client.
func (g *Client) Label(ctx context.Context, p driver.Pull, labels []string) error {
	return g.Send(ctx, http.MethodPost, fmt.Sprintf("%s/issues/%d/labels", g.Repo, p.Number), rest.Object{"labels": labels})
}

// Comments implements driver.Client.
func (g *Client) Comments(ctx context.Context, t driver.Thread) iter.Seq2[string, error] {
	return g.Column(ctx, fmt.Sprintf("%s/issues/%d/comments?per_page=100", g.Repo, t.Number), "body")
}

// Comment implements driver.Client.
func (g *Client) Comment(ctx context.Context, t driver.Thread, body string) error {
	return g.Send(ctx, http.MethodPost, fmt.Sprintf("%s/issues/%d/comments", g.Repo, t.Number), rest.Object{"body": body})
}

// Complete implements driver.Client.
func (g *Client) Complete(ctx context.Context, e *driver.Event) error {
	if err := g.CompleteHead(ctx, e); err != nil || e.ReviewID == "" {
		return err
	}
	// Only the list of all a pull request's comments says which lines they are on.
	for c, err := range g.List(ctx, fmt.Sprintf("%s/pulls/%d/comments?per_page=100", g.Repo, e.Number)) {
		if err != nil {
			return err
		}
		if c.Text("pull_request_review_id") == e.ReviewID {
			line := cmp.Or(c.Number("line"), c.Number("original_line"))
			e.Comment = strings.TrimSpace(e.Comment + "\n\n" + driver.OnLine(c.Text("path"), line, c.Text("body")))
		}
	}
	return nil
}

// CompleteHead finds a pull request's branch, which the payload of a comment leaves out.
func (g *Client) CompleteHead(ctx context.Context, e *driver.Event) error {
	if !e.IsPull || e.Branch != "" {
		return nil
	}
	pull, err := g.Get(ctx, fmt.Sprintf("%s/pulls/%d", g.Repo, e.Number))
	if err == nil {
		setHead(e, pull)
	}
	return err
}

// Repositories implements driver.Client.
func (g *Client) Repositories(ctx context.Context) iter.Seq2[string, error] {
	return g.Column(ctx, "/user/repos?per_page=100", "full_name")
}
