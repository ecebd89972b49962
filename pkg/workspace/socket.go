package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/coder/websocket"
)

// maxPiece keeps a message well below what either side will read.
const maxPiece = 32 << 10

// Socket is either end of a WebSocket that carries a command's streams, or a forwarded port's.
type Socket struct{ *websocket.Conn }

// Receive returns the next message, and its kind.
func (s Socket) Receive(ctx context.Context) (kind byte, data []byte, err error) {
	if _, data, err = s.Read(ctx); err == nil && len(data) == 0 {
		err = errors.New("a message has no kind")
	}
	if err != nil {
		return 0, nil, err
	}
	return data[0], data[1:], nil
}

// Send sends one message.
func (s Socket) Send(ctx context.Context, kind byte, data []byte) error {
	return s.Write(ctx, websocket.MessageBinary, append([]byte{kind}, data...))
}

// SendControl sends v as JSON.
func (s Socket) SendControl(ctx context.Context, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return s.Send(ctx, Control, data)
}

// Writer returns a writer of one of the streams.
func (s Socket) Writer(ctx context.Context, kind byte) io.Writer {
	return writer(func(p []byte) (int, error) {
		for piece := range slices.Chunk(p, maxPiece) {
			if err := s.Send(ctx, kind, piece); err != nil {
				return 0, err
			}
		}
		return len(p), nil
	})
}

type writer func([]byte) (int, error)

func (w writer) Write(p []byte) (int, error) { return w(p) }
