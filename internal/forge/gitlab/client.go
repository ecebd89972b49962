package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
	"github.com/drydock/drydock/internal/git"
)

// developer is the lowest access level that may push.
const developer = 30

type client struct {
	rest.API
	project string
}

func (g *client) Self(ctx context.Context) (driver.Account, error) {
	v, err := g.Get(ctx, "/user")
	return driver.Account{ID: v.Text("id"), Login: v.Text("username")}, err
}

func (g *client) Author(ctx context.Context) (git.Person, error) {
	v, err := g.Optional(ctx, "/user")
	return git.Person{Name: v.Text("name"), Email: cmp.Or(v.Text("commit_email"), v.Text("email"))}, err
}

func (g *client) MayPush(ctx context.Context) (bool, error) {
	v, err := g.Get(ctx, g.project)
	if v.Is("archived") {
		return false, driver.ErrArchived
	}
	// Access through a shared group, or as an administrator, shows as none.
	level := max(v.Number("permissions.project_access.access_level"), v.Number("permissions.group_access.access_level"))
	return level == 0 || level >= developer, err
}

func (g *client) SSHAddress(ctx context.Context) (string, error) {
	v, err := g.Get(ctx, g.project)
	return v.Text("ssh_url_to_repo"), err
}

func (g *client) MayWrite(ctx context.Context, who driver.Account) (bool, error) {
	if who.ID == "" {
		return false, nil
	}
	v, err := g.Get(ctx, g.project+"/members/all/"+url.PathEscape(who.ID))
	if rest.Answered(err, http.StatusNotFound) {
		return false, nil
	}
	return v.Number("access_level") >= developer, err
}

func readPull(v rest.Value) driver.Pull {
	return driver.Pull{Number: v.Number("iid"), URL: v.Text("web_url"), Title: v.Text("title"), Open: v.Text("state") == "opened", Draft: v.Is("draft")}
}

func (g *client) Find(ctx context.Context, head, _ string) (driver.Pull, error) {
	v, err := g.First(ctx, g.project+"/merge_requests?state=all&per_page=100&source_branch="+url.QueryEscape(head), func(v rest.Value) bool {
		return v.Text("source_branch") == head && v.Text("source_project_id") == v.Text("target_project_id")
	})
	return readPull(v), err
}

func (g *client) Create(ctx context.Context, p driver.Proposal) (driver.Pull, error) {
	if p.Draft {
		p.Title = "Draft: " + p.Title
	}
	v, err := g.Call(ctx, http.MethodPost, g.project+"/merge_requests", rest.Object{
		"source_branch": p.Head, "target_branch": p.Base, "title": p.Title, "description": p.Body, "remove_source_branch": true,
	})
	if rest.Answered(err, http.StatusBadRequest) && v.Has("message.source_branch") && strings.Contains(err.Error(), "does not exist") {
		return driver.Pull{}, driver.ErrBranchUnseen
	}
	return readPull(v), err
}

func (g *client) path(t driver.Thread) string {
	if t.Pull {
		return fmt.Sprintf("%s/merge_requests/%d", g.project, t.Number)
	}
	return fmt.Sprintf("%s/issues/%d", g.project, t.Number)
}

func (g *client) MarkDraft(ctx context.Context, p driver.Pull) error {
	return g.Send(ctx, http.MethodPut, g.path(p.Thread()), rest.Object{"title": clip.To("Draft: "+p.Title, driver.MaxTitle)})
}

func (g *client) Label(ctx context.Context, p driver.Pull, labels []string) error {
	return g.Send(ctx, http.MethodPut, g.path(p.Thread()), rest.Object{"add_labels": strings.Join(labels, ",")})
}

func (g *client) Comments(ctx context.Context, t driver.Thread) iter.Seq2[string, error] {
	return g.Column(ctx, g.path(t)+"/notes?per_page=100", "body")
}

func (g *client) Comment(ctx context.Context, t driver.Thread, body string) error {
	return g.Send(ctx, http.MethodPost, g.path(t)+"/notes", rest.Object{"body": body})
}

// Complete finds what a pipeline's payload leaves out: whether a commit status failed it, and a merge request's head.
func (g *client) Complete(ctx context.Context, e *driver.Event) error {
	if e.Type != driver.CIFailed {
		return nil
	}
	if e.IsPull {
		if err := g.completeHead(ctx, e); err != nil {
			return err
		}
	}
	if e.Title != "" { // It names the jobs that failed.
		return nil
	}
	var failed []string
	for status, err := range g.List(ctx, g.project+"/repository/commits/"+url.PathEscape(e.Commit)+"/statuses?per_page=100") {
		if err != nil {
			return err
		}
		if status.Text("status") == "failed" && !status.Is("allow_failure") {
			failed = append(failed, status.Text("name"))
		}
	}
	if e.Title = strings.Join(failed, ", "); len(failed) > 0 {
		e.BuildID = "" // A status has no log.
	}
	return nil
}

func (g *client) completeHead(ctx context.Context, e *driver.Event) error {
	v, err := g.Get(ctx, g.path(driver.Thread{Number: e.Number, Pull: true}))
	e.Commit = v.Text("sha")
	e.Superseded = v.Has("head_pipeline.id") && v.Text("head_pipeline.id") != e.BuildID
	return err
}

func (g *client) Repositories(ctx context.Context) iter.Seq2[string, error] {
	return g.Column(ctx, "/projects?membership=true&simple=true&per_page=100", "path_with_namespace")
}
