package github

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
)

// SetStatus implements driver.Client.
func (g *Client) SetStatus(ctx context.Context, s driver.Status) error {
	state := "failure"
	if s.Passed {
		state = "success"
	}
	return g.Send(ctx, http.MethodPost, g.Repo+"/statuses/"+s.Commit, rest.Object{
		"context": driver.StatusName, "state": state, "description": s.Description, "target_url": s.URL,
	})
}

// FailedJobs implements driver.Client.
func (g *Client) FailedJobs(ctx context.Context, e driver.Event) (failed []driver.Job, _ error) {
	page, err := g.Get(ctx, g.Repo+"/actions/runs/"+url.PathEscape(e.BuildID)+"/jobs?per_page=100")
	for _, job := range page.At("jobs").Items() {
		if isFailure(job) {
			failed = append(failed, driver.Job{Name: job.Text("name"), Log: func(ctx context.Context) (string, error) { return g.log(ctx, job.Text("id")) }})
		}
	}
	return failed, err
}

// log leaves out the clean-up that follows a job's last error.
func (g *Client) log(ctx context.Context, job string) (string, error) {
	log, err := g.Tail(ctx, g.Repo+"/actions/jobs/"+url.PathEscape(job)+"/logs", driver.LogBytes)
	if at := strings.LastIndex(log, "##[error]"); at >= 0 {
		line, _, _ := strings.Cut(log[at:], "\n")
		log = log[:at] + line
	}
	return log, err
}

func isFailure(job rest.Value) bool {
	return job.Text("conclusion") == "failure" || job.Text("conclusion") == "timed_out"
}
