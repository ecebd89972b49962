package kubernetes

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	"github.com/coder/websocket"
)

// In this protocol each message starts with its channel. A port has two, and each opens with the port's number.
const (
	channelProtocol = "v4.channel.k8s.io"
	dataChannel     = 0
	errorChannel    = 1
	portBytes       = 2
)

// forwarded is a connection to a port on a Pod's loopback.
type forwarded struct {
	net.Conn // Only for what is not reading, writing or closing.
	socket   *websocket.Conn
	skip     [2]int // What is still to come of each channel's opening.
	unread   []byte
}

func (c *Cluster) forward(ctx context.Context, pod string, port int) (net.Conn, error) {
	address := c.request(http.MethodGet, pods).Name(pod).SubResource("portforward").Param("ports", strconv.Itoa(port)).URL()
	socket, refusal, err := websocket.Dial(ctx, address.String(), &websocket.DialOptions{HTTPClient: c.upgrades, Subprotocols: []string{channelProtocol}}) //nolint:bodyclose // The library owns the body.
	if err != nil && refusal != nil && refusal.Body != nil {
		why, _ := io.ReadAll(refusal.Body)
		return nil, fmt.Errorf("%w: %s", err, why)
	} else if err != nil {
		return nil, err
	}
	conn := &forwarded{Conn: websocket.NetConn(context.Background(), socket, websocket.MessageBinary), socket: socket, skip: [2]int{portBytes, portBytes}}
	socket.SetReadLimit(4 << 20)
	return conn, nil
}

func (f *forwarded) Read(p []byte) (int, error) {
	for len(f.unread) == 0 {
		_, message, err := f.socket.Read(context.Background())
		if err != nil {
			return 0, err
		}
		if len(message) == 0 || message[0] > errorChannel {
			continue
		}
		channel, body := message[0], message[1:]
		opening := min(f.skip[channel], len(body))
		f.skip[channel] -= opening
		if channel == errorChannel && len(body) > opening {
			return 0, fmt.Errorf("%s", body[opening:])
		}
		f.unread = body[opening:]
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *forwarded) Write(p []byte) (int, error) {
	if err := f.socket.Write(context.Background(), websocket.MessageBinary, append([]byte{dataChannel}, p...)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (f *forwarded) Close() error {
	err := f.socket.CloseNow()
	_ = f.Conn.Close() // Only stops its timers by now.
	return err
}
