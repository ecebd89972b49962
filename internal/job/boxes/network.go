package boxes

import (
	"cmp"
	"context"
	"net"
	"reflect"
	"slices"
	"sync"

	"github.com/drydock/drydock/internal/base/hostport"
	"github.com/drydock/drydock/internal/job/service"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/pkg/order"
)

// network is a box's way out. A grant replaces its proxy; connections that are open stay with the old one.
type network struct {
	services  *service.Group
	guard     *egress.Guard
	authority *egress.Authority
	policy    egress.Policy

	mu      sync.Mutex
	mirrors map[string]string // By a target on the box's loopback, the mirror that has that port on this machine's.
	grants  map[string]Access
	proxies []*egress.Proxy
}

// grant adds to what the box may reach, in place of any earlier grant of that name.
func (n *network) grant(name string, access Access) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if earlier, ok := n.grants[name]; ok && reflect.DeepEqual(earlier, access) {
		return
	}
	n.grants[name] = access
	n.replaceProxy()
}

func (n *network) reach(rules order.Network) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.policy.Allow, n.policy.Public, n.policy.Passthrough = rules.Allow, rules.Public, rules.Passthrough
	n.replaceProxy()
}

// replaceProxy needs the lock.
func (n *network) replaceProxy() {
	guard, policy := n.guard, n.policy
	for _, a := range n.grants {
		guard, policy.Allow, policy.Credentials = guard.With(a.Private...), slices.Concat(policy.Allow, a.Allow), slices.Concat(policy.Credentials, a.Credentials)
		policy.Models = slices.Concat(policy.Models, a.Models)
	}
	n.proxies = append(n.proxies, egress.NewProxy(guard, n.authority, policy))
}

func (n *network) all() []*egress.Proxy {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.proxies
}

func (n *network) current() *egress.Proxy {
	all := n.all()
	return all[len(all)-1]
}

func (n *network) Serve(ctx context.Context, conn net.Conn, target string) {
	if !n.services.Relay(ctx, conn, target) {
		n.current().Serve(ctx, conn, cmp.Or(n.mirrorAt(target), target))
	}
}

// reachLoopbackMirrors gives a box, on its own loopback, those mirrors that are on this machine's. Lock files and the
// mirrors' own answers hold their addresses, so another name would not do. Requests still go through the proxy's rules.
func (n *network) reachLoopbackMirrors(ctx context.Context, box *sandbox.Box, mirrors []string, services []order.Service) error {
	targets, ports := map[string]string{}, []int(nil)
	for _, mirror := range mirrors {
		e, err := hostport.Parse(mirror, 0)
		isTaken := slices.Contains(ports, e.Port) || slices.ContainsFunc(services, func(s order.Service) bool { return s.Port == e.Port })
		if err == nil && !isTaken && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, e.Host) {
			targets[sandbox.LoopbackTarget(e.Port)], ports = mirror, append(ports, e.Port)
		}
	}
	if len(ports) == 0 {
		return nil
	}
	n.mu.Lock()
	n.mirrors = targets
	n.mu.Unlock()
	return box.Listen(ctx, ports, nil)
}

func (n *network) mirrorAt(target string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.mirrors[target]
}

func (n *network) Denies(name string) bool { return n.current().Denies(name) }

func (n *network) Ports() []int { return n.current().Ports() }

func (n *network) Decisions() (decisions []egress.Decision) {
	for _, p := range n.all() {
		decisions = append(decisions, p.Decisions()...)
	}
	return decisions
}

func (n *network) Close() {
	for _, p := range n.all() {
		p.Close()
	}
}
