package egress

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"sync/atomic"
)

// Relay is an HTTP proxy on loopback that applies the address rules and nothing else. It puts a
// program on the host, such as git, behind a Guard, redirects included.
type Relay struct {
	// URL is the program's proxy setting.
	URL string

	guard     *Guard
	transport *Transport
	stop      func()
	wg        sync.WaitGroup
	carried   atomic.Int64

	mu      sync.Mutex
	failure error
}

// Relay starts a relay. The caller closes it.
func (g *Guard) Relay() (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the relay: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &Relay{URL: "http://" + listener.Addr().String(), guard: g, transport: g.Transport(nil)}
	r.stop = func() { cancel(); listener.Close() }
	r.wg.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			r.wg.Go(func() {
				defer context.AfterFunc(ctx, func() { abort(conn) })()
				serveHTTP(ctx, metered{conn, &r.carried}, func(w http.ResponseWriter, req *http.Request) { r.serve(ctx, w, req) })
			})
		}
	})
	return r, nil
}

func (r *Relay) serve(ctx context.Context, w http.ResponseWriter, req *http.Request) {
	if req.Method != http.MethodConnect {
		forward := httputil.ReverseProxy{
			Rewrite:       func(pr *httputil.ProxyRequest) { pr.Out.URL.RawQuery = pr.In.URL.RawQuery },
			Transport:     r.transport,
			FlushInterval: -1,
			ErrorHandler:  r.fail,
			ErrorLog:      quiet,
		}
		_ = http.NewResponseController(w).EnableFullDuplex()
		forward.ServeHTTP(w, req)
		return
	}
	server, err := r.guard.DialContext(req.Context(), "tcp", req.Host)
	if err != nil {
		r.fail(w, req, err)
		return
	}
	defer server.Close()
	if client, err := accept(w); err == nil {
		splice(ctx, client, server)
	}
}

func (r *Relay) fail(w http.ResponseWriter, req *http.Request, err error) {
	if req.Context().Err() == nil {
		r.mu.Lock()
		r.failure = err
		r.mu.Unlock()
	}
	w.WriteHeader(http.StatusBadGateway)
}

// Carried returns how many bytes the program has sent and been sent.
func (r *Relay) Carried() int64 { return r.carried.Load() }

// metered is a connection that counts its bytes, both ways.
type metered struct {
	net.Conn
	total *atomic.Int64
}

func (c metered) Read(p []byte) (int, error) { return counted{c.Conn, c.total}.Read(p) }
func (c metered) CloseWrite() error          { return closeWrite(c.Conn) }

func (c metered) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.total.Add(int64(n))
	return n, err
}

// Failure returns, and forgets, why the relay last failed to connect. The program saw only a 502.
func (r *Relay) Failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.failure
	r.failure = nil
	return err
}

// Close ends every connection and waits for them.
func (r *Relay) Close() {
	r.stop()
	r.wg.Wait()
	r.transport.CloseIdleConnections()
}
