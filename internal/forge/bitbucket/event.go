package bitbucket

import (
	"fmt"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

// pipelineURL is the page of a build in Bitbucket's own CI.
var pipelineURL = lazyregexp.New(`^https://bitbucket\.org/.*/results/(\d+)`)

func readEvent(key string, p rest.Value) driver.Event {
	subject := p.At("pullrequest")
	e := driver.Event{
		Type: driver.NativeType(Type, key, ""), Repository: p.Text("repository.full_name"), Sender: p.Text("actor.nickname"), SenderID: p.Text("actor.uuid"),
		Comment: p.Text("comment.content.raw"), IsPull: p.Has("pullrequest"),
	}
	if e.IsPull {
		e.Body, e.Branch, e.Commit = subject.Text("description"), subject.Text("source.branch.name"), subject.Text("source.commit.hash")
		// A fork's branch has no ref here, and its name must not be taken for one of this repository's.
		if e.Fork = fromFork(subject); e.Fork {
			e.Branch = fmt.Sprintf("refs/pull-requests/%d/from", subject.Number("id"))
		}
	}
	e.Number, e.Title, e.URL = subject.Number("id"), subject.Text("title"), subject.Text("links.html.href")
	switch key {
	case "pullrequest:created":
		e.Type = driver.PullOpened
	case "pullrequest:updated":
		e.Type = driver.PullUpdated
	case "pullrequest:comment_created":
		e.Type = driver.Commented
		if p.Has("comment.inline") {
			e.Type, e.Review, e.Comment = driver.Reviewed, "commented", driver.OnLine(p.Text("comment.inline.path"), p.Number("comment.inline.to"), e.Comment)
		}
	case "repo:push":
		for _, change := range p.At("push.changes").Items() {
			if change.Text("new.type") == "branch" {
				e.SetPush("refs/heads/"+change.Text("new.name"), change.Text("new.target.hash"))
			}
		}
	case "repo:commit_status_created", "repo:commit_status_updated":
		status := p.At("commit_status")
		e.Title, e.URL, e.Branch, e.Commit = status.Text("name"), status.Text("url"), status.Text("refname"), status.Text("commit.hash")
		if e.Commit == "" { // As documented, it has only a link to its commit, and no branch.
			_, e.Commit, _ = strings.Cut(status.Text("links.commit.href"), "/commit/")
		}
		if build := pipelineURL().FindStringSubmatch(e.URL); build != nil {
			e.BuildID = build[1]
		}
		if status.Text("state") == "FAILED" {
			e.Type = driver.CIFailed
		}
	}
	return e
}
