package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/drydock/drydock/internal/sandbox/guest/jail"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

const (
	// proxyAddress has a port above the ephemeral range, which tests don't pick.
	proxyAddress = "127.0.0.1:61080"
	// maxHosts is how many names have an address at once. The oldest gives way.
	maxHosts = 512
	// lookUpTime is less than resolvers wait before they ask again.
	lookUpTime = 2 * time.Second
)

// firstAddress starts the addresses that stand for names.
var firstAddress = netip.MustParseAddr("127.64.0.1")

// loopbacks are the addresses of localhost.
var loopbacks = []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()}

// gateway accepts the connections that leave the box and tunnels them to the
// worker. It listens only on the addresses of names that were looked up, so the
// box's programs can use every port themselves.
type gateway struct {
	session *yamux.Session
	slots   chan struct{}

	mu    sync.Mutex
	ports []int
	hosts []*host // oldest first
	next  netip.Addr
	local []string // More names for the loopback.
}

type host struct {
	name      string
	address   netip.Addr
	listeners map[int]net.Listener
}

func newGateway(session *yamux.Session) *gateway {
	return &gateway{session: session, slots: make(chan struct{}, wire.MaxTunnels), next: firstAddress}
}

func (g *gateway) open(ports []int) error {
	g.mu.Lock()
	g.ports = ports
	g.mu.Unlock()
	proxy, err := listen(netip.MustParseAddrPort(proxyAddress))
	if err != nil {
		return fmt.Errorf("offer the proxy: %w", err)
	}
	go g.accept(proxy, "")
	dns, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.ParseIP(jail.Nameserver), Port: 53})
	if err != nil {
		return fmt.Errorf("offer DNS: %w", err)
	}
	go serveDNS(dns, g.resolve)
	return nil
}

// listenOnLoopback tunnels these ports of localhost, and gives it more names.
func (g *gateway) listenOnLoopback(ports []int, names []string) error {
	g.mu.Lock()
	g.local = append(g.local, names...)
	g.mu.Unlock()
	for _, port := range ports {
		for _, address := range loopbacks {
			listener, err := listen(netip.AddrPortFrom(address, uint16(port)))
			if err == nil {
				go g.accept(listener, wire.LoopbackTarget(port))
			} else if address.Is4() { // A box may have no IPv6.
				return err
			}
		}
	}
	return nil
}

func listen(address netip.AddrPort) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp", address.String())
}

// resolve returns the address that stands for name, and listens on it. It returns none if there is no such host.
func (g *gateway) resolve(name string) netip.Addr {
	if g.isLocal(name) {
		return loopbacks[0]
	}
	if g.isDenied(name) {
		return netip.Addr{}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	h := g.host(name)
	for _, port := range g.ports {
		if h.listeners[port] != nil {
			continue
		}
		// This fails while a program in the box has the port on every address.
		if listener, err := listen(netip.AddrPortFrom(h.address, uint16(port))); err == nil {
			h.listeners[port] = listener
			go g.accept(listener, net.JoinHostPort(name, strconv.Itoa(port)))
		}
	}
	return h.address
}

func (g *gateway) isLocal(name string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Contains(g.local, name)
}

// isDenied asks the worker. Without an answer, the host is taken to exist.
func (g *gateway) isDenied(name string) bool {
	stream, err := g.session.OpenStream(context.Background())
	if err != nil {
		return false
	}
	remote := wire.Conn{Stream: stream}
	defer remote.Close()
	if remote.SetDeadline(time.Now().Add(lookUpTime)) != nil || wire.NewWriter(remote).JSON(wire.TypeTunnel, wire.Tunnel{Name: name}) != nil {
		return false
	}
	n, _ := remote.Read(make([]byte, 1))
	return n > 0
}

func (g *gateway) host(name string) *host {
	h := &host{name: name, address: g.next, listeners: map[int]net.Listener{}}
	if i := slices.IndexFunc(g.hosts, func(h *host) bool { return h.name == name }); i >= 0 {
		h = g.hosts[i]
		g.hosts = slices.Delete(g.hosts, i, i+1)
	} else if g.next = g.next.Next(); g.next.As4()[1] == 255 {
		g.next = firstAddress
	}
	if len(g.hosts) == maxHosts {
		for _, listener := range g.hosts[0].listeners {
			_ = listener.Close()
		}
		g.hosts = slices.Delete(g.hosts, 0, 1)
	}
	g.hosts = append(g.hosts, h)
	return h
}

func (g *gateway) accept(listener net.Listener, target string) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(10 * time.Millisecond) // Out of descriptors, for now.
			continue
		}
		g.slots <- struct{}{}
		go func() {
			g.tunnel(conn.(*net.TCPConn), target)
			<-g.slots
		}()
	}
}

func (g *gateway) tunnel(local *net.TCPConn, target string) {
	defer local.Close()
	stream, err := g.session.OpenStream(context.Background())
	if err != nil {
		return
	}
	remote := wire.Conn{Stream: stream}
	defer remote.Close()
	if wire.NewWriter(remote).JSON(wire.TypeTunnel, wire.Tunnel{Target: target}) != nil {
		return
	}
	var upload sync.WaitGroup
	defer upload.Wait()
	upload.Go(func() {
		_ = pump(remote, local)
		_ = remote.CloseWrite()
	})
	if pump(local, remote) != nil {
		// A broken reply must not look complete.
		_ = local.SetLinger(0)
		_ = local.Close()
		return
	}
	_ = local.CloseWrite()
}

func pump(dst io.Writer, src io.Reader) error {
	// The wrappers hide ReadFrom and WriteTo, which would ignore the buffer.
	_, err := io.CopyBuffer(struct{ io.Writer }{dst}, struct{ io.Reader }{src}, make([]byte, wire.Chunk))
	return err
}
