package workspaces

import (
	"net"
	"sync"
)

// callConn holds back the failure of a write until there is nothing more to read. A host that refuses a
// call hangs up without reading its body, and net/http would drop that answer for the failure.
type callConn struct {
	net.Conn
	ended chan struct{}
	end   func()
}

func newCallConn(conn net.Conn) net.Conn {
	ended := make(chan struct{})
	return &callConn{Conn: conn, ended: ended, end: sync.OnceFunc(func() { close(ended) })}
}

func (c *callConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.end()
	}
	return n, err
}

func (c *callConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		<-c.ended
	}
	return n, err
}

func (c *callConn) Close() error {
	c.end()
	return c.Conn.Close()
}
