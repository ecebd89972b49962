package wire

import (
	"context"
	"net"
	"sync"

	"github.com/coder/websocket"
)

// socket is a WebSocket as a byte stream.
type socket struct {
	net.Conn
	ws    *websocket.Conn
	under *corkedConn
}

func newSocket(ws *websocket.Conn, under *corkedConn) socket {
	return socket{websocket.NetConn(context.Background(), ws, websocket.MessageBinary), ws, under}
}

// Write sends one message with one system call, where the library would make
// one for every 4 KiB.
func (s socket) Write(p []byte) (int, error) {
	s.under.cork()
	n, err := s.Conn.Write(p)
	flushErr := s.under.flush()
	if err == nil {
		err = flushErr
	}
	return n, err
}

// Close skips the closing handshake, which would wait for a peer that may be
// dead or hostile.
func (s socket) Close() error {
	err := s.ws.CloseNow()
	_ = s.Conn.Close() // Only stops its timers by now.
	return err
}

// corkedConn holds back what is written between cork and flush.
type corkedConn struct {
	net.Conn
	mu     sync.Mutex
	corked bool
	held   []byte
}

func (c *corkedConn) cork() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.corked = true
}

func (c *corkedConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.corked {
		return c.Conn.Write(p)
	}
	c.held = append(c.held, p...)
	return len(p), nil
}

func (c *corkedConn) flush() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.Conn.Write(c.held)
	c.corked, c.held = false, c.held[:0]
	return err
}
