// Package server_test uses drydock serve from outside: over HTTP, over NATS, and with the command.
package server_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
)

func TestMain(m *testing.M) { Main(m) }

// site is a server, and a repository that it may fetch.
type site struct {
	*Server
	source Order
	gate   *gate
}

// newHost returns a user whose server may reach a repository, a gate and these other addresses.
func newHost(t *testing.T, others ...string) (*User, *site) {
	source, address := HostRepo(t, Files{"file": "one\n"})
	s := &site{source: source, gate: newGate(t)}
	u := NewUser(t)
	u.Env = []string{"DRYDOCK_ALLOW_PRIVATE=" + strings.Join(append(others, address, s.gate.address), ",")}
	return u, s
}

func newSite(t *testing.T, env ...string) *site {
	u, s := newHost(t)
	u.Env = append(u.Env, env...)
	s.Server = u.Serve()
	return s
}

func (s *site) order(script string, more ...Order) Order {
	return Script("", script, append([]Order{{"workspaceSource": s.source}}, more...)...)
}

// held returns an order whose agent says its name at the gate, and waits there until it is let go.
func (s *site) held(name string, more ...Order) Order {
	need.Program(s.Host.T, "curl")
	script := "echo " + name + " >>file; echo at the gate; curl -sSf --noproxy '' http://" + s.gate.address + "/" + name
	return s.order(script, append(more, Order{"network": Order{"allow": []string{s.gate.address}}})...)
}

// gate lets a test see agents arrive, and decide when each goes on.
type gate struct {
	address string
	arrived chan visitor
}

type visitor struct {
	name    string
	release func()
}

func newGate(t *testing.T) *gate {
	g := &gate{arrived: make(chan visitor, 1000)}
	g.address = listen(t, func(_ http.ResponseWriter, r *http.Request) {
		open := make(chan struct{})
		g.arrived <- visitor{r.URL.Path[1:], func() { close(open) }}
		select {
		case <-open:
		case <-r.Context().Done():
		}
	})
	return g
}

func listen(t *testing.T, handle http.HandlerFunc) (address string) {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://")
}

func want(t *testing.T, r Response, status int, parts ...string) Response {
	t.Helper()
	if r.Status != status {
		t.Fatalf("got %d, want %d: %.2000s", r.Status, status, r.Body)
	}
	if media := r.Header.Get("Content-Type"); status >= 400 && media != "application/problem+json" {
		t.Errorf("a refusal came as %q", media)
	}
	Contains(t, r.Body, parts...)
	return r
}
