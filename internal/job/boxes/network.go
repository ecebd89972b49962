package boxes

import (
	"context"
	"net"
	"reflect"
	"slices"
	"sync"

	"github.com/drydock/drydock/internal/sandbox/egress"
)

// network is a box's way out. A grant replaces its proxy; connections that are open stay with the old one.
type network struct {
	guard     *egress.Guard
	authority *egress.Authority
	policy    egress.Policy

	mu      sync.Mutex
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
	guard, policy := n.guard, n.policy
	for _, a := range n.grants {
		guard, policy.Allow, policy.Credentials = guard.With(a.Private...), slices.Concat(policy.Allow, a.Allow), slices.Concat(policy.Credentials, a.Credentials)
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
	n.current().Serve(ctx, conn, target)
}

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
