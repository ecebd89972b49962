package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// Submit starts a run, and returns it as it was queued.
func (c *Client) Submit(ctx context.Context, o order.Order) (run.Run, error) {
	return call[run.Run](ctx, c, http.MethodPost, path("work-orders"), o.JSON())
}

// Run reads a run.
func (c *Client) Run(ctx context.Context, id string) (run.Run, error) {
	return call[run.Run](ctx, c, http.MethodGet, path("runs", id), nil)
}

// Order reads a run's order, without any credentials that its URLs had.
func (c *Client) Order(ctx context.Context, id string) (order.Order, error) {
	return call[order.Order](ctx, c, http.MethodGet, path("runs", id, "order"), nil)
}

// Query selects runs. Zero fields select all.
type Query struct {
	Status run.Status
	Agent  string
	Labels []string // Each is name=value.
	Prefix string   // Of the id.
	Cursor string   // The Next of the page before.
	Limit  int
}

// Runs reads one page of runs, newest first.
func (c *Client) Runs(ctx context.Context, q Query) (api.RunPage, error) {
	values := url.Values{"label": q.Labels}
	for name, value := range map[string]string{"status": string(q.Status), "agent": q.Agent, "prefix": q.Prefix, "cursor": q.Cursor} {
		if value != "" {
			values.Set(name, value)
		}
	}
	if q.Limit != 0 {
		values.Set("limit", strconv.Itoa(q.Limit))
	}
	return call[api.RunPage](ctx, c, http.MethodGet, path("runs")+"?"+values.Encode(), nil)
}

// Cancel asks for a run to stop. The run ends once its work so far is saved.
func (c *Client) Cancel(ctx context.Context, id string) (run.Run, error) {
	return call[run.Run](ctx, c, http.MethodPost, path("runs", id, "cancel"), nil)
}

// Continue starts a run in which a finished run's agent goes on from its change.
func (c *Client) Continue(ctx context.Context, id, prompt string) (run.Run, error) {
	return call[run.Run](ctx, c, http.MethodPost, path("runs", id, "continue"), api.Feedback{Prompt: prompt})
}

// Verify checks a run's receipt, and starts a run that checks its change again with no agent.
func (c *Client) Verify(ctx context.Context, id string) (api.Verification, error) {
	return call[api.Verification](ctx, c, http.MethodPost, path("runs", id, "verify"), nil)
}

// ContinueOnto is Continue after the change is merged into another revision of its source. The agent resolves
// what conflicts. With an empty prompt, it starts only for that, or if the checks fail there.
func (c *Client) ContinueOnto(ctx context.Context, id, prompt string, onto order.Revision) (run.Run, error) {
	return call[run.Run](ctx, c, http.MethodPost, path("runs", id, "continue"), api.Feedback{Prompt: prompt, Onto: &onto})
}

// VerifyOnto is Verify after the change is merged into another revision of its source. A conflict fails the new run.
func (c *Client) VerifyOnto(ctx context.Context, id string, onto order.Revision) (api.Verification, error) {
	return call[api.Verification](ctx, c, http.MethodPost, path("runs", id, "verify"), api.Recheck{Onto: &onto})
}

// Artifact opens one of a finished run's artifacts. The caller closes it.
func (c *Client) Artifact(ctx context.Context, id, name string) (io.ReadCloser, error) {
	return c.download(ctx, path("runs", id, "artifacts", name))
}
