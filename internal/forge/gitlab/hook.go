package gitlab

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

var boxes = []driver.Box{
	{Label: "Issue events (or Work item events)", Name: "issues_events", Events: []string{driver.IssueOpened, driver.IssueLabeled, Type + ".issue", Type + ".work_item"}},
	{Label: "Comments", Name: "note_events", Events: []string{driver.Commented, driver.Reviewed, Type + ".note"}},
	{Label: "Merge request events", Name: "merge_requests_events", Events: []string{driver.PullOpened, driver.PullUpdated, Type + ".merge_request"}},
	{Label: "Push events", Name: "push_events", Events: []string{driver.Pushed, Type + ".push"}},
	{Label: "Pipeline events", Name: "pipeline_events", Events: []string{driver.CIFailed, Type + ".pipeline"}},
	{Label: "Tag push events", Name: "tag_push_events", Events: []string{Type + ".tag_push"}},
	{Label: "Job events", Name: "job_events", Events: []string{Type + ".build"}},
	{Label: "Wiki page events", Name: "wiki_page_events", Events: []string{Type + ".wiki_page"}},
	{Label: "Deployment events", Name: "deployment_events", Events: []string{Type + ".deployment"}},
	{Label: "Feature flag events", Name: "feature_flag_events", Events: []string{Type + ".feature_flag"}},
	{Label: "Releases events", Name: "releases_events", Events: []string{Type + ".release"}},
	{Label: "Milestone events", Name: "milestone_events", Events: []string{Type + ".milestone"}},
	{Label: "Emoji events", Name: "emoji_events", Events: []string{Type + ".emoji"}},
	{Label: "Vulnerability events", Name: "vulnerability_events", Events: []string{Type + ".vulnerability"}},
}

// SetHook names every box, since pushes are sent unless they are turned off.
func (g *client) SetHook(ctx context.Context, h driver.Hook) error {
	old, err := g.First(ctx, g.project+"/hooks?per_page=100", func(v rest.Value) bool { return v.Text("url") == h.URL })
	if err != nil {
		return err
	}
	settings := rest.Object{"url": h.URL, "token": h.Secret}
	for _, box := range boxes {
		settings[box.Name] = slices.Contains(h.Names(), box.Name)
	}
	if old.Has("id") {
		return g.Send(ctx, http.MethodPut, g.project+"/hooks/"+url.PathEscape(old.Text("id")), settings)
	}
	return g.Send(ctx, http.MethodPost, g.project+"/hooks", settings)
}
