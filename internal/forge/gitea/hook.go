package gitea

import (
	"context"
	"net/http"
	"net/url"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/github"
)

var boxes = []driver.Box{
	{Label: "Issues", Name: "issues_only", Events: []string{driver.IssueOpened, Type + ".issues"}},
	{Label: "Issue Labeled", Name: "issue_label", Events: []string{driver.IssueLabeled, Type + ".issues"}},
	{Label: "Issue Assigned", Name: "issue_assign", Events: []string{Type + ".issues"}},
	{Label: "Issue Milestoned", Name: "issue_milestone", Events: []string{Type + ".issues"}},
	{Label: "Issue Comment", Name: "issue_comment", Events: []string{driver.Commented, Type + ".issue_comment"}},
	{Label: "Pull Request", Name: "pull_request_only", Events: []string{driver.PullOpened, Type + ".pull_request"}},
	{Label: "Pull Request Labeled", Name: "pull_request_label", Events: []string{Type + ".pull_request"}},
	{Label: "Pull Request Assigned", Name: "pull_request_assign", Events: []string{Type + ".pull_request"}},
	{Label: "Pull Request Milestoned", Name: "pull_request_milestone", Events: []string{Type + ".pull_request"}},
	{Label: "Pull Request Review Requested", Name: "pull_request_review_request", Events: []string{Type + ".pull_request"}},
	{Label: "Pull Request Comment", Name: "pull_request_comment", Events: []string{driver.Commented, Type + ".issue_comment"}},
	{Label: "Pull Request Reviewed", Name: "pull_request_review", Events: []string{driver.Reviewed}},
	{Label: "Pull Request Synchronized", Name: "pull_request_sync", Events: []string{driver.PullUpdated}},
	{Label: "Push", Name: "push", Events: []string{driver.Pushed}},
	{Label: "Workflow Run", Name: "workflow_run", Events: []string{driver.CIFailed}},
}

// SetHook makes a new webhook and deletes the old, since an edit does not change the secret in every version.
func (g *client) SetHook(ctx context.Context, h driver.Hook) error {
	var old []string
	for hook, err := range g.List(ctx, g.Repo+"/hooks?limit=50") {
		if err != nil {
			return err
		}
		if hook.Text("config.url") == h.URL {
			old = append(old, hook.Text("id"))
		}
	}
	settings := github.HookSettings(h)
	settings["type"] = Type
	if err := g.Send(ctx, http.MethodPost, g.Repo+"/hooks", settings); err != nil {
		return err
	}
	for _, id := range old {
		if err := g.Send(ctx, http.MethodDelete, g.Repo+"/hooks/"+url.PathEscape(id), nil); err != nil {
			return err
		}
	}
	return nil
}
