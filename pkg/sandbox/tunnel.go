package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/drydock/drydock/pkg/runtime/wire"
)

const (
	maxTunnelHeader = 1024
	// lingerBytes is how much a program may still send on a connection that the
	// network has closed. Resetting at once would drop a reply it hasn't read.
	lingerBytes = 1 << 20
)

// serveTunnels hands each connection out of the box to network, until the
// session ends.
func (b *Box) serveTunnels(ctx context.Context, network Network) {
	// The session doesn't count streams that the box has reset, but Serve may
	// still be busy with them.
	slots := make(chan struct{}, 2*wire.MaxTunnels)
	for {
		stream, err := b.session.AcceptStream()
		if err != nil {
			return
		}
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		b.tunnels.Go(func() {
			defer func() { <-slots }()
			serveTunnel(ctx, network, stream)
		})
	}
}

func serveTunnel(ctx context.Context, network Network, stream *yamux.Stream) {
	var header wire.Tunnel
	if err := wire.NewReader(stream, maxTunnelHeader).JSON(wire.TypeTunnel, &header); err != nil || network == nil {
		_ = stream.Reset()
		return
	}
	conn := &tunnelConn{Stream: stream}
	network.Serve(ctx, conn, header.Target)
	_ = conn.Close()
	conn.linger()
}

// tunnelConn is a stream that closes as a TCP connection does: what was
// written still arrives, and a peer that keeps sending is reset.
type tunnelConn struct {
	*yamux.Stream
	closed  atomic.Bool
	reading sync.Mutex
}

func (c *tunnelConn) Read(p []byte) (int, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	if c.closed.Load() {
		return 0, net.ErrClosed
	}
	return c.Stream.Read(p)
}

func (c *tunnelConn) Close() error {
	if c.closed.Swap(true) {
		return nil
	}
	_ = c.SetReadDeadline(time.Unix(1, 0)) // Wakes a blocked Read.
	return c.CloseWrite()
}

// linger waits for the box to close its side too.
func (c *tunnelConn) linger() {
	c.reading.Lock()
	_ = c.SetReadDeadline(time.Time{})
	c.reading.Unlock()
	if _, err := io.CopyN(io.Discard, c.Stream, lingerBytes); !errors.Is(err, io.EOF) {
		_ = c.Reset()
	}
}
