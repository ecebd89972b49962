package egress

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// endpoint is a host, in canonical form, and a port.
type endpoint struct {
	host string
	port int
}

func (e endpoint) String() string { return net.JoinHostPort(e.host, strconv.Itoa(e.port)) }

// parseEndpoint reads host or host:port. A missing port becomes defaultPort.
func parseEndpoint(s string, defaultPort int) (endpoint, error) {
	e := endpoint{host: s, port: defaultPort}
	if host, port, err := net.SplitHostPort(s); err == nil {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return endpoint{}, fmt.Errorf("%q is not a port; write a number from 1 to 65535", port)
		}
		e = endpoint{host: host, port: int(n)}
	} else if len(s) > 2 && s[0] == '[' && s[len(s)-1] == ']' {
		e.host = s[1 : len(s)-1]
	}
	if addr, err := netip.ParseAddr(e.host); err == nil && addr.Zone() == "" {
		e.host = addr.Unmap().String()
		return e, nil
	}
	name := strings.TrimSuffix(e.host, ".")
	if !isName(name) {
		return endpoint{}, fmt.Errorf("%q is not a host name; write one like api.example.com, in ASCII (punycode)", e.host)
	}
	e.host = strings.ToLower(name)
	return e, nil
}

// isName also turns away 2130706433, 127.1 and 0x7f.1, which some resolvers read as addresses.
func isName(name string) bool {
	if len(name) > 253 {
		return false
	}
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || len(last) > 63 || last[0] == '-' {
			return false
		}
		for _, c := range []byte(last) {
			letter := 'a' <= c|0x20 && c|0x20 <= 'z'
			if !letter && (c < '0' || c > '9') && c != '-' && c != '_' {
				return false
			}
		}
	}
	if hex, ok := strings.CutPrefix(strings.ToLower(last), "0x"); ok {
		return strings.Trim(hex, "0123456789abcdef") != ""
	}
	return strings.Trim(last, "0123456789") != ""
}

var reserved = []struct {
	netip.Prefix
	kind string
}{
	{netip.MustParsePrefix("0.0.0.0/8"), "an unspecified address"},
	{netip.MustParsePrefix("100.64.0.0/10"), "a private (carrier-grade NAT) address"},
	{netip.MustParsePrefix("168.63.129.16/32"), "a cloud metadata address"},
	{netip.MustParsePrefix("192.0.0.0/24"), "a reserved address"},
	{netip.MustParsePrefix("198.18.0.0/15"), "a reserved address"},
	{netip.MustParsePrefix("240.0.0.0/4"), "a reserved address"},
	{netip.MustParsePrefix("2001::/32"), "a Teredo tunnel address"},
}

var (
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour  = netip.MustParsePrefix("2002::/16")
	globalIPv6 = netip.MustParsePrefix("2000::/3")
)

// classify says what makes addr unfit for an order to reach, or "" if it is public. own lists this
// machine's addresses.
func classify(addr netip.Addr, own []netip.Addr) string {
	addr = addr.WithZone("").Unmap()
	b := addr.As16()
	switch {
	case addr.IsLoopback():
		return "a loopback address"
	case addr.IsUnspecified():
		return "an unspecified address"
	case addr.IsPrivate():
		return "a private address"
	case addr.IsLinkLocalUnicast():
		return "a link-local or cloud metadata address"
	case addr.IsMulticast():
		return "a multicast address"
	case slices.Contains(own, addr):
		return "an address of this machine"
	case nat64.Contains(addr):
		return classify(netip.AddrFrom4([4]byte(b[12:])), own)
	case sixToFour.Contains(addr):
		return classify(netip.AddrFrom4([4]byte(b[2:6])), own)
	case !addr.Is4() && !globalIPv6.Contains(addr):
		return "a reserved address"
	}
	for _, r := range reserved {
		if r.Contains(addr) {
			return r.kind
		}
	}
	return ""
}

func ownAddresses() ([]netip.Addr, error) {
	addrs, err := net.InterfaceAddrs()
	if err != nil {
		return nil, fmt.Errorf("list this machine's addresses: %w", err)
	}
	var own []netip.Addr
	for _, a := range addrs {
		if n, ok := a.(*net.IPNet); ok {
			if addr, ok := netip.AddrFromSlice(n.IP); ok {
				own = append(own, addr.Unmap())
			}
		}
	}
	return own, nil
}
