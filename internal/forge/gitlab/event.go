package gitlab

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

func readEvent(_ string, p rest.Value) driver.Event {
	kind, what := p.Text("object_kind"), p.At("object_attributes")
	action := what.Text("action")
	e := driver.Event{
		Type: driver.NativeType(Type, kind, action), Repository: p.Text("project.path_with_namespace"), DefaultBranch: p.Text("project.default_branch"),
		Sender: cmp.Or(p.Text("user.username"), p.Text("user_username")), SenderID: cmp.Or(p.Text("user.id"), p.Text("user_id")),
	}
	e.Confidential = strings.HasPrefix(p.Text("event_type"), "confidential_") || what.Is("confidential") || what.Is("internal") || p.At("issue").Is("confidential")
	about := func(subject rest.Value, isPull bool) {
		e.Number, e.IsPull, e.Title, e.Body = subject.Number("iid"), isPull, subject.Text("title"), subject.Text("description")
		e.URL, e.Labels = subject.Text("url"), subject.Texts("labels", "title")
		if !isPull {
			return
		}
		e.Branch, e.Commit = subject.Text("source_branch"), subject.Text("last_commit.id")
		if e.Fork = subject.Text("source_project_id") != subject.Text("target_project_id"); e.Fork {
			e.Branch = fmt.Sprintf("refs/merge-requests/%d/head", e.Number)
		}
	}
	before := p.Texts("changes.labels.previous", "title")
	e.Added = slices.DeleteFunc(p.Texts("changes.labels.current", "title"), func(label string) bool { return slices.Contains(before, label) })
	switch kind {
	case "issue":
		about(what, false)
		if action == "open" {
			e.Type, e.Added = driver.IssueOpened, e.Labels
		} else if len(e.Added) > 0 {
			e.Type = driver.IssueLabeled
		}
	case "merge_request":
		about(what, true)
		if action == "open" {
			e.Type = driver.PullOpened
		} else if action == "update" && what.Has("oldrev") {
			e.Type = driver.PullUpdated
		}
	case "note":
		if p.Has("merge_request") {
			about(p.At("merge_request"), true)
		} else {
			about(p.At("issue"), false)
		}
		e.Comment = what.Text("note")
		if e.Number == 0 || what.Is("system") || cmp.Or(action, "create") != "create" {
			break
		}
		e.Type = driver.Commented
		if what.Text("position.new_path") != "" {
			e.Type, e.Review, e.Comment = driver.Reviewed, "commented", driver.OnLine(what.Text("position.new_path"), what.Number("position.new_line"), e.Comment)
		}
	case "push":
		e.SetPush(p.Text("ref"), p.Text("after"))
	case "pipeline":
		if p.Has("merge_request") { // Its own commit may be a merge that is on no branch.
			about(p.At("merge_request"), true)
		} else {
			e.Branch, e.Commit = what.Text("ref"), what.Text("sha")
		}
		var failed []string
		for _, job := range p.At("builds").Items() {
			if job.Text("status") == "failed" && !job.Is("allow_failure") {
				failed = append(failed, job.Text("name"))
			}
		}
		e.Title, e.URL, e.BuildID = strings.Join(failed, ", "), what.Text("url"), what.Text("id")
		if what.Text("status") == "failed" && !what.Is("tag") {
			e.Type = driver.CIFailed
		}
	}
	return e
}
