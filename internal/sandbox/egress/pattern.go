package egress

import (
	"fmt"
	"net"
	"net/url"
	"strings"
)

// pattern is one entry of an allow list.
type pattern struct {
	endpoint      // port 0 stands for 80 and 443
	below    bool // the names below host, and not host itself
}

// CheckPattern reports what is wrong with an entry of network.allow: a host or *.suffix, with an
// optional :port.
func CheckPattern(entry string) error {
	_, err := parsePattern(entry)
	return err
}

func parsePattern(entry string) (pattern, error) {
	if strings.Contains(entry, "/") {
		text := entry
		if !strings.Contains(text, "://") {
			text = "//" + text
		}
		if _, _, err := net.ParseCIDR(entry); err == nil {
			return pattern{}, fmt.Errorf("%q is a range of addresses; list each host by itself", entry)
		}
		if u, err := url.Parse(text); err == nil && u.Host != "" {
			u.User = nil
			return pattern{}, fmt.Errorf("%q is a URL; write only its host: %s", strings.TrimPrefix(u.String(), "//"), u.Host)
		}
	}
	rest, below := strings.CutPrefix(entry, "*.")
	if strings.Contains(rest, "*") {
		return pattern{}, fmt.Errorf("%q: * stands only for the start of a name; write it like *.example.com", entry)
	}
	e, err := parseEndpoint(rest, 0)
	if err != nil {
		return pattern{}, err
	}
	if below && net.ParseIP(e.host) != nil {
		return pattern{}, fmt.Errorf("%q: an address has no names below it; write %s", entry, rest)
	}
	return pattern{endpoint: e, below: below}, nil
}

func (p pattern) matches(e endpoint) bool {
	if p.port != e.port && (p.port != 0 || !isWebPort(e.port)) {
		return false
	}
	if p.below {
		return strings.HasSuffix(e.host, "."+p.host)
	}
	return e.host == p.host
}

func isWebPort(port int) bool { return port == 80 || port == 443 }

// allowLine is the line of an order that opens e to every request.
func allowLine(e endpoint) string {
	entry := e.String()
	if isWebPort(e.port) {
		entry = e.host
	}
	return fmt.Sprintf("network: {allow: [%q]}", entry)
}
