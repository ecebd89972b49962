package egress

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
)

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
