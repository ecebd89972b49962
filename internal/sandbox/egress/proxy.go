package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/base/hostport"
)

// maxConnections keeps one box from using up the worker's file descriptors.
const maxConnections = 1024

const tlsHandshake = 0x16 // the first byte of a TLS connection

// Proxy is the way out of one box.
type Proxy struct {
	guard                      *Guard
	ca                         *Authority
	rules                      func() *rules
	transport, publicTransport func() *Transport
	meters                     *Meters
	ledger                     ledger
	outages                    sync.Map // By a credential's Host: how the last request that bore it failed.

	ctx    context.Context
	cancel context.CancelFunc
	mu     sync.Mutex
	open   int
	wg     sync.WaitGroup
}

// NewProxy returns a proxy that does no work until its first connection. The caller closes it.
func NewProxy(guard *Guard, ca *Authority, policy Policy) *Proxy {
	p := &Proxy{guard: guard, ca: ca, meters: policy.Meters, rules: sync.OnceValue(policy.parse)}
	p.transport = sync.OnceValue(func() *Transport { return guard.Transport(nil) })
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.publicTransport = sync.OnceValue(func() *Transport { return guard.closed().Transport(nil) })
	return p
}

// Ports returns the ports other than 80 and 443 that the policy names.
func (p *Proxy) Ports() []int { return p.rules().ports() }

// Decisions returns what was allowed and refused so far, by host.
func (p *Proxy) Decisions() []Decision { return p.ledger.list() }

// Close ends every connection and waits for them.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.wg.Wait()
	p.transport().CloseIdleConnections()
	p.publicTransport().CloseIdleConnections()
}

// Serve carries one connection from the box, and closes it. With no target, conn speaks the HTTP
// proxy protocol. Otherwise a program dialled target, a host:port, and speaks whatever it likes.
func (p *Proxy) Serve(ctx context.Context, conn net.Conn, target string) {
	defer conn.Close()
	if !p.enter() {
		return
	}
	defer p.leave()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)()
	defer context.AfterFunc(ctx, func() { abort(conn) })()

	if target == "" {
		serveHTTP(ctx, conn, func(w http.ResponseWriter, r *http.Request) { p.serveProxied(ctx, w, r) })
		return
	}
	e, err := hostport.Parse(target, 443)
	if err != nil {
		return
	}
	switch rt := p.route(e); {
	case rt.tunnelled():
		if server, err := p.guardFor(rt).DialContext(ctx, "tcp", e.String()); err != nil {
			p.failed(rt, err)
		} else {
			p.tunnel(ctx, rt, conn, server)
		}
	case rt.reachable():
		p.intercept(ctx, rt, conn, func(w http.ResponseWriter, r *http.Request) { p.serveDirect(rt, w, r) })
	default:
		p.ledger.refuse(e, rt.unlisted())
		if hostport.IsWebPort(e.Port) { // where an answer can say why
			p.intercept(ctx, rt, conn, func(w http.ResponseWriter, _ *http.Request) { explain(w, e, rt.unlisted()) })
		}
	}
}

func (p *Proxy) enter() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return false
	}
	if p.open >= maxConnections {
		p.ledger.refuse(hostport.Endpoint{Host: "*"}, &refusal{reason: fmt.Sprintf("more than %d connections at once", maxConnections)})
		return false
	}
	p.open++
	p.wg.Add(1)
	return true
}

func (p *Proxy) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open--
	p.wg.Done()
}

