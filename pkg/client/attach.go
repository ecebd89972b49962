package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/coder/websocket"

	"github.com/drydock/drydock/pkg/workspace"
)

// Streams joins a command to the caller. Any of them may be nil.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Resize         <-chan workspace.Size
}

// Attach runs a command or a prompt with its streams joined to the caller's. If ctx ends, it is stopped.
// Attach does not wait for a Read of Stdin that is blocked.
func (w Workspace) Attach(ctx context.Context, e workspace.Exec, streams Streams) (workspace.Exit, error) {
	return w.converse(ctx, "/exec", &e, streams)
}

// Forward joins a connection to a port of the workspace, until the workspace's side closes.
func (w Workspace) Forward(ctx context.Context, port uint16, conn io.ReadWriter) error {
	_, err := w.converse(ctx, fmt.Sprint("/ports/", port), nil, Streams{Stdin: conn, Stdout: conn})
	return err
}

func (w Workspace) converse(ctx context.Context, route string, first *workspace.Exec, streams Streams) (exit workspace.Exit, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, response, err := websocket.Dial(ctx, w.client.base+w.at(route), &websocket.DialOptions{HTTPClient: w.client.HTTP, HTTPHeader: w.client.header(ctx)}) //nolint:bodyclose // Dial does.
	if err != nil && response != nil && response.StatusCode >= http.StatusBadRequest {
		return exit, refusal(response)
	} else if err != nil {
		return exit, err
	}
	defer conn.CloseNow()
	conn.SetReadLimit(1 << 20)
	socket := workspace.Socket{Conn: conn}
	if first != nil {
		if err := socket.SendControl(ctx, first); err != nil {
			return exit, err
		}
	}
	// A failed send shows as a failed receive.
	go func() {
		if streams.Stdin != nil {
			_, _ = io.Copy(socket.Writer(ctx, workspace.Stdin), streams.Stdin)
		}
		_ = socket.Send(ctx, workspace.Stdin, nil)
	}()
	go func() {
		for {
			select {
			case size := <-streams.Resize:
				_ = socket.SendControl(ctx, size)
			case <-ctx.Done():
				return
			}
		}
	}()
	outputs := map[byte]io.Writer{workspace.Stdout: streams.Stdout, workspace.Stderr: streams.Stderr}
	for {
		kind, data, err := socket.Receive(ctx)
		switch {
		case err != nil:
			return exit, fmt.Errorf("the connection to the workspace broke, which stops the command; what it wrote is kept: %w", err)
		case kind == workspace.Control:
			if err = json.Unmarshal(data, &exit); err == nil && exit.ExitCode < 0 {
				err = errors.New(exit.Error)
			}
			return exit, err
		case outputs[kind] != nil && len(data) > 0:
			if _, err := outputs[kind].Write(data); err != nil {
				return exit, err
			}
		}
	}
}
