package bitbucket

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
	"github.com/drydock/drydock/internal/git"
)

type client struct {
	rest.API
	repo, name, username string
}

// Self is nobody for an access token, which may not ask. Its account is no member, so MayWrite turns it away.
func (b *client) Self(ctx context.Context) (driver.Account, error) {
	v, err := b.Get(ctx, "/user")
	if rest.Answered(err, http.StatusForbidden) {
		return driver.Account{}, nil
	}
	return driver.Account{ID: v.Text("uuid"), Login: v.Text("nickname")}, err
}

// Author is nobody for an access token, whose address only the page that made it shows.
func (b *client) Author(ctx context.Context) (git.Person, error) {
	user, err := b.Optional(ctx, "/user")
	author := git.Person{Name: user.Text("display_name")}
	if isAddress(b.username) {
		author.Email = b.username
	}
	return author, err
}

// Obstacles finds none: Drydock does not read Bitbucket's branch restrictions.
func (*client) Obstacles(context.Context, driver.Push) ([]string, error) { return nil, nil }

func (b *client) MayPush(ctx context.Context) (bool, error) {
	_, err := b.Get(ctx, b.repo)
	return true, err
}

func (b *client) SSHAddress(ctx context.Context) (string, error) {
	v, err := b.Get(ctx, b.repo)
	for _, link := range v.At("links.clone").Items() {
		if link.Text("name") == "ssh" {
			return link.Text("href"), nil
		}
	}
	return "", err
}

func (b *client) MayWrite(ctx context.Context, who driver.Account) (bool, error) {
	if who.ID == "" {
		return false, nil
	}
	workspace, slug, _ := strings.Cut(b.name, "/")
	path := "/workspaces/" + workspace + "/permissions/repositories/" + slug + "?pagelen=100&q=" + url.QueryEscape("user.uuid="+strconv.Quote(who.ID))
	v, err := b.First(ctx, path, func(v rest.Value) bool { return v.Text("user.uuid") == who.ID })
	return v.Text("permission") == "write" || v.Text("permission") == "admin", err
}

func readPull(v rest.Value) driver.Pull {
	return driver.Pull{Number: v.Number("id"), URL: v.Text("links.html.href"), Title: v.Text("title"), Open: v.Text("state") == "OPEN", Draft: v.Is("draft")}
}

func fromFork(pull rest.Value) bool {
	return !strings.EqualFold(pull.Text("source.repository.full_name"), pull.Text("destination.repository.full_name"))
}

func (b *client) Find(ctx context.Context, head, _ string) (driver.Pull, error) {
	// With no word on the state, only open ones are listed.
	query := url.Values{"pagelen": {"50"}, "sort": {"-id"}, "q": {
		"source.branch.name=" + strconv.Quote(head) + ` AND (state="OPEN" OR state="MERGED" OR state="DECLINED" OR state="SUPERSEDED")`,
	}}
	v, err := b.First(ctx, b.repo+"/pullrequests?"+query.Encode(), func(v rest.Value) bool { return v.Text("source.branch.name") == head && !fromFork(v) })
	return readPull(v), err
}

func (b *client) Create(ctx context.Context, p driver.Proposal) (driver.Pull, error) {
	v, err := b.Call(ctx, http.MethodPost, b.repo+"/pullrequests", rest.Object{
		"source": rest.Object{"branch": rest.Object{"name": p.Head}}, "destination": rest.Object{"branch": rest.Object{"name": p.Base}},
		"title": p.Title, "description": p.Body, "draft": p.Draft, "close_source_branch": true,
	})
	return readPull(v), err
}

func (b *client) path(t driver.Thread) string {
	return fmt.Sprintf("%s/pullrequests/%d", b.repo, t.Number)
}

// MarkDraft sends back what it read, since an update may drop the reviewers that it leaves out.
func (b *client) MarkDraft(ctx context.Context, p driver.Pull) error {
	now, err := b.Get(ctx, b.path(p.Thread()))
	if err != nil {
		return err
	}
	return b.Send(ctx, http.MethodPut, b.path(p.Thread()), rest.Object{
		"draft": true, "title": now.Text("title"), "description": now.Text("description"), "reviewers": now.At("reviewers").Raw,
	})
}

func (*client) Label(context.Context, driver.Pull, []string) error {
	return errors.New("pull requests on Bitbucket have no labels")
}

func (b *client) Comments(ctx context.Context, t driver.Thread) iter.Seq2[string, error] {
	return b.Column(ctx, b.path(t)+"/comments?pagelen=100", "content.raw")
}

func (b *client) Comment(ctx context.Context, t driver.Thread, body string) error {
	return b.Send(ctx, http.MethodPost, b.path(t)+"/comments", rest.Object{"content": rest.Object{"raw": body}})
}

func (b *client) Complete(ctx context.Context, e *driver.Event) error {
	repo, err := b.Get(ctx, b.repo)
	e.DefaultBranch = repo.Text("mainbranch.name")
	if e.Branch == "" && e.Commit == "" {
		e.Branch = e.DefaultBranch
	}
	return err
}

// Repositories goes by workspace, since there is no list of them all.
func (b *client) Repositories(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for workspace, err := range b.Column(ctx, "/user/workspaces?pagelen=100", "workspace.slug") {
			if err != nil {
				yield("", err)
				return
			}
			for path, err := range b.Column(ctx, "/repositories/"+url.PathEscape(workspace)+"?role=member&pagelen=100", "full_name") {
				if !yield(path, err) || err != nil {
					return
				}
			}
		}
	}
}
