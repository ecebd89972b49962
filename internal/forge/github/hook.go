package github

import (
	"context"
	"net/http"
	"net/url"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

var boxes = []driver.Box{
	{Label: "Issues", Name: "issues", Events: []string{driver.IssueOpened, driver.IssueLabeled}},
	{Label: "Issue comments", Name: "issue_comment", Events: []string{driver.Commented}},
	{Label: "Pull requests", Name: "pull_request", Events: []string{driver.PullOpened, driver.PullUpdated}},
	{Label: "Pull request reviews", Name: "pull_request_review", Events: []string{driver.Reviewed}},
	{Label: "Pushes", Name: "push", Events: []string{driver.Pushed}},
	{Label: "Workflow runs", Name: "workflow_run", Events: []string{driver.CIFailed}},
}

// SetHook implements driver.Client.
func (g *Client) SetHook(ctx context.Context, h driver.Hook) error {
	old, err := g.First(ctx, g.Repo+"/hooks?per_page=100", func(v rest.Value) bool { return v.Text("config.url") == h.URL })
	if err != nil {
		return err
	}
	if old.Has("id") {
		return g.Send(ctx, http.MethodPatch, g.Repo+"/hooks/"+url.PathEscape(old.Text("id")), HookSettings(h))
	}
	return g.Send(ctx, http.MethodPost, g.Repo+"/hooks", HookSettings(h))
}

// HookSettings returns a webhook as the API takes it.
func HookSettings(h driver.Hook) rest.Object {
	return rest.Object{"active": true, "events": h.Names(), "config": rest.Object{"url": h.URL, "content_type": "json", "secret": h.Secret}}
}
