package client

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/run"
)

// Say passes a remark to the agent of a run that is under way.
func (c *Client) Say(ctx context.Context, id, text string) (run.Run, error) {
	return call[run.Run](ctx, c, http.MethodPost, path("runs", id, "say"), api.Saying{Text: text})
}

// Diff opens a run's patch, or a copy of its change so far. Attempts count from 1, and 0 is the best. The caller closes it.
func (c *Client) Diff(ctx context.Context, id string, attempt int) (io.ReadCloser, error) {
	return c.download(ctx, fmt.Sprintf("%s?attempt=%d", path("runs", id, "diff"), attempt))
}

// Tail follows a run's output until the run ends, from about so many pieces before the latest.
func (c *Client) Tail(ctx context.Context, id string, pieces int, visit func(run.Output) error) error {
	return stream(ctx, c, fmt.Sprintf("%s?follow=true&tail=%d", path("runs", id, "logs"), pieces), visit)
}
