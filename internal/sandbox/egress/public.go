package egress

import "github.com/drydock/drydock/internal/base/hostport"

// route is rules.route, with what Policy.Public adds. That widens no host that has a credential, a
// mirror's rules, or an operator's leave to be private.
func (p *Proxy) route(e hostport.Endpoint) route {
	rules := p.rules()
	rt := rules.route(e)
	if rules.public && hostport.IsWebPort(e.Port) && !rt.allowed && !rt.passthrough && !rt.mirror && len(rt.credentials) == 0 && !p.guard.opens(e) {
		rt.allowed, rt.public = true, true
	}
	return rt
}

// guardFor returns the address rules of a route. A public one has no exceptions, whatever its name resolves to.
func (p *Proxy) guardFor(rt route) *Guard {
	if rt.public {
		return p.guard.closed()
	}
	return p.guard
}

func (p *Proxy) transportFor(rt route) *Transport {
	if rt.public {
		return p.publicTransport()
	}
	return p.transport()
}

// closed returns a Guard that opens nothing private.
func (g *Guard) closed() *Guard { return &Guard{upstream: g.upstream, roots: g.roots} }