// serveProxied answers one request of the proxy protocol.
func (p *Proxy) serveProxied(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	connect := r.Method == http.MethodConnect
	e, err := hostport.Parse(r.URL.Host, schemePort(r.URL.Scheme))
	if err != nil || !connect && r.URL.Scheme != "http" && r.URL.Scheme != "https" {
		http.Error(w, "drydock: this is a proxy; send CONNECT host:port, or a request for a whole URL", http.StatusBadRequest)
		return
	}
	switch rt := p.route(e); {
	case !connect:
		p.forward(rt, r.URL.Scheme, w, r)
	case !rt.reachable():
		p.refuse(w, e, rt.unlisted())
	case rt.tunnelled():
		server, err := p.guardFor(rt).DialContext(ctx, "tcp", e.String())
		if err != nil {
			p.fail(w, rt, err, nil)
			return
		}
		defer server.Close()
		if client, err := accept(w); err == nil {
			p.tunnel(ctx, rt, client, server)
		}
	default:
		if client, err := accept(w); err == nil {
			p.intercept(ctx, rt, client, func(w http.ResponseWriter, r *http.Request) { p.serveDirect(rt, w, r) })
		}
	}
}

var fronting = &refusal{reason: "the request names another host than the one that was dialled"}

// intercept stands in for the host, with or without TLS as the client chooses.
func (p *Proxy) intercept(ctx context.Context, rt route, conn net.Conn, handler http.HandlerFunc) {
	// A client that waits for a greeting, as ssh and SQL clients do, must not wait for ever.
	silent := time.AfterFunc(time.Minute, func() { abort(conn) })
	reader := bufio.NewReader(conn)
	first, err := reader.Peek(1)
	silent.Stop()
	if err != nil {
		return
	}
	var client net.Conn = &prefixed{Conn: conn, reader: reader}
	if first[0] == tlsHandshake {
		client = tls.Server(client, &tls.Config{
			NextProtos:             []string{"h2", "http/1.1"},
			SessionTicketsDisabled: true,
			GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
				if !answersTo(rt.Endpoint, hello.ServerName) {
					p.ledger.refuse(rt.Endpoint, fronting)
					return nil, errors.New(fronting.reason)
				}
				return p.ca.leaf(rt.Host)
			},
		})
	}
	serveHTTP(ctx, client, handler)
}

// answersTo reports whether a TLS server name, which may be absent, is this host's.
func answersTo(e hostport.Endpoint, name string) bool {
	return name == "" || strings.EqualFold(strings.TrimSuffix(name, "."), e.Host)
}

// serveDirect answers one request that the client believes it is sending to the host itself.
func (p *Proxy) serveDirect(rt route, w http.ResponseWriter, r *http.Request) {
	if named, err := hostport.Parse(r.Host, rt.Port); r.Host != "" && (err != nil || named != rt.Endpoint) {
		p.refuse(w, rt.Endpoint, fronting)
		return
	}
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	p.forward(rt, scheme, w, r)
}

func (p *Proxy) refuse(w http.ResponseWriter, e hostport.Endpoint, r *refusal) {
	p.ledger.refuse(e, r)
	explain(w, e, r)
}

// explain answers in plain text, which git and most package managers show to their user.
func explain(w http.ResponseWriter, e hostport.Endpoint, r *refusal) {
	text := fmt.Sprintf("drydock: refused %s: %s.", e, r.reason)
	if r.fix != "" {
		text += "\nThis setting would allow it: " + r.fix
	}
	http.Error(w, text, http.StatusForbidden)
}

// failed records a host that the policy allows and that was not reached. It returns the refusal if
// the address rules were the cause.
func (p *Proxy) failed(rt route, err error) *refusal {
	refused, ok := errors.AsType[*RefusedError](err)
	if !ok {
		if !errors.Is(err, context.Canceled) {
			p.ledger.record(Decision{Host: rt.Host, Port: rt.Port, Allowed: true, Reason: rt.grant() + connectionFailed})
		}
		return nil
	}
	r := &refusal{"it is " + refused.Reason, refused.Fix()}
	p.ledger.refuse(rt.Endpoint, r)
	return r
}

func (p *Proxy) fail(w http.ResponseWriter, rt route, err error, secrets mask) {
	if r := p.failed(rt, err); r != nil {
		explain(w, rt.Endpoint, r)
		return
	}
	http.Error(w, secrets.text(fmt.Sprintf("drydock: reach %s: %v", rt.Endpoint, err)), http.StatusBadGateway)
}
