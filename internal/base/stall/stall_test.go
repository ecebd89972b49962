package stall

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run on synctest's clock, so their waits take no time.

// pipes is a network in memory.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if c, open := <-p; open {
		return c, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.UnixAddr{} }

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	p <- theirs
	return ours, nil
}

func serve(t *testing.T, handler http.HandlerFunc) pipes {
	network, server := make(pipes), &http.Server{Handler: handler}
	go func() { _ = Serve(server, network, nil) }()
	t.Cleanup(func() { server.Close() })
	return network
}

// trickle writes a byte after each gap.
func trickle(ctx context.Context, w io.Writer, gaps []time.Duration) {
	for _, gap := range gaps {
		select {
		case <-ctx.Done():
			return
		case <-time.After(gap):
		}
		_, _ = w.Write([]byte("x"))
		if f, ok := w.(http.Flusher); ok {
			f.Flush()
		}
	}
}

var paces = map[string]struct {
	gaps   []time.Duration
	stalls bool
}{
	"before the first byte": {[]time.Duration{time.Hour}, true},
	"in the middle":         {[]time.Duration{0, time.Hour}, true},
	"slow but live":         {[]time.Duration{40 * time.Second, 40 * time.Second, 40 * time.Second, 40 * time.Second}, false},
}

func eachPace(t *testing.T, stalled func(t *testing.T, gaps []time.Duration) bool) {
	for name, pace := range paces {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if got := stalled(t, pace.gaps); got != pace.stalls {
					t.Errorf("stalled: %v", got)
				}
			})
		})
	}
}

func isStall(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

func TestAServerThatStalls(t *testing.T) {
	eachPace(t, func(t *testing.T, gaps []time.Duration) bool {
		network := serve(t, func(w http.ResponseWriter, r *http.Request) { trickle(r.Context(), w, gaps) })
		client := http.Client{Transport: Transport{&http.Transport{DialContext: network.dial}, ServerLimit}}
		response, err := client.Get("http://server")
		if err == nil {
			defer response.Body.Close()
			<-time.After(2 * ServerLimit) // Our own slowness is no stall.
			_, err = io.ReadAll(response.Body)
		}
		return isStall(err)
	})
}

func TestAClientThatStallsInAnUpload(t *testing.T) {
	eachPace(t, func(t *testing.T, gaps []time.Duration) bool {
		result := make(chan error)
		network := serve(t, func(w http.ResponseWriter, r *http.Request) {
			r = r.WithContext(r.Context())
			defer Upload(w, r)()
			_, err := io.ReadAll(r.Body)
			<-time.After(2 * ClientLimit) // An answer may take its time.
			if err == nil && r.Context().Err() != nil {
				t.Error("the request was canceled after its body had come")
			}
			result <- err
		})
		body, feed := io.Pipe()
		go func() {
			defer feed.Close()
			trickle(t.Context(), feed, gaps)
		}()
		go func() {
			client := http.Client{Transport: &http.Transport{DialContext: network.dial}}
			if response, err := client.Post("http://server", "", body); err == nil {
				response.Body.Close()
			}
		}()
		return isStall(<-result)
	})
}

func TestAClientThatStallsInADownload(t *testing.T) {
	eachPace(t, func(t *testing.T, gaps []time.Duration) bool {
		const piece = 64 << 10
		result := make(chan error, 1)
		network := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			_, err := w.Write(make([]byte, piece*len(gaps)-piece/2))
			result <- err
		})
		c, _ := network.dial(t.Context(), "", "")
		_, _ = io.WriteString(c, "GET / HTTP/1.0\r\n\r\n")
		for _, gap := range gaps {
			<-time.After(gap)
			_, _ = io.ReadFull(c, make([]byte, piece))
		}
		return <-result != nil
	})
}

func TestABodyThatNobodyReadsIsNotAwaitedForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
		c, _ := network.dial(t.Context(), "", "")
		_, _ = io.WriteString(c, "POST / HTTP/1.1\r\nHost: server\r\nContent-Length: 10\r\n\r\n")
		if answer, err := io.ReadAll(c); err != nil || !strings.Contains(string(answer), "401") {
			t.Errorf("%q, %v", answer, err)
		}
		<-time.After(time.Second) // net/http lingers before it closes.
	})
}

func TestAHijackedConnectionMayWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			c, _, _ := http.NewResponseController(w).Hijack()
			defer c.Close()
			_, _ = io.WriteString(c, "output")
		})
		c, _ := network.dial(t.Context(), "", "")
		_, _ = io.WriteString(c, "GET / HTTP/1.0\r\n\r\n")
		<-time.After(time.Hour)
		if output, _ := io.ReadAll(c); string(output) != "output" {
			t.Errorf("got %q", output)
		}
	})
}
