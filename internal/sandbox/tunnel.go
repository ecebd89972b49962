package sandbox

import (
	"context"

	"github.com/libp2p/go-yamux/v5"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

const maxTunnelHeader = 1024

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
	conn := wire.Conn{Stream: stream}
	defer conn.Close()
	if header.Name == "" {
		network.Serve(ctx, conn, header.Target)
	} else if names, ok := network.(Names); ok && names.Denies(header.Name) {
		_, _ = conn.Write([]byte{0}) // Or else the name gets an address, at which it is refused.
	}
}
