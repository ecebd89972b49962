package wire

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/libp2p/go-yamux/v5"

	"github.com/drydock/drydock/internal/base/oneconn"
)

// MaxTunnels is how many connections out of one box can be open at once.
const MaxTunnels = 256

const (
	subprotocol = "drydock.runtime.v1"
	window      = 256 << 10 // with MaxTunnels, bounds what a box can make its worker buffer
	maxCalls    = 4096
)

// Dial starts the worker's side of a session on conn. ctx bounds the handshake.
func Dial(ctx context.Context, conn net.Conn, token string) (*yamux.Session, error) {
	corked := &corkedConn{Conn: conn}
	transport := &http.Transport{
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return corked, nil },
		MaxResponseHeaderBytes: 8 << 10,
	}
	ws, _, err := websocket.Dial(ctx, "ws://runtime/", &websocket.DialOptions{ //nolint:bodyclose // The library owns the body.
		HTTPClient: &http.Client{
			Transport:     transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		HTTPHeader:   http.Header{"Authorization": {"Bearer " + token}},
		Subprotocols: []string{subprotocol},
	})
	if err != nil {
		return nil, fmt.Errorf("connect to the runtime: %w", err)
	}
	if ws.Subprotocol() != subprotocol {
		_ = ws.CloseNow()
		return nil, errors.New("connect to the runtime: it is from another version of Drydock")
	}
	// A tunnel that the runtime has finished with may still be closing here.
	return yamux.Client(newSocket(ws, corked), config(2*MaxTunnels), nil)
}

// Accept starts the runtime's side of a session on conn, if the peer has token.
func Accept(conn net.Conn, token string) (*yamux.Session, error) {
	var (
		ws     *websocket.Conn
		err    = errors.New("the connection closed")
		corked = &corkedConn{Conn: conn}
		done   = make(chan struct{})
		finish = sync.OnceFunc(func() { close(done) })
	)
	server := &http.Server{
		ReadHeaderTimeout: time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
				err = errors.New("wrong token")
				w.Header().Set("Connection", "close")
				http.Error(w, "wrong token", http.StatusUnauthorized)
				return
			}
			ws, err = websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{subprotocol}})
			finish()
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				finish()
			}
		},
	}
	_ = oneconn.Serve(server, corked) // Only a server that was closed refuses it.
	<-done
	if err != nil {
		return nil, fmt.Errorf("accept the worker: %w", err)
	}
	return yamux.Server(newSocket(ws, corked), config(maxCalls), nil)
}

func config(incoming int) *yamux.Config {
	c := yamux.DefaultConfig()
	c.LogOutput = io.Discard
	c.AcceptBacklog = 2 * MaxTunnels
	c.MaxIncomingStreams = uint32(incoming)
	c.InitialStreamWindowSize, c.MaxStreamWindowSize = window, window
	// A box must outlast a suspended laptop; callers bound calls by context.
	c.EnableKeepAlive = false
	c.ConnectionWriteTimeout = 24 * time.Hour
	return c
}

// Conn is a stream that closes as a TCP connection does: what was written still
// arrives, and then the peer's writes fail instead of blocking.
type Conn struct{ *yamux.Stream }

// Close implements net.Conn.
func (c Conn) Close() error {
	_ = c.CloseWrite() // Fails only if the stream is already reset.
	return c.Reset()
}
