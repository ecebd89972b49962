package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/coder/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drydock/drydock/internal/sandbox"
)

// In this protocol each message starts with its channel.
const (
	channelProtocol = "v4.channel.k8s.io"
	stdinChannel    = 0
	stdoutChannel   = 1
	stderrChannel   = 2
	statusChannel   = 3
)

// execution is the standard input and output of a command in a Pod.
type execution struct {
	net.Conn // Only for what is not reading, writing or closing.
	socket   *websocket.Conn
	unread   []byte
	stderr   sandbox.Head
}

func (c *Cluster) exec(ctx context.Context, pod, container string, argv []string) (net.Conn, error) {
	request := c.request(http.MethodGet, pods).Name(pod).SubResource("exec").Param("container", container).
		Param("stdin", "true").Param("stdout", "true").Param("stderr", "true")
	for _, word := range argv {
		request.Param("command", word)
	}
	socket, refusal, err := websocket.Dial(ctx, request.URL().String(), &websocket.DialOptions{HTTPClient: c.upgrades, Subprotocols: []string{channelProtocol}}) //nolint:bodyclose // The library owns the body.
	if err != nil && refusal != nil && refusal.Body != nil {
		why, _ := io.ReadAll(refusal.Body)
		return nil, fmt.Errorf("%w: %s", err, why)
	} else if err != nil {
		return nil, err
	}
	conn := &execution{Conn: websocket.NetConn(context.Background(), socket, websocket.MessageBinary), socket: socket}
	socket.SetReadLimit(4 << 20)
	return conn, nil
}

func (e *execution) Read(p []byte) (int, error) {
	for len(e.unread) == 0 {
		_, message, err := e.socket.Read(context.Background())
		if err != nil {
			return 0, err
		}
		if len(message) < 2 {
			continue
		}
		switch channel, body := message[0], message[1:]; channel {
		case stdoutChannel:
			e.unread = body
		case stderrChannel:
			_, _ = e.stderr.Write(body)
		case statusChannel:
			return 0, e.ending(body)
		}
	}
	n := copy(p, e.unread)
	e.unread = e.unread[n:]
	return n, nil
}

// ending reads the status that follows a command's last output.
func (e *execution) ending(body []byte) error {
	var status metav1.Status
	if err := json.Unmarshal(body, &status); err != nil {
		return fmt.Errorf("read how the command ended: %w", err)
	}
	if status.Status == metav1.StatusSuccess {
		return io.EOF
	}
	return fmt.Errorf("%s", strings.TrimSpace(status.Message+" "+e.stderr.String()))
}

func (e *execution) Write(p []byte) (int, error) {
	if err := e.socket.Write(context.Background(), websocket.MessageBinary, append([]byte{stdinChannel}, p...)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (e *execution) Close() error {
	err := e.socket.CloseNow()
	_ = e.Conn.Close() // Only stops its timers by now.
	return err
}
