package bitbucket

import (
	"context"
	"net/http"
	"net/url"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

func (b *client) SetStatus(ctx context.Context, s driver.Status) error {
	state := "FAILED"
	if s.Passed {
		state = "SUCCESSFUL"
	}
	return b.Send(ctx, http.MethodPost, b.repo+"/commit/"+s.Commit+"/statuses/build", rest.Object{
		"key": driver.StatusName, "name": driver.StatusName, "state": state, "description": s.Description, "url": s.URL, "refname": s.Branch,
	})
}

// FailedJobs knows only Bitbucket's own Pipelines. Their API takes a build's number in place of its id.
func (b *client) FailedJobs(ctx context.Context, e driver.Event) (failed []driver.Job, _ error) {
	steps := b.repo + "/pipelines/" + url.PathEscape(e.BuildID) + "/steps"
	for step, err := range b.List(ctx, steps+"?pagelen=100") {
		if err != nil {
			return nil, err
		}
		if step.Text("state.result.name") != "FAILED" {
			continue
		}
		failed = append(failed, driver.Job{Name: step.Text("name"), Log: func(ctx context.Context) (string, error) {
			return b.Tail(ctx, steps+"/"+url.PathEscape(step.Text("uuid"))+"/log", driver.LogBytes)
		}})
	}
	return failed, nil
}
