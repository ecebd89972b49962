package stall

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

// Serve is server.Serve, but hangs up on a client that for ClientLimit takes nothing of an answer, or does
// not send the body that it announced. A WebSocket is left to its own rules. A nil config means no TLS.
func Serve(server *http.Server, l net.Listener, config *tls.Config) error {
	next := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Even a body that no handler wants is waited for, by net/http. It lifts this at the body's end.
		if r.ContentLength != 0 {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(ClientLimit))
		}
		next.ServeHTTP(w, r)
	})
	server.ConnState = func(c net.Conn, state http.ConnState) {
		if secure, ok := c.(*tls.Conn); ok {
			c = secure.NetConn()
		}
		if state == http.StateHijacked {
			c.(*conn).exempt()
		}
	}
	l = listener{l}
	if config != nil {
		l = tls.NewListener(l, config)
	}
	return server.Serve(l)
}

// Upload lets a request's body take any time while it keeps coming. The handler calls done as it returns.
func Upload(w http.ResponseWriter, r *http.Request) (done func()) {
	if r.ContentLength == 0 {
		return func() {}
	}
	body := &upload{ReadCloser: r.Body, control: http.NewResponseController(w)}
	r.Body = body
	return body.end
}

type upload struct {
	io.ReadCloser
	control *http.ResponseController

	mu    sync.Mutex // A proxy may still be reading after its handler has returned.
	ended bool       // From then on, a deadline would hit what the connection does next.
}

func (u *upload) Read(p []byte) (int, error) {
	u.mu.Lock()
	if !u.ended {
		_ = u.control.SetReadDeadline(time.Now().Add(ClientLimit))
	}
	u.mu.Unlock()
	n, err := u.ReadCloser.Read(p)
	if err != nil {
		u.end()
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = &Error{ClientLimit}
	}
	return n, err
}

func (u *upload) end() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.ended = true
}

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: c}, nil
}

// conn watches writes here, below HTTP and TLS, where one that timed out can go on. The kernel wakes a
// writer only once much of its buffer is free, so a time-out alone does not show that nothing was read.
type conn struct {
	net.Conn

	mu       sync.Mutex
	deadline time.Time // Its user's own, for writes.
	free     bool
}

func (c *conn) exempt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.free = true
}

func (c *conn) Write(p []byte) (written int, err error) {
	const looks = 6
	for idle := 0; idle < looks; idle++ {
		watched := c.arm(ClientLimit / looks)
		var n int
		n, err = c.Conn.Write(p[written:])
		written += n
		if !watched || !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
		if n > 0 {
			idle = -1
		}
	}
	return written, err
}

// arm sets the deadline for one try at a write, unless the user's own comes first.
func (c *conn) arm(wait time.Duration) (watched bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := time.Now().Add(wait)
	watched = !c.free && (c.deadline.IsZero() || c.deadline.After(next))
	if !watched {
		next = c.deadline
	}
	_ = c.Conn.SetWriteDeadline(next) // If it is closed, the write says so.
	return watched
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deadline = t
	return c.Conn.SetWriteDeadline(t)
}

func (c *conn) SetDeadline(t time.Time) error {
	if err := c.SetWriteDeadline(t); err != nil {
		return err
	}
	return c.SetReadDeadline(t)
}

// CloseWrite lets net/http send a refusal before it drops a request's unread body.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}
