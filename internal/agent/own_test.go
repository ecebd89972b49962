package agent

import (
	"testing"

	"github.com/drydock/drydock/pkg/order"
)

func TestOnlyAUsersOwnRunGetsWhatIsTheirs(t *testing.T) {
	own := machine(t, map[string]string{"ANTHROPIC_API_KEY": "KEY"}, map[string]string{
		".claude/CLAUDE.md": "Be brief.", ".claude.json": `{"mcpServers": {"docs": {"url": "https://mcp.example"}}}`,
	})
	server, workspace := own, own
	server.Personal, workspace.Session = false, "session"
	for name, test := range map[string]struct {
		catalog                Catalog
		order                  order.Order
		getsFiles, getsServers bool
	}{
		"a command":   {own, order.Order{}, true, true},
		"the flag":    {own, order.Order{Agent: order.Agent{NoPersonal: true}}, false, true},
		"a suite":     {own, order.Order{Execution: &order.Execution{}}, false, false},
		"a server":    {server, order.Order{}, false, false},
		"a workspace": {workspace, order.Order{}, false, false},
	} {
		o, secrets := test.order, stored(map[string]string{"ANTHROPIC_API_KEY": "KEY"})
		o.Agent.Type = "claude-code"
		p, err := test.catalog.Plan(t.Context(), o, secrets)
		if err != nil {
			t.Fatal(err)
		}
		files := test.catalog.OwnFiles(p, o, t.TempDir(), nil).Files
		o.Agent.MCP = []string{"docs"}
		if _, err = test.catalog.Plan(t.Context(), o, secrets); len(files) > 0 != test.getsFiles || err == nil != test.getsServers || len(p.Servers) > 0 {
			t.Errorf("%s gets %d files, and for its server: %v", name, len(files), err)
		}
	}
}
