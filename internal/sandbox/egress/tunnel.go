package egress

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/drydock/drydock/internal/base/hostport"
)

// tunnel copies bytes between the box and a host that takes anything.
func (p *Proxy) tunnel(ctx context.Context, rt route, client, server net.Conn) {
	total := &p.ledger.allow(rt).bytes
	var sent io.Reader = client
	// An address has no name to compare with; whoever allowed it allowed all that it serves.
	if !rt.passthrough && net.ParseIP(rt.Host) == nil {
		// Checked on the way through, so that a protocol whose server speaks first is not held up.
		sent = lazyReader(sync.OnceValues(func() (io.Reader, error) {
			replay, ok := opensWith(client, rt.Endpoint)
			if !ok {
				p.ledger.refuse(rt.Endpoint, fronting)
				return nil, errors.New(fronting.reason)
			}
			return replay, nil
		}))
	}
	splice(ctx, &prefixed{client, counted{sent, total}}, &prefixed{server, counted{server, total}})
}

type lazyReader func() (io.Reader, error)

func (open lazyReader) Read(p []byte) (int, error) {
	r, err := open()
	if err != nil {
		return 0, err
	}
	return r.Read(p)
}

// opensWith reports whether the host that the client's first message names, if any, is e. It
// returns the client's stream from its start.
func opensWith(client net.Conn, e hostport.Endpoint) (io.Reader, bool) {
	reader := bufio.NewReader(client)
	if _, err := reader.Peek(1); err != nil {
		return reader, true
	}
	first, _ := reader.Peek(min(2, reader.Buffered()))
	var seen bytes.Buffer
	opening := io.TeeReader(io.LimitReader(reader, 128<<10), &seen)
	ok := true
	switch {
	// On ports other than 443, that one byte may as well begin some other protocol.
	case first[0] == tlsHandshake && (e.Port == 443 || len(first) == 2 && first[1] == 3):
		ok = false
		_ = tls.Server(listenOnly{&prefixed{client, opening}}, &tls.Config{
			GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
				ok = answersTo(e, hello.ServerName)
				return nil, io.EOF
			},
		}).Handshake()
	case e.Port == 80:
		if r, err := http.ReadRequest(bufio.NewReader(opening)); err == nil && r.Host != "" {
			named, err := hostport.Parse(r.Host, e.Port)
			ok = err == nil && named == e
		}
	}
	return io.MultiReader(&seen, reader), ok
}

// listenOnly lets crypto/tls parse a greeting without answering it.
type listenOnly struct{ *prefixed }

func (listenOnly) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }
