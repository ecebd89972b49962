package guest

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
)

// dialLoopback connects to a port of the box. Servers differ in which loopback address they take.
func dialLoopback(port uint16) (*net.TCPConn, error) {
	for _, address := range loopbacks {
		if conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.AddrPortFrom(address, port))); err == nil {
			return conn, nil
		}
	}
	return nil, fmt.Errorf("nothing in the sandbox listens on port %d", port)
}

func probePort(port uint16) error {
	conn, err := dialLoopback(port)
	if err != nil {
		return err
	}
	return conn.Close()
}

// forwardPort joins a call to a port of the box.
func forwardPort(port uint16, in io.Reader, out io.Writer) error {
	conn, err := dialLoopback(port)
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		if _, err := io.Copy(conn, in); err != nil {
			_ = conn.Close()
		}
		_ = conn.CloseWrite()
	}()
	if _, err = io.Copy(out, conn); errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}
