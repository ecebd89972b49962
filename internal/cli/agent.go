package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
)

func (a *app) agentsCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use: "agents", Short: "List the coding agents, and what each needs to run on this machine", Args: takes(0, 0),
		Long: "List the coding agents, and what each needs to run on this machine. The first that is ready is the default.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			n, err := a.local(cmd.Context())
			if err != nil {
				return err
			}
			statuses, err := n.Agents(cmd.Context())
			return printList(a, statuses, err, "NAME READY PROGRAM DETAIL", func(s agent.Status) []string {
				if s.Brings != "" {
					s.Program = "the image's, or " + s.Brings
				}
				return []string{s.Name, map[bool]string{true: "yes", false: "no"}[s.Ready], cmp.Or(s.Program, "-"), cmp.Or(s.Problem, s.Credential, "-")}
			})
		},
	})
}

// chooseAgent applies --agent. A value with a space or a slash in it is a command, not a name. Where
// neither it nor the order names an agent, the installed one is used.
func (a *app) chooseAgent(ctx context.Context, o *order.Order, flag string) (err error) {
	chosen := &o.Agent
	switch {
	case strings.ContainsAny(flag, " /"):
		*chosen = order.Agent{Type: order.AgentCommand, Command: order.Shell(flag)}
	case flag != "" && !strings.EqualFold(flag, chosen.Type):
		*chosen = order.Agent{Type: flag}
	case chosen.Type == "":
		if _, err := a.connect(ctx); err != nil {
			return err
		}
		if a.node == nil {
			return input.Refuse("--agent", "required with a server, whose agents are not this machine's; write it like --agent claude-code")
		}
		chosen.Type, err = a.node.DefaultAgent(ctx, *o)
	}
	return err
}

// checkAgent refuses an order whose agent could not start, if this process is the one to start it.
func (a *app) checkAgent(ctx context.Context, o order.Order) error {
	if _, err := a.connect(ctx); err != nil || a.node == nil {
		return err
	}
	return a.node.CheckAgent(ctx, o)
}
