package client

import (
	"context"
	"io"
	"net/http"

	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/score"
)

// Suites lists the project's suites, newest first.
func (c *Client) Suites(ctx context.Context) ([]score.Suite, error) {
	return call[[]score.Suite](ctx, c, http.MethodGet, path("suites"), nil)
}

// Suite reads a suite's matrix as it stands.
func (c *Client) Suite(ctx context.Context, id string) (score.Results, error) {
	return call[score.Results](ctx, c, http.MethodGet, path("suites", id), nil)
}

// SaveSuite stores a suite's shape. Its executions are the runs with its labels.
func (c *Client) SaveSuite(ctx context.Context, s score.Suite) error {
	return send(ctx, c, http.MethodPut, path("suites", s.ID), s)
}

// DeleteSuite forgets a suite, and leaves its runs.
func (c *Client) DeleteSuite(ctx context.Context, id string) error {
	return send(ctx, c, http.MethodDelete, path("suites", id), nil)
}

// Attach sends content with this SHA-256, unless the server has it. An order then names it as the
// document api.AttachmentPrefix + digest.
func (c *Client) Attach(ctx context.Context, digest string, content io.Reader) error {
	if err := send(ctx, c, http.MethodPost, path("attachments", digest), nil); !problem.Is(err, http.StatusNotFound) {
		return err
	}
	reply, err := c.request(ctx, http.MethodPut, path("blobs", digest), io.NopCloser(content), "Content-Type", "application/octet-stream")
	if err != nil {
		return err
	}
	_ = reply.Close()
	return send(ctx, c, http.MethodPost, path("attachments", digest), nil)
}
