package gitlab

import (
	"context"
	"net/http"
	"net/url"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

// SetStatus adds to the commit's newest pipeline. Otherwise GitLab makes a pipeline of the status alone, which
// takes the place of a merge request's own, and passes for it.
func (g *client) SetStatus(ctx context.Context, s driver.Status) error {
	pipeline, err := g.First(ctx, g.project+"/pipelines?per_page=1&sha="+s.Commit, func(rest.Value) bool { return true })
	if err != nil && !rest.Answered(err, http.StatusForbidden) { // The project may have no CI.
		return err
	}
	status := rest.Object{"name": driver.StatusName, "state": "failed", "description": s.Description, "target_url": s.URL, "ref": s.Branch}
	if s.Passed {
		status["state"] = "success"
	}
	if pipeline.Has("id") {
		status["pipeline_id"], status["ref"] = pipeline.Number("id"), pipeline.Text("ref")
	}
	return g.Send(ctx, http.MethodPost, g.project+"/statuses/"+s.Commit, status)
}

func (g *client) FailedJobs(ctx context.Context, e driver.Event) (failed []driver.Job, _ error) {
	for job, err := range g.List(ctx, g.project+"/pipelines/"+url.PathEscape(e.BuildID)+"/jobs?per_page=100&scope[]=failed") {
		if err != nil {
			return nil, err
		}
		if job.Is("allow_failure") {
			continue
		}
		failed = append(failed, driver.Job{Name: job.Text("name"), Log: func(ctx context.Context) (string, error) {
			return g.Tail(ctx, g.project+"/jobs/"+url.PathEscape(job.Text("id"))+"/trace", driver.LogBytes)
		}})
	}
	return failed, nil
}
