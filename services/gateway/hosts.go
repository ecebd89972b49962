package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/checkpoint"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/workspace"
)

// Hosts says where workspaces' hosts are.
type Hosts interface {
	// Buses returns those on which a workspace may be open.
	Buses() []*bus.Bus
	// Waker returns the bus whose hosts wake a workspace, and sees to it that it has one.
	Waker(context.Context) (*bus.Bus, error)
	// Roam reports whether workspaces move between nodes, each of which must first win a workspace's lease.
	Roam() bool
}

// dialOpen reaches the host that has a workspace open, or returns nil.
func (g *Gateway) dialOpen(ctx context.Context, id string) net.Conn {
	for _, b := range g.Hosts.Buses() {
		if conn, err := b.Dial(ctx, workspace.Subject(id)); err == nil {
			return conn
		}
	}
	return nil
}

// dialHost takes a workspace's id for its host name. With AnyHost it reaches a host on our own bus.
func (g *Gateway) dialHost(ctx context.Context, w workspace.Record, address string) (conn net.Conn, err error) {
	id, _, _ := net.SplitHostPort(address)
	if id == workspace.AnyHost {
		return g.Bus.Dial(ctx, workspace.Subject(id))
	}
	if g.Hosts.Roam() {
		return g.dialRoaming(ctx, id)
	}
	for try := range 3 { // A host that has nothing to do may be just leaving.
		if conn := g.dialOpen(ctx, id); conn != nil {
			return conn, nil
		}
		var waker *bus.Bus
		if waker, err = g.Hosts.Waker(ctx); err != nil {
			return nil, err
		}
		if conn := g.wakeOn(ctx, waker, w); conn != nil {
			return conn, nil
		}
		if conn, err = waker.Dial(ctx, workspace.Subject(workspace.AnyHost)); err == nil {
			break
		}
		time.Sleep(time.Duration(try+1) * 200 * time.Millisecond)
	}
	return conn, err
}

// lockedWait is how long a call waits for a workspace that is locked and not open, as a backup has one.
const lockedWait = 10 * time.Minute

// wakeOn wakes a workspace on this machine and reaches it, since a call that found it locked could not be
// sent twice. After any other failure it returns nil, and the call itself will hear why.
func (g *Gateway) wakeOn(ctx context.Context, waker *bus.Bus, w workspace.Record) net.Conn {
	transport := transportOver(func(ctx context.Context, _, _ string) (net.Conn, error) {
		return waker.Dial(ctx, workspace.Subject(workspace.AnyHost))
	})
	for until := time.Now().Add(lockedWait); ; time.Sleep(50 * time.Millisecond) {
		response, err := post(ctx, transport, w, w.ID+"/wake", nil)
		if err == nil {
			_ = response.Body.Close()
		}
		if conn := g.dialOpen(ctx, w.ID); conn != nil || !problem.Is(err, http.StatusConflict) || time.Now().After(until) {
			return conn
		}
	}
}

// dialRoaming wakes a workspace before it sends the call, whose body could not be sent twice. It outwaits
// the lease of a host that died.
func (g *Gateway) dialRoaming(ctx context.Context, id string) (net.Conn, error) {
	var err error
	for until := time.Now().Add(3 * bus.HoldTime); time.Now().Before(until) && ctx.Err() == nil; {
		if conn := g.dialOpen(ctx, id); conn != nil {
			return conn, nil
		}
		err = g.ask(ctx, workspace.Record{Workspace: workspace.Workspace{ID: id}, Dir: id}, workspace.AnyHost+"/wake", nil, nil)
		if refusal, answered := errors.AsType[*problem.Details](err); answered && refusal.Status != http.StatusConflict && refusal.Status != http.StatusServiceUnavailable {
			break
		} else if err != nil {
			time.Sleep(250 * time.Millisecond)
		}
	}
	return nil, cmp.Or(err, ctx.Err(), errors.New("it closes as soon as it has woken"))
}

// Checkpoint reads a workspace on this machine as a checkpoint, and leaves it as it found it. It hands
// keep each blob whose digest is not in has. It is for a node that wakes workspaces itself.
func (g *Gateway) Checkpoint(ctx context.Context, w workspace.Record, has []string, keep func(key string, content io.Reader) error) (c checkpoint.Checkpoint, err error) {
	// Our own host has the workspace only if it was woken for this, and nobody else can reach that host.
	defer func() { err = errors.Join(err, g.ask(ctx, w, workspace.AnyHost+"/suspend", nil, nil)) }()
	response, err := post(ctx, g.hostTransport(ctx, w), w, w.ID+"/checkpoint", has)
	if err != nil {
		return c, err
	}
	defer response.Body.Close()
	return checkpoint.Receive(response.Body, response.Header.Get("Content-Type"), keep)
}

// hostTransport dials with the call's own context, so that waiting for a workspace ends with the call.
func (g *Gateway) hostTransport(ctx context.Context, w workspace.Record) http.RoundTripper {
	return transportOver(func(_ context.Context, _, address string) (net.Conn, error) { return g.dialHost(ctx, w, address) })
}

// Every call has a connection of its own, so each finds the workspace wherever it is by then.
func transportOver(dial func(ctx context.Context, network, address string) (net.Conn, error)) http.RoundTripper {
	return &http.Transport{DialContext: dial, DisableKeepAlives: true, DisableCompression: true}
}

// ask makes one of the gateway's own calls to a host. target is "id/path".
func (g *Gateway) ask(ctx context.Context, w workspace.Record, target string, in, out any) error {
	response, err := post(ctx, g.hostTransport(ctx, w), w, target, in)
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
func post(ctx context.Context, transport http.RoundTripper, w workspace.Record, target string, in any) (*http.Response, error) {
	data, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+target, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.Header.Set(workspace.DirHeader, url.QueryEscape(w.Dir))
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("reach the host of %s: %w", w.ID, err)
	}
	if response.StatusCode >= http.StatusBadRequest {
		defer response.Body.Close()
		refusal := problem.New(response.StatusCode, "the workspace's host answered %s", response.Status)
		_ = json.NewDecoder(response.Body).Decode(refusal)
		return nil, refusal
	}
	return response, nil
}

// pass hands a caller's request to a workspace's host, as its path below the workspace.
func (g *Gateway) pass(w workspace.Record, path string, to http.ResponseWriter, from *http.Request) {
	(&httputil.ReverseProxy{
		Transport: g.hostTransport(from.Context(), w), FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL = &url.URL{Scheme: "http", Host: w.ID, Path: path, RawQuery: r.In.URL.RawQuery}
			r.Out.Header.Del("Authorization")
			r.Out.Header.Set(workspace.DirHeader, url.QueryEscape(w.Dir))
		},
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		ErrorHandler: func(to http.ResponseWriter, _ *http.Request, err error) {
			if revoked := context.Cause(from.Context()); problem.Refused(revoked) {
				problem.Write(to, revoked)
				return
			}
			problem.Write(to, problem.New(http.StatusServiceUnavailable, "the workspace's host did not answer: %v", err))
		},
	}).ServeHTTP(to, from)
}
