// Package hostport reads hosts, with or without a port, and the patterns of an allow list.
package hostport

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Endpoint is a host, in canonical form, and a port.
type Endpoint struct {
	Host string
	Port int
}

func (e Endpoint) String() string { return net.JoinHostPort(e.Host, strconv.Itoa(e.Port)) }

// Parse reads host or host:port. A missing port becomes defaultPort.
func Parse(s string, defaultPort int) (Endpoint, error) {
	e := Endpoint{Host: s, Port: defaultPort}
	if host, port, err := net.SplitHostPort(s); err == nil {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return Endpoint{}, fmt.Errorf("%q is not a port; write a number from 1 to 65535", port)
		}
		e = Endpoint{Host: host, Port: int(n)}
	} else if len(s) > 2 && s[0] == '[' && s[len(s)-1] == ']' {
		e.Host = s[1 : len(s)-1]
	}
	if addr, err := netip.ParseAddr(e.Host); err == nil && addr.Zone() == "" {
		e.Host = addr.Unmap().String()
		return e, nil
	}
	name := strings.TrimSuffix(e.Host, ".")
	if !isName(name) {
		return Endpoint{}, fmt.Errorf("%q is not a host name; write one like api.example.com, in ASCII (punycode)", e.Host)
	}
	e.Host = strings.ToLower(name)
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

// Pattern is one entry of an allow list.
type Pattern struct {
	Endpoint      // port 0 stands for 80 and 443
	below    bool // the names below host, and not host itself
}

// ParsePattern reads an entry of network.allow: a host or *.suffix, with an optional :port.
func ParsePattern(entry string) (Pattern, error) {
	if strings.Contains(entry, "/") {
		text := entry
		if !strings.Contains(text, "://") {
			text = "//" + text
		}
		if _, _, err := net.ParseCIDR(entry); err == nil {
			return Pattern{}, fmt.Errorf("%q is a range of addresses; list each host by itself", entry)
		}
		if u, err := url.Parse(text); err == nil && u.Host != "" {
			u.User = nil
			return Pattern{}, fmt.Errorf("%q is a URL; write only its host: %s", strings.TrimPrefix(u.String(), "//"), u.Host)
		}
	}
	rest, below := strings.CutPrefix(entry, "*.")
	if strings.Contains(rest, "*") {
		return Pattern{}, fmt.Errorf("%q: * stands only for the start of a name; write it like *.example.com", entry)
	}
	e, err := Parse(rest, 0)
	if err != nil {
		return Pattern{}, err
	}
	if below && net.ParseIP(e.Host) != nil {
		return Pattern{}, fmt.Errorf("%q: an address has no names below it; write %s", entry, rest)
	}
	return Pattern{Endpoint: e, below: below}, nil
}

// Matches reports whether the pattern lets e through.
func (p Pattern) Matches(e Endpoint) bool {
	if p.Port != e.Port && (p.Port != 0 || !IsWebPort(e.Port)) {
		return false
	}
	if p.below {
		return strings.HasSuffix(e.Host, "."+p.Host)
	}
	return e.Host == p.Host
}

// IsWebPort reports whether a pattern without a port covers this one.
func IsWebPort(port int) bool { return port == 80 || port == 443 }

// CheckPattern reports what is wrong with an entry of an allow list.
func CheckPattern(entry string) error {
	_, err := ParsePattern(entry)
	return err
}
