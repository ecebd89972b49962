package github

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

// ReadEvent also serves the forges that imitate these payloads. A comment on a line is not an event of its own:
// it comes with its review, so that a review is one request.
func ReadEvent(forge, name string, p rest.Value) driver.Event {
	action, subject := p.Text("action"), p.At("issue")
	if p.Has("pull_request") {
		subject = p.At("pull_request")
	}
	e := driver.Event{
		Type: driver.NativeType(forge, name, action), Repository: p.Text("repository.full_name"), DefaultBranch: p.Text("repository.default_branch"),
		Sender: p.Text("sender.login"), SenderID: p.Text("sender.id"), Number: subject.Number("number"), IsPull: p.Has("pull_request") || p.Has("issue.pull_request"),
		Title: subject.Text("title"), Body: subject.Text("body"), URL: subject.Text("html_url"), Labels: subject.Texts("labels", "name"), Comment: p.Text("comment.body"),
	}
	if subject.Has("head") {
		setHead(&e, subject)
	}
	if action == "labeled" {
		e.Added = []string{p.Text("label.name")}
	}
	switch name + "." + action {
	case "issues.opened":
		e.Type = driver.IssueOpened
	case "issues.labeled":
		e.Type = driver.IssueLabeled
	case "issue_comment.created":
		e.Type = driver.Commented
	case "pull_request.opened":
		e.Type = driver.PullOpened
	case "pull_request.synchronize", "pull_request.synchronized":
		e.Type = driver.PullUpdated
	case "pull_request_review.submitted":
		e.Type, e.Comment, e.Review, e.ReviewID = driver.Reviewed, p.Text("review.body"), strings.ToLower(p.Text("review.state")), p.Text("review.id")
	case "push.":
		e.SetPush(p.Text("ref"), p.Text("after"))
	case "workflow_run.completed":
		job := p.At("workflow_run")
		e.Title, e.URL = cmp.Or(job.Text("name"), p.Text("workflow.name"), job.Text("path")), job.Text("html_url")
		e.Branch, e.Commit, e.BuildID = job.Text("head_branch"), job.Text("head_sha"), job.Text("id")
		e.Fork = job.Text("head_repository.id") != p.Text("repository.id")
		if isFailure(job) {
			e.Type = driver.CIFailed
		}
	}
	return e
}

func setHead(e *driver.Event, pull rest.Value) {
	e.Branch, e.Commit, e.Fork = pull.Text("head.ref"), pull.Text("head.sha"), FromFork(pull)
	if e.Fork {
		e.Branch = fmt.Sprintf("refs/pull/%d/head", e.Number)
	}
}
