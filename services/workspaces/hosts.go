package workspaces

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/hosting"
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
func (l *Lifecycle) dialOpen(ctx context.Context, id string) net.Conn {
	for _, b := range l.Hosts.Buses() {
		if conn, err := b.Dial(ctx, hosting.Subject(id)); err == nil {
			return conn
		}
	}
	return nil
}

// dialHost takes a workspace's id for its host name. With AnyHost it reaches a host on our own bus.
func (l *Lifecycle) dialHost(ctx context.Context, w hosting.Record, address string) (conn net.Conn, err error) {
	id, _, _ := net.SplitHostPort(address)
	if id == hosting.AnyHost {
		return l.Bus.Dial(ctx, hosting.Subject(id))
	}
	if l.Hosts.Roam() {
		return l.dialRoaming(ctx, id)
	}
	for try := range 3 { // A host that has nothing to do may be just leaving.
		if conn := l.dialOpen(ctx, id); conn != nil {
			return conn, nil
		}
		var waker *bus.Bus
		if waker, err = l.Hosts.Waker(ctx); err != nil {
			return nil, err
		}
		if conn := l.wakeOn(ctx, waker, w); conn != nil {
			return conn, nil
		}
		if conn, err = waker.Dial(ctx, hosting.Subject(hosting.AnyHost)); err == nil {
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
func (l *Lifecycle) wakeOn(ctx context.Context, waker *bus.Bus, w hosting.Record) net.Conn {
	transport := transportOver(func(ctx context.Context, _, _ string) (net.Conn, error) {
		return waker.Dial(ctx, hosting.Subject(hosting.AnyHost))
	})
	for until := time.Now().Add(lockedWait); ; time.Sleep(50 * time.Millisecond) {
		response, err := post(ctx, transport, w, w.ID+"/wake", nil)
		if err == nil {
			_ = response.Body.Close()
		}
		if conn := l.dialOpen(ctx, w.ID); conn != nil || !problem.Is(err, http.StatusConflict) || time.Now().After(until) {
			return conn
		}
	}
}

// dialRoaming wakes a workspace before it sends the call, whose body could not be sent twice. It outwaits
// the lease of a host that died.
func (l *Lifecycle) dialRoaming(ctx context.Context, id string) (net.Conn, error) {
	var err error
	for until := time.Now().Add(3 * bus.HoldTime); time.Now().Before(until) && ctx.Err() == nil; {
		if conn := l.dialOpen(ctx, id); conn != nil {
			return conn, nil
		}
		err = l.ask(ctx, hosting.Record{Workspace: workspace.Workspace{ID: id}, Dir: id}, hosting.AnyHost+"/wake", nil, nil)
		if refusal, answered := errors.AsType[*problem.Details](err); answered && refusal.Status != http.StatusConflict && refusal.Status != http.StatusServiceUnavailable {
			break
		} else if err != nil {
			time.Sleep(250 * time.Millisecond)
		}
	}
	return nil, cmp.Or(err, ctx.Err(), errors.New("it closes as soon as it has woken"))
}

// hostTransport dials with the call's own context, so that waiting for a workspace ends with the call.
func (l *Lifecycle) hostTransport(ctx context.Context, w hosting.Record) http.RoundTripper {
	return transportOver(func(_ context.Context, _, address string) (net.Conn, error) { return l.dialHost(ctx, w, address) })
}

// openTransport reaches only a host that has the workspace open already.
func (l *Lifecycle) openTransport(ctx context.Context, w hosting.Record) http.RoundTripper {
	return transportOver(func(context.Context, string, string) (net.Conn, error) {
		if conn := l.dialOpen(ctx, w.ID); conn != nil {
			return conn, nil
		}
		return nil, hosting.ErrAsleep
	})
}

// Every call has a connection of its own, so each finds the workspace wherever it is by then.
func transportOver(dial func(ctx context.Context, network, address string) (net.Conn, error)) http.RoundTripper {
	dialCall := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return newCallConn(conn), nil
	}
	return &http.Transport{DialContext: dialCall, DisableKeepAlives: true, DisableCompression: true}
}
