package egress

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/drydock/drydock/internal/base/hostport"
	"github.com/drydock/drydock/internal/base/stall"
)

const dialTimeout = 30 * time.Second

// Guard dials public addresses, and the private ones that were opened by name.
type Guard struct {
	open     []hostport.Endpoint // port 0 opens every port
	upstream func(*url.URL) (*url.URL, error)
	roots    func() *x509.CertPool

	once   sync.Once
	shared *Transport
}

// RefusedError is a connection that the address rules do not allow.
type RefusedError struct {
	Target string // host:port, as it was asked for
	Reason string // such as "a private address"
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("%s is %s; to allow it, set %s", e.Target, e.Reason, e.Fix())
}

// Fix is the setting that would allow the connection.
func (e *RefusedError) Fix() string { return "DRYDOCK_ALLOW_PRIVATE=" + e.Target }

// NewGuard returns a Guard that also opens allowPrivate, each entry "host:port", or "host" for all
// its ports. It goes through the proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY describe.
func NewGuard(allowPrivate []string) (*Guard, error) {
	g := &Guard{upstream: httpproxy.FromEnvironment().ProxyFunc(), roots: sync.OnceValue(hostPool)}
	for _, entry := range allowPrivate {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		e, err := hostport.Parse(entry, 0)
		if err != nil {
			return nil, fmt.Errorf("DRYDOCK_ALLOW_PRIVATE: %q is not host or host:port; write one like git.internal:443", entry)
		}
		g.open = append(g.open, e)
	}
	return g, nil
}

// With returns a Guard that opens these hosts too. An entry that names no host opens nothing.
func (g *Guard) With(addresses ...string) *Guard {
	wider := &Guard{open: slices.Clone(g.open), upstream: g.upstream, roots: g.roots}
	for _, entry := range addresses {
		if e, err := hostport.Parse(entry, 0); err == nil {
			wider.open = append(wider.open, e)
		}
	}
	return wider
}

// Via returns a Guard that goes through this proxy in place of the environment's, or through none
// if it is "". NO_PROXY still holds.
func (g *Guard) Via(proxy string) *Guard {
	config := httpproxy.FromEnvironment()
	config.HTTPProxy, config.HTTPSProxy = proxy, proxy
	return &Guard{open: g.open, upstream: config.ProxyFunc(), roots: g.roots}
}

// Opens reports whether host:port was opened by name.
func (g *Guard) Opens(address string) bool {
	e, err := hostport.Parse(address, 0)
	return err == nil && g.opens(e)
}

func (g *Guard) opens(e hostport.Endpoint) bool {
	return slices.Contains(g.open, e) || slices.Contains(g.open, hostport.Endpoint{Host: e.Host})
}

// judge applies the rules to one address that target resolved to.
func (g *Guard) judge(target hostport.Endpoint, addr netip.Addr) error {
	if g.opens(target) || g.opens(hostport.Endpoint{Host: addr.Unmap().String(), Port: target.Port}) {
		return nil
	}
	own, err := ownAddresses()
	if err != nil {
		return err
	}
	if reason := classify(addr, own); reason != "" {
		return &RefusedError{Target: target.String(), Reason: reason}
	}
	return nil
}

// DialContext connects over TCP. A refusal is a *RefusedError.
func (g *Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	target, err := hostport.Parse(address, 0)
	if err != nil {
		return nil, fmt.Errorf("dial %s: %w", address, err)
	}
	if !strings.HasPrefix(network, "tcp") || target.Port == 0 {
		return nil, fmt.Errorf("dial %s %s: only TCP to host:port is carried", network, address)
	}
	proxy, err := g.proxyFor(ctx, "https", target)
	if err != nil {
		return nil, err
	}
	if proxy != nil {
		return g.dialThrough(ctx, proxy, target)
	}
	return g.dialDirect(ctx, network, target)
}

func (g *Guard) dialDirect(ctx context.Context, network string, target hostport.Endpoint) (net.Conn, error) {
	// Control runs after the look-up and before connect(2), so a name cannot change in between.
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		addr, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return g.judge(target, addr.Addr())
	}}
	return dialer.DialContext(ctx, network, target.String())
}

// Resolve returns an allowed address of host:port, for a program that dials by itself. The program
// must be given that address and not the name, which could resolve differently a second time.
func (g *Guard) Resolve(ctx context.Context, address string) (netip.AddrPort, error) {
	target, err := hostport.Parse(address, 0)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("resolve %s: %w", address, err)
	}
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", target.Host)
	// With one try only, IPv4 is the likelier to connect.
	slices.SortStableFunc(addrs, func(a, b netip.Addr) int { return a.Unmap().BitLen() - b.Unmap().BitLen() })
	for _, addr := range addrs {
		if err = g.judge(target, addr); err == nil {
			return netip.AddrPortFrom(addr.Unmap(), uint16(target.Port)), nil
		}
	}
	return netip.AddrPort{}, err
}

// Client returns an HTTP client whose every connection, after a redirect too, obeys the rules. It gives up on
// a server that stalls.
func (g *Guard) Client() *http.Client {
	g.once.Do(func() { g.shared = g.Transport(nil) })
	return &http.Client{Transport: stall.Transport{Next: g.shared, Limit: stall.ServerLimit}}
}
