package suite

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/drydock/drydock/pkg/order"
)

// network returns what a phase may reach in an environment, with what the suite adds. Harbor's default is the whole internet.
func (env environment) network(p phase, added order.Network) (order.Network, error) {
	mode, hosts := env.NetworkMode, env.Hosts
	if mode == "" && (env.AllowInternet != nil && !*env.AllowInternet || len(hosts) > 0) {
		mode = "allowlist"
	}
	if p.NetworkMode != "" {
		mode, hosts = p.NetworkMode, nil
	}
	if mode = cmp.Or(mode, "public"); !slices.Contains([]string{"public", "allowlist", "no-network"}, mode) {
		return added, fmt.Errorf("task.toml: network_mode is %q, and not public, allowlist or no-network", mode)
	}
	added.Public, added.Allow = added.Public || mode == "public", slices.Concat(added.Allow, hosts, p.Hosts)
	return added, nil
}
