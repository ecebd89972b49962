package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/workspace"
)

func (a *app) sessionCommand() *cobra.Command {
	var s workspace.Session
	var agent order.Agent
	var agentFlag string
	start := a.onWorkspace("start W", "Start a session, and print its id for --session", 0, 0, func(ctx context.Context, w client.Workspace, _ []string) error {
		if agentFlag != "" {
			o := order.Order{Agent: agent}
			if err := a.chooseAgent(ctx, &o, agentFlag); err != nil {
				return err
			}
			s.Agent, o.Agent.Model = &o.Agent, agent.Model
		}
		started, err := w.StartSession(ctx, s)
		if err != nil || a.json {
			return a.jsonIf(err, started)
		}
		a.out.line("%s", started.ID)
		return nil
	})
	start.Flags().StringVar(&s.Name, "name", "", "who it is, for the history")
	start.Flags().StringVar(&agentFlag, "agent", "", "an agent's name or a shell command, to give prompts to")
	start.Flags().StringVar(&agent.Model, "model", "", "the agent's model")
	show := a.onWorkspace("show W SESSION", "Print a session's last 20 prompts, with what its agent printed", 1, 1, a.showSession)
	stop := a.onWorkspace("stop W SESSION", "Stop the turn that a session's agent is taking", 1, 1, func(ctx context.Context, w client.Workspace, rest []string) error {
		return w.StopAgent(ctx, rest[0])
	})
	list := a.onWorkspace("list W", "List the sessions", 0, 0, func(ctx context.Context, w client.Workspace, _ []string) error {
		all, err := w.Sessions(ctx)
		return printList(a, all, err, "SESSION NAME STARTED TOKENS", func(s workspace.Session) []string {
			return []string{s.ID, s.Name, when(s.CreatedAt), fmt.Sprint(s.Usage.Tokens())}
		})
	})
	end := a.onWorkspace("end W SESSION", "End a session, with its background commands and its saved output", 1, 1, func(ctx context.Context, w client.Workspace, rest []string) error {
		return w.EndSession(ctx, rest[0])
	})
	return group("session", "Share a workspace among people and agents", a.jsonFlag(start), a.promptCommand(), a.jsonFlag(show), stop, a.jsonFlag(list), end)
}

func (a *app) promptCommand() *cobra.Command {
	var e workspace.Exec
	prompt := a.onWorkspace(`prompt W SESSION "text"`, "Have a session's agent take its next turn", 2, 2, func(ctx context.Context, w client.Workspace, rest []string) error {
		e.Prompt = cmp.Or(rest[1], " ")
		if !e.Background {
			return a.attach(ctx, w.As(rest[0]), e, false)
		}
		_, err := w.As(rest[0]).Exec(ctx, e)
		return err
	})
	prompt.Flags().BoolVarP(&e.Background, "background", "d", false, "let the turn go on without this command; read it with: session show")
	return prompt
}

func (a *app) showSession(ctx context.Context, w client.Workspace, rest []string) error {
	prompts, err := w.Prompts(ctx, rest[0], 0)
	if err != nil || a.json {
		return a.jsonIf(err, prompts)
	}
	for _, p := range prompts {
		a.out.line("%d. %s, %s: %s", p.Number, p.By, when(p.StartedAt), p.Text)
		a.out.line("%s", strings.TrimRight(p.Output, "\n"))
		if p.EndedAt.IsZero() {
			a.out.line("[the agent is working]")
		} else if p.Error != "" {
			a.out.line("[unfinished: %s]", p.Error)
		}
	}
	return nil
}
