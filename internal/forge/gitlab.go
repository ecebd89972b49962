package forge

import (
	"cmp"
	"context"
	"crypto/subtle"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
)

var gitlabDialect = dialect{
	home: "https://gitlab.com",
	api:  func(site string) string { return site + "/api/v4" },
	open: func(r rest, g Grant) Client { return &gitlab{r, "/projects/" + url.PathEscape(g.Repository)} },
	// A hook with a signing token is a Standard Webhook. Older ones can only send the secret itself.
	signed: func(header http.Header, _ []byte, secret string) bool {
		return subtle.ConstantTimeCompare([]byte(header.Get("X-Gitlab-Token")), []byte(secret)) == 1
	},
	event: gitlabEvent,
}

// developer is the lowest access level that may push.
const developer = 30

type gitlab struct {
	rest
	project string
}

func (g *gitlab) Self(ctx context.Context) (Account, error) {
	v, err := g.get(ctx, "/user")
	return Account{v.text("id"), v.text("username")}, err
}

func (g *gitlab) MayPush(ctx context.Context) (bool, error) {
	v, err := g.get(ctx, g.project)
	// Access through a shared group, or as an administrator, shows as none.
	level := max(v.number("permissions.project_access.access_level"), v.number("permissions.group_access.access_level"))
	return !v.is("archived") && (level == 0 || level >= developer), err
}

func (g *gitlab) MayWrite(ctx context.Context, who Account) (bool, error) {
	if who.ID == "" {
		return false, nil
	}
	v, err := g.get(ctx, g.project+"/members/all/"+url.PathEscape(who.ID))
	if answered(err, http.StatusNotFound) {
		return false, nil
	}
	return v.number("access_level") >= developer, err
}

func gitlabPull(v value) Pull {
	return Pull{Number: v.number("iid"), URL: v.text("web_url"), Title: v.text("title"), Open: v.text("state") == "opened", Draft: v.is("draft")}
}

func (g *gitlab) Find(ctx context.Context, head, _ string) (Pull, error) {
	v, err := g.first(ctx, g.project+"/merge_requests?state=all&per_page=100&source_branch="+url.QueryEscape(head), func(v value) bool {
		return v.text("source_branch") == head && v.text("source_project_id") == v.text("target_project_id")
	})
	return gitlabPull(v), err
}

func (g *gitlab) Create(ctx context.Context, p Proposal) (Pull, error) {
	if p.Draft {
		p.Title = "Draft: " + p.Title
	}
	v, err := g.call(ctx, http.MethodPost, g.project+"/merge_requests", object{
		"source_branch": p.Head, "target_branch": p.Base, "title": p.Title, "description": p.Body, "remove_source_branch": true,
	})
	return gitlabPull(v), err
}

func (g *gitlab) path(t Thread) string {
	if t.Pull {
		return fmt.Sprintf("%s/merge_requests/%d", g.project, t.Number)
	}
	return fmt.Sprintf("%s/issues/%d", g.project, t.Number)
}

func (g *gitlab) MarkDraft(ctx context.Context, p Pull) error {
	return g.send(ctx, http.MethodPut, g.path(p.Thread()), object{"title": clip.To("Draft: "+p.Title, MaxTitle)})
}

func (g *gitlab) Label(ctx context.Context, p Pull, labels []string) error {
	return g.send(ctx, http.MethodPut, g.path(p.Thread()), object{"add_labels": strings.Join(labels, ",")})
}

func (g *gitlab) Comments(ctx context.Context, t Thread) iter.Seq2[string, error] {
	return g.column(ctx, g.path(t)+"/notes?per_page=100", "body")
}

func (g *gitlab) Comment(ctx context.Context, t Thread, body string) error {
	return g.send(ctx, http.MethodPost, g.path(t)+"/notes", object{"body": body})
}

// Complete finds a merge request's head, which a pipeline's payload leaves out.
func (g *gitlab) Complete(ctx context.Context, e *Event) error {
	if e.Type != CIFailed || !e.IsPull {
		return nil
	}
	v, err := g.get(ctx, g.path(Thread{Number: e.Number, Pull: true}))
	e.Commit = v.text("sha")
	return err
}

func gitlabEvent(_ http.Header, p value) Event {
	kind, what := p.text("object_kind"), p.at("object_attributes")
	action := what.text("action")
	e := Event{
		Type: nativeType(GitLab, kind, action), Repository: p.text("project.path_with_namespace"), DefaultBranch: p.text("project.default_branch"),
		Sender: cmp.Or(p.text("user.username"), p.text("user_username")), SenderID: cmp.Or(p.text("user.id"), p.text("user_id")),
	}
	e.Confidential = strings.HasPrefix(p.text("event_type"), "confidential_") || what.is("confidential") || what.is("internal") || p.at("issue").is("confidential")
	about := func(subject value, isPull bool) {
		e.Number, e.IsPull, e.Title, e.Body = subject.number("iid"), isPull, subject.text("title"), subject.text("description")
		e.URL, e.Labels = subject.text("url"), subject.texts("labels", "title")
		if !isPull {
			return
		}
		e.Branch, e.Commit = subject.text("source_branch"), subject.text("last_commit.id")
		if e.Fork = subject.text("source_project_id") != subject.text("target_project_id"); e.Fork {
			e.Branch = fmt.Sprintf("refs/merge-requests/%d/head", e.Number)
		}
	}
	before := p.texts("changes.labels.previous", "title")
	e.Added = slices.DeleteFunc(p.texts("changes.labels.current", "title"), func(label string) bool { return slices.Contains(before, label) })
	switch kind {
	case "issue":
		about(what, false)
		if action == "open" {
			e.Type, e.Added = IssueOpened, e.Labels
		} else if len(e.Added) > 0 {
			e.Type = IssueLabeled
		}
	case "merge_request":
		about(what, true)
		if action == "open" {
			e.Type = PullOpened
		} else if action == "update" && what.has("oldrev") {
			e.Type = PullUpdated
		}
	case "note":
		if p.has("merge_request") {
			about(p.at("merge_request"), true)
		} else {
			about(p.at("issue"), false)
		}
		e.Comment = what.text("note")
		if e.Number == 0 || what.is("system") || cmp.Or(action, "create") != "create" {
			break
		}
		e.Type = Commented
		if what.text("position.new_path") != "" {
			e.Type, e.Review, e.Comment = Reviewed, "commented", onLine(what.text("position.new_path"), what.number("position.new_line"), e.Comment)
		}
	case "push":
		e.pushed(p.text("ref"), p.text("after"))
	case "pipeline":
		if p.has("merge_request") { // Its own commit may be a merge that is on no branch.
			about(p.at("merge_request"), true)
		} else {
			e.Branch, e.Commit = what.text("ref"), what.text("sha")
		}
		var failed []string
		for _, job := range p.at("builds").items() {
			if job.text("status") == "failed" && !job.is("allow_failure") {
				failed = append(failed, job.text("name"))
			}
		}
		e.Title, e.URL = strings.Join(failed, ", "), what.text("url")
		if what.text("status") == "failed" && !what.is("tag") {
			e.Type = CIFailed
		}
	}
	return e
}
