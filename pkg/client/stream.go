package client

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

// outage is how long a stream tries to resume, which covers a server's restart.
const outage = 2 * time.Minute

// Events calls visit for each of a run's lifecycle events, from the first, until the run ends.
func (c *Client) Events(ctx context.Context, id string, visit func(run.Announcement) error) error {
	return stream(ctx, c, path("runs", id, "events"), visit)
}

// Wait returns a run once it has ended.
func (c *Client) Wait(ctx context.Context, id string) (r run.Run, err error) {
	err = c.Events(ctx, id, func(event run.Announcement) error {
		r = event.Data
		return nil
	})
	return r, err
}

// Logs calls visit for a run's output so far, and with follow until the run ends.
func (c *Client) Logs(ctx context.Context, id string, follow bool, visit func(run.Output) error) error {
	return stream(ctx, c, fmt.Sprintf("%s?follow=%t", path("runs", id, "logs"), follow), visit)
}

// stream reads server-sent events to their end, and resumes where a broken connection left off.
func stream[T any](ctx context.Context, c *Client, target string, visit func(T) error) error {
	var lastID string
	var visitErr error
	healthy := time.Now()
	for {
		body, err := c.request(ctx, http.MethodGet, target, nil, "Last-Event-ID", lastID)
		if err == nil {
			err = readEvents(body, func() { healthy = time.Now() }, func(id string, data []byte) error {
				var v T
				if visitErr = json.Unmarshal(data, &v); visitErr == nil {
					lastID, visitErr = id, visit(v)
				}
				return visitErr
			})
			_ = body.Close()
		}
		if err == nil || visitErr != nil || problem.Refused(err) || time.Since(healthy) > outage {
			return err
		}
		if !sleep.For(ctx, 250*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
}

func readEvents(body io.Reader, alive func(), visit func(id string, data []byte) error) error {
	event := map[string]string{}
	for lines := bufio.NewReader(body); ; alive() {
		line, err := lines.ReadString('\n')
		if err != nil {
			return fmt.Errorf("the stream broke: %w", err)
		}
		if name, value, ok := strings.Cut(strings.TrimSuffix(line, "\n"), ":"); ok {
			event[name] = strings.TrimPrefix(value, " ")
			continue
		}
		if event["event"] == api.EventEnd {
			return nil
		}
		if event["data"] != "" {
			if err := visit(event["id"], []byte(event["data"])); err != nil {
				return err
			}
		}
		clear(event)
	}
}
