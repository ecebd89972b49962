package bitbucket

import (
	"context"
	"net/http"
	"net/url"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

var boxes = []driver.Box{
	{Label: "Pull request: Created", Name: "pullrequest:created", Events: []string{driver.PullOpened}},
	{Label: "Pull request: Updated", Name: "pullrequest:updated", Events: []string{driver.PullUpdated}},
	{Label: "Pull request: Comment created", Name: "pullrequest:comment_created", Events: []string{driver.Commented, driver.Reviewed}},
	{Label: "Repository: Push", Name: "repo:push", Events: []string{driver.Pushed}},
	{Label: "Repository: Build status created", Name: "repo:commit_status_created", Events: []string{driver.CIFailed}},
	{Label: "Repository: Build status updated", Name: "repo:commit_status_updated", Events: []string{driver.CIFailed}},
}

func (b *client) SetHook(ctx context.Context, h driver.Hook) error {
	old, err := b.First(ctx, b.repo+"/hooks?pagelen=100", func(v rest.Value) bool { return v.Text("url") == h.URL })
	if err != nil {
		return err
	}
	settings := rest.Object{"description": "Drydock", "url": h.URL, "secret": h.Secret, "active": true, "events": h.Names()}
	if old.Has("uuid") {
		return b.Send(ctx, http.MethodPut, b.repo+"/hooks/"+url.PathEscape(old.Text("uuid")), settings)
	}
	return b.Send(ctx, http.MethodPost, b.repo+"/hooks", settings)
}
