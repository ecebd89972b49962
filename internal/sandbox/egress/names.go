package egress

import (
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/drydock/drydock/internal/base/hostport"
)

// exampleDomains have no host but www (RFC 2606).
var exampleDomains = []string{".example.com", ".example.net", ".example.org"}

// Denies reports whether a box is to be told that a host does not exist, as tests of such a failure expect. That holds
// for a name that no rule covers and the internet cannot have. Nothing is looked up, since a query could carry data out.
func (p *Proxy) Denies(name string) bool {
	rules := p.rules()
	isReachable := func(port int) bool { return rules.route(hostport.Endpoint{Host: name, Port: port}).reachable() }
	if mayBePublic(name) || slices.ContainsFunc(append(rules.ports(), 80, 443), isReachable) {
		return false
	}
	p.ledger.refuse(hostport.Endpoint{Host: name}, route{Endpoint: hostport.Endpoint{Host: name, Port: 443}}.unlisted())
	return true
}

func mayBePublic(name string) bool {
	for _, domain := range exampleDomains {
		if host, below := strings.CutSuffix(name, domain); below {
			return host == "www"
		}
	}
	dot := strings.LastIndexByte(name, '.')
	_, isTopLevel := publicsuffix.PublicSuffix("any-host" + name[max(dot, 0):])
	return dot > 0 && isTopLevel
}
