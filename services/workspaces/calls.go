package workspaces

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"

	"github.com/drydock/drydock/internal/state/checkpoint"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/pkg/problem"
)

// Proxy returns a handler that hands a caller's request to a workspace's host, as this path below the workspace.
// Unless it may wake the workspace, one that is suspended is a conflict.
func (l *Lifecycle) Proxy(ctx context.Context, project, name, path string, mayWake bool) (http.Handler, error) {
	w, err := l.usable(ctx, project, name)
	if err != nil {
		return nil, err
	}
	transport := l.hostTransport(ctx, w)
	if !mayWake {
		transport = l.openTransport(ctx, w)
	}
	return &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL = &url.URL{Scheme: "http", Host: w.ID, Path: path, RawQuery: r.In.URL.RawQuery}
			r.Out.Header.Del("Authorization")
			hosting.Address(ctx, r.Out.Header, w)
		},
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		ErrorHandler: func(to http.ResponseWriter, _ *http.Request, err error) {
			if revoked := context.Cause(ctx); problem.Refused(revoked) {
				problem.Write(to, revoked)
				return
			}
			if !errors.Is(err, hosting.ErrAsleep) {
				err = noAnswer(err)
			}
			problem.Write(to, err)
		},
	}, nil
}

// Diff opens the patch between two of a workspace's commits. The caller closes it.
func (l *Lifecycle) Diff(ctx context.Context, project, name, from, to string) (io.ReadCloser, error) {
	w, err := l.usable(ctx, project, name)
	if err != nil {
		return nil, err
	}
	target := w.ID + "/diff?" + url.Values{"from": {from}, "to": {to}}.Encode()
	request, err := newRequest(ctx, w, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	response, err := l.hostTransport(ctx, w).RoundTrip(request)
	if err != nil {
		return nil, noAnswer(err)
	}
	return response.Body, refusalIn(response)
}

func noAnswer(err error) error {
	return problem.New(http.StatusServiceUnavailable, "the workspace's host did not answer: %v", err)
}

// Checkpoint reads a workspace on this machine as a checkpoint, and leaves it as it found it. It hands
// keep each blob whose digest is not in has. It is for a node that wakes workspaces itself.
func (l *Lifecycle) Checkpoint(ctx context.Context, w hosting.Record, has []string, keep func(key string, content io.Reader) error) (c checkpoint.Checkpoint, err error) {
	// Our own host has the workspace only if it was woken for this, and nobody else can reach that host.
	defer func() { err = errors.Join(err, l.ask(ctx, w, hosting.AnyHost+"/suspend", nil, nil)) }()
	response, err := post(ctx, l.hostTransport(ctx, w), w, w.ID+"/checkpoint", has)
	if err != nil {
		return c, err
	}
	defer response.Body.Close()
	return checkpoint.Receive(response.Body, response.Header.Get("Content-Type"), keep)
}

// ask makes one of our own calls to a host. target is "id/path".
func (l *Lifecycle) ask(ctx context.Context, w hosting.Record, target string, in, out any) error {
	response, err := post(ctx, l.hostTransport(ctx, w), w, target, in)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(out); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// post is ask, up to the answer's body, which the caller closes.
func post(ctx context.Context, transport http.RoundTripper, w hosting.Record, target string, in any) (*http.Response, error) {
	data, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	request, err := newRequest(ctx, w, http.MethodPost, target, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("reach the host of %s: %w", w.ID, err)
	}
	return response, refusalIn(response)
}

func newRequest(ctx context.Context, w hosting.Record, method, target string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+target, body)
	if err != nil {
		return nil, err
	}
	hosting.Address(ctx, request.Header, w)
	return request, nil
}

// refusalIn returns nil for a success. Otherwise it closes the body.
func refusalIn(response *http.Response) error {
	if response.StatusCode < http.StatusBadRequest {
		return nil
	}
	defer response.Body.Close()
	refusal := problem.New(response.StatusCode, "the workspace's host answered %s", response.Status)
	_ = json.NewDecoder(response.Body).Decode(refusal)
	return refusal
}
