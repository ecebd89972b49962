package gitea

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
	"github.com/drydock/drydock/internal/forge/github"
	"github.com/drydock/drydock/internal/forge/rest"
	"github.com/drydock/drydock/internal/git"
)

// client is GitHub's, but for what is here.
type client struct{ *github.Client }

// draftPrefix is what makes a pull request a draft, in the default configuration.
const draftPrefix = "WIP: "

// Author keeps an address private that its account hides. Gitea shows an account its own address all the same.
func (g *client) Author(ctx context.Context) (git.Person, error) {
	user, err := g.Optional(ctx, "/user")
	if err != nil || !user.Has("login") {
		return git.Person{}, err
	}
	author := git.Person{Name: cmp.Or(user.Text("full_name"), user.Text("login")), Email: user.Text("email")}
	settings, err := g.Optional(ctx, "/user/settings")
	if settings.Is("hide_email") {
		author.Email = strings.ToLower(user.Text("login")) + "@noreply." + github.HostOf(user)
	}
	return author, err
}

func (g *client) MayWrite(ctx context.Context, who driver.Account) (bool, error) {
	may, err := g.Client.MayWrite(ctx, who)
	if rest.Answered(err, http.StatusForbidden) {
		err = fmt.Errorf("only a repository's admin may ask who can write to it; make the integration's account one: %w", err)
	}
	return may, err
}

func (g *client) Find(ctx context.Context, head, base string) (driver.Pull, error) {
	ours := func(v rest.Value) bool {
		return (v.Text("head.ref") == head || v.Text("head.label") == head) && !github.FromFork(v)
	}
	v, err := g.Get(ctx, g.Repo+"/pulls/"+url.PathEscape(base)+"/"+url.PathEscape(head))
	if err != nil && !rest.Answered(err, http.StatusNotFound) || ours(v) {
		return github.ReadPull(v), err
	}
	// Someone may have given it another base. The list has no filter by branch, so only what is open is read.
	v, err = g.First(ctx, g.Repo+"/pulls?state=open&limit=50", ours)
	return github.ReadPull(v), err
}

func (g *client) Create(ctx context.Context, p driver.Proposal) (driver.Pull, error) {
	if p.Draft {
		p.Title = draftPrefix + p.Title
	}
	v, err := g.Call(ctx, http.MethodPost, g.Repo+"/pulls", rest.Object{"head": p.Head, "base": p.Base, "title": p.Title, "body": p.Body})
	return github.ReadPull(v), err
}

func (g *client) MarkDraft(ctx context.Context, p driver.Pull) error {
	if strings.HasPrefix(p.Title, draftPrefix) {
		return nil
	}
	return g.Send(ctx, http.MethodPatch, fmt.Sprintf("%s/pulls/%d", g.Repo, p.Number), rest.Object{"title": clip.To(draftPrefix+p.Title, driver.MaxTitle)})
}

func (g *client) Complete(ctx context.Context, e *driver.Event) (err error) {
	switch {
	case e.Type == driver.Reviewed:
		err = g.findReview(ctx, e)
	case e.Type == driver.IssueLabeled && len(e.Added) == 0:
		err = g.findAdded(ctx, e)
	case e.Type == driver.CIFailed:
		failed := e.Commit
		err = g.CompleteHead(ctx, e)
		e.Superseded = e.Commit != failed
	}
	if err != nil {
		return err
	}
	if err := g.CompleteHead(ctx, e); err != nil || e.ReviewID == "" {
		return err
	}
	for c, err := range g.List(ctx, fmt.Sprintf("%s/pulls/%d/reviews/%s/comments", g.Repo, e.Number, url.PathEscape(e.ReviewID))) {
		if err != nil {
			return err
		}
		line := cmp.Or(c.Number("position"), c.Number("original_position")) // A line of the file here, not of the diff.
		e.Comment = strings.TrimSpace(e.Comment + "\n\n" + driver.OnLine(c.Text("path"), line, c.Text("body")))
	}
	return nil
}

// findReview finds the sender's last review with the event's text, since the payload has no id for it.
func (g *client) findReview(ctx context.Context, e *driver.Event) error {
	for review, err := range g.List(ctx, fmt.Sprintf("%s/pulls/%d/reviews?limit=50", g.Repo, e.Number)) {
		if err != nil {
			return err
		}
		if review.Text("user.id") == e.SenderID && review.Text("body") == e.Comment && review.Text("state") != "PENDING" {
			e.ReviewID = review.Text("id")
		}
	}
	return nil
}

// findAdded reads the labels of the sender's last edit from the timeline, since the payload only says
// that labels changed. Otherwise any later edit would count as adding them all again.
func (g *client) findAdded(ctx context.Context, e *driver.Event) error {
	for page := 1; page <= rest.MaxPages; page++ { // This list has no links to its pages.
		entries, err := g.Get(ctx, fmt.Sprintf("%s/issues/%d/timeline?limit=50&page=%d", g.Repo, e.Number, page))
		if err != nil || len(entries.Items()) == 0 {
			return err
		}
		for _, entry := range entries.Items() {
			name, isAdd := entry.Text("label.name"), entry.Text("body") == "1"
			// A label that the payload lacks was added after it was sent.
			if entry.Text("type") != "label" || entry.Text("user.id") != e.SenderID || isAdd && !slices.Contains(e.Labels, name) {
				continue
			}
			// Edits in one second cannot be told apart, so their events are one occurrence.
			if at := fmt.Sprint(e.Repository, "#", e.Number, " ", entry.Text("created_at")); at != e.Occurrence {
				e.Occurrence, e.Added = at, nil
			}
			if isAdd {
				e.Added = append(e.Added, name)
			}
		}
	}
	return nil
}

func (g *client) Repositories(ctx context.Context) iter.Seq2[string, error] {
	return g.Column(ctx, "/user/repos?limit=50", "full_name")
}
