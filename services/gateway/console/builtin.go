package console

import (
	"encoding/json"
	"fmt"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/forge"
)

// builtIn writes the module that web/builtin.d.ts declares, so that the forms offer what this binary has.
func builtIn() ([]byte, error) {
	var forges []map[string]any
	for _, name := range forge.Choices() {
		f := forge.Of(name.Type)
		forges = append(forges, map[string]any{"type": name.Type, "title": name.Title, "home": name.Home, "tokenAlone": f.TokenAlone, "hasApps": f.App != nil})
	}
	var agents [][2]string
	for _, a := range agent.BuiltIn() {
		agents = append(agents, [2]string{a.Name, a.Title()})
	}
	data, err := json.Marshal(map[string]any{"forges": forges, "agents": agents})
	return fmt.Appendf(nil, "export const { forges, agents } = %s;\n", data), err
}
