package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/base/bounded"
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

// preferredAgent returns the agent that the drydock.yaml of the project here names, or none. A repository only chooses among the
// built-in agents that this machine could have made the default, so it can neither start a program nor use a server's key.
func (a *app) preferredAgent(ctx context.Context) (order.Agent, error) {
	top, _ := projectAround(ctx, ".")
	defaults, err := order.ParseDefaults(bounded.ReadFile(os.DirFS(top), order.DefaultsFile, input.MaxBytes))
	if err != nil { // The run reports it.
		defaults = order.Defaults{}
	}
	wanted := defaults.Agent
	if _, err := a.connect(ctx); err != nil || wanted.Type == "" || a.node == nil {
		return order.Agent{}, err
	}
	statuses, err := a.node.Agents(ctx)
	if err != nil {
		return order.Agent{}, err
	}
	isBuiltIn := slices.ContainsFunc(agent.BuiltIn(), func(known agent.Agent) bool { return known.Name == wanted.Type })
	isReady := slices.ContainsFunc(statuses, func(s agent.Status) bool { return s.Name == wanted.Type && s.Ready })
	if !isBuiltIn || !isReady {
		a.err.line("%s prefers the agent %s, which is not a built-in agent that is ready here, so the default is used", order.DefaultsFile, oneLine(wanted.Type))
		return order.Agent{}, nil
	}
	a.err.line("the agent is %s, as %s prefers", strings.TrimSpace(wanted.Type+" "+wanted.Model), order.DefaultsFile)
	return order.Agent{Type: wanted.Type, Model: wanted.Model}, nil
}

// checkAgent refuses an order whose agent could not start, if this process is the one to start it.
func (a *app) checkAgent(ctx context.Context, o order.Order) error {
	if _, err := a.connect(ctx); err != nil || a.node == nil {
		return err
	}
	return a.node.CheckAgent(ctx, o)
}
