package cli

import (
	"strings"

	"github.com/drydock/drydock/pkg/order"
)

// chooseAgent applies --agent. A value with a space or a slash in it is a command, not a name.
func chooseAgent(agent *order.Agent, flag string) error {
	switch {
	case strings.ContainsAny(flag, " /"):
		*agent = order.Agent{Type: order.AgentCommand, Command: order.Shell(flag)}
	case flag != "" && !strings.EqualFold(flag, agent.Type):
		*agent = order.Agent{Type: flag}
	}
	return nil
}
