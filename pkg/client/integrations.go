package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/run"
)

// AddIntegration stores a forge's credential. Unless replace is set, its name must be new.
func (c *Client) AddIntegration(ctx context.Context, i api.Integration, replace bool) (api.Integration, error) {
	if replace {
		return call[api.Integration](ctx, c, http.MethodPut, path("integrations", i.Name), i)
	}
	return call[api.Integration](ctx, c, http.MethodPost, path("integrations"), i)
}

// Integrations lists the project's integrations, without their credentials.
func (c *Client) Integrations(ctx context.Context) ([]api.Integration, error) {
	return call[[]api.Integration](ctx, c, http.MethodGet, path("integrations"), nil)
}

// TestIntegration tries a credential on a repository, or with "" on all that it covers. The error names each one that fails.
func (c *Client) TestIntegration(ctx context.Context, name, repository string) (api.IntegrationTest, error) {
	return call[api.IntegrationTest](ctx, c, http.MethodPost, path("integrations", name, "test")+"?repository="+url.QueryEscape(repository), nil)
}

// DeleteIntegration removes an integration.
func (c *Client) DeleteIntegration(ctx context.Context, name string) error {
	return send(ctx, c, http.MethodDelete, path("integrations", name), nil)
}

// Publish tries again to open a run's pull request. Wait returns how that went.
func (c *Client) Publish(ctx context.Context, id string) (run.Run, error) {
	return call[run.Run](ctx, c, http.MethodPost, path("runs", id, "publish"), nil)
}

// PublishAttempt opens a pull request for the attempt with this number, counted from 1. Unless that is the one
// that the run kept, it returns a new run, which first checks the change again.
func (c *Client) PublishAttempt(ctx context.Context, id string, attempt int) (run.Run, error) {
	return call[run.Run](ctx, c, http.MethodPost, path("runs", id, "publish")+"?attempt="+strconv.Itoa(attempt), nil)
}
