package guest

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
)

// forwardPort joins a call to a port of the box. Servers differ in which loopback address they take.
func forwardPort(port uint16, in io.Reader, out io.Writer) error {
	var conn *net.TCPConn
	var err error
	for _, loopback := range []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()} {
		if conn, err = net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.AddrPortFrom(loopback, port))); err == nil {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("nothing in the sandbox listens on port %d", port)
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
