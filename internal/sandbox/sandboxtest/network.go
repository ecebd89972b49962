//go:build linux

package sandboxtest

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/drydock/drydock/internal/sandbox"
)

var networkTests = []func(*Fixture){
	onlyLoopback, hostListenersAreUnreachable, proxyIsTunnelled, namesAreTunnelled, noNetworkRefuses,
	replyOutlivesClose, manyConnections, ownPorts,
}

// Network is a stand-in for the egress proxy that opens port 8080 as well.
type Network func(conn net.Conn, target string)

// Serve implements sandbox.Network.
func (n Network) Serve(_ context.Context, conn net.Conn, target string) {
	defer conn.Close()
	n(conn, target)
}

// Ports implements sandbox.Network.
func (Network) Ports() []int { return []int{8080} }

// describe waits for the end of the request, so it needs half-closing to work.
var describe = Network(func(conn net.Conn, target string) {
	request, _ := io.ReadAll(conn)
	fmt.Fprintf(conn, "[%s] %s", target, request)
})

func onlyLoopback(f *Fixture) {
	b := f.Open(sandbox.Spec{Network: describe})
	f.Equal(b.Sh(`tail -n +2 /proc/net/route; grep -c ' lo:' /proc/net/dev`), "1")
}

func hostListenersAreUnreachable(f *Fixture) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.Must(err)
	defer listener.Close()
	output, _, err := f.Open(sandbox.Spec{Network: describe}).Try(`$PROBE dial $1`, listener.Addr().String())
	if err != nil || !strings.Contains(output, "connection refused") {
		f.Fatalf("got %q, %v", output, err)
	}
}

func proxyIsTunnelled(f *Fixture) {
	f.Equal(f.Open(sandbox.Spec{Network: describe}).Sh(`echo hi | $PROBE dial ${HTTPS_PROXY#http://}`), "[] hi")
}

func namesAreTunnelled(f *Fixture) {
	b := f.Open(sandbox.Spec{Network: describe})
	f.Equal(b.Sh(`for t in One.test:443 two.test:80 one.test:8080; do echo hi | $PROBE dial $t; done`),
		"[one.test:443] hi\n[two.test:80] hi\n[one.test:8080] hi")
	f.Equal(b.Sh(`$PROBE lookup one.test; $PROBE lookup app.localhost`), "[127.64.0.1]\n[127.0.0.1]")
	b.Refuses(`$PROBE dial one.test:22`)
}

func noNetworkRefuses(f *Fixture) {
	b := f.openOn(nil)
	b.Refuses(`$PROBE dial one.test:443`)
	b.Refuses(`$PROBE dial ${HTTPS_PROXY#http://}`)
}

func replyOutlivesClose(f *Fixture) {
	b := f.Open(sandbox.Spec{Network: Network(func(conn net.Conn, _ string) { _, _ = conn.Write(make([]byte, 20_000_000)) })})
	f.Equal(b.Sh(`mkfifo open; $PROBE dial one.test:443 <>open | wc -c`), "20000000")
}

func manyConnections(f *Fixture) {
	f.Equal(f.Open(sandbox.Spec{Network: describe}).Sh(`$PROBE flood one.test:443 1000`), "")
}

func ownPorts(f *Fixture) {
	f.Open(sandbox.Spec{Network: describe}).Sh(`$PROBE serve 0.0.0.0:8080 localhost:8080; $PROBE serve :80 127.0.0.1:80
		$PROBE lookup one.test; $PROBE serve 0.0.0.0:3000 localhost:3000; $PROBE serve 127.0.0.1:8080 localhost:8080`)
}
