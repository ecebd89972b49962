package egress

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/base/oneconn"
)

// prefixed is a connection of which some bytes were already read.
type prefixed struct {
	net.Conn
	reader io.Reader
}

func (c *prefixed) Read(p []byte) (int, error) { return c.reader.Read(p) }
func (c *prefixed) CloseWrite() error          { return closeWrite(c.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// abort ends conn and wakes whoever is blocked on it. The deadline is for multiplexed streams,
// whose Close only ends the writing half.
func abort(conn net.Conn) {
	_ = conn.SetDeadline(time.Unix(1, 0))
	conn.Close()
}

// splice copies both ways until both directions have ended, one has failed, or ctx ends.
func splice(ctx context.Context, a, b net.Conn) {
	stop := func() { abort(a); abort(b) }
	defer a.Close()
	defer b.Close()
	defer context.AfterFunc(ctx, stop)()
	copyOneWay := func(to, from net.Conn) {
		if _, err := io.Copy(to, from); err != nil {
			stop()
			return
		}
		_ = closeWrite(to)
	}
	var wg sync.WaitGroup
	wg.Go(func() { copyOneWay(a, b) })
	copyOneWay(b, a)
	wg.Wait()
}

// accept answers a CONNECT request with success, and returns the connection it came on.
func accept(w http.ResponseWriter) (net.Conn, error) {
	conn, _, err := hijack(w)
	if err != nil {
		return nil, fmt.Errorf("take over the connection: %w", err)
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// hijack takes over a request's connection, with the bytes that arrived behind the request.
func hijack(w http.ResponseWriter) (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, nil, err
	}
	early := io.LimitReader(buffered, int64(buffered.Reader.Buffered()))
	return &prefixed{Conn: conn, reader: io.MultiReader(early, conn)}, buffered, nil
}

// quiet takes net/http's complaints about clients, which are the client's to report.
var quiet = log.New(io.Discard, "", 0)

// serveHTTP serves the requests on one connection, and returns when it and its handlers are done.
func serveHTTP(ctx context.Context, conn net.Conn, handler http.HandlerFunc) {
	released := make(chan struct{})
	var busy sync.RWMutex // read-held by each running handler
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			busy.RLock()
			defer busy.RUnlock()
			handler(w, r)
		}),
		BaseContext:                  func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout:            time.Minute,
		MaxHeaderBytes:               128 << 10,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     quiet,
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed || state == http.StateHijacked {
				close(released)
			}
		},
	}
	if err := oneconn.Serve(server, conn); err == nil {
		<-released
	}
	busy.Lock()
	defer busy.Unlock()
	conn.Close()
}
