package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/problem"
)

func (a *app) triggerCommand() *cobra.Command {
	list := listCommand(a, "List triggers", (*client.Client).Triggers, "NAME KIND ON HOOK", func(t api.Trigger) []string {
		return []string{t.Name, t.Kind, cmp.Or(t.Schedule, strings.Join(t.Events, " "), "any event"), t.Hook}
	})
	show := a.command("show NAME", "Print a trigger, without its secret", func(ctx context.Context, args []string) error {
		t, err := a.client.Trigger(ctx, args[0])
		if err != nil {
			return err
		}
		return a.printDocument(t)
	})
	remove := a.command("delete NAME", "Delete a trigger", func(ctx context.Context, args []string) error {
		return a.client.DeleteTrigger(ctx, args[0])
	})
	var limit int
	deliveries := a.command("deliveries NAME", "List what became of recent webhooks or scheduled times", func(ctx context.Context, args []string) error {
		all, err := a.client.Deliveries(ctx, args[0], limit)
		return printList(a, all, err, "TIME EVENT SENDER OUTCOME RUN REASON", func(d api.Delivery) []string {
			return []string{d.Time.Local().Format(time.DateTime), d.Event, d.Sender, d.Outcome, strings.TrimSpace(d.Run + " " + string(d.RunStatus)), d.Reason}
		})
	})
	deliveries.Flags().IntVarP(&limit, "limit", "n", 20, "how many to list")
	return group("trigger", "Start runs from webhooks and schedules",
		a.jsonFlag(a.addTriggerCommand()), list, a.jsonFlag(show), remove, a.jsonFlag(a.testTriggerCommand()), a.jsonFlag(deliveries),
		a.jsonFlag(a.triggerWebhookCommand()), a.jsonFlag(a.triggerSecretCommand()))
}

func (a *app) addTriggerCommand() *cobra.Command {
	var preset, integration, agent string
	var replace bool
	cmd := &cobra.Command{
		Use: "add NAME [FILE]", Short: "Add a trigger from a file or a preset, and print its webhook's address, secret and events", Args: takes(1, 2),
		Example: "  drydock trigger add issues --preset issue-labeled --integration github --agent claude-code",
		RunE: a.connected(func(ctx context.Context, args []string) (err error) {
			var t api.Trigger
			var file input.File
			if len(args) == 2 {
				if file, err = decodeFile(args[1], &t); err != nil {
					return err
				}
			}
			t.Name, t.Preset, t.Integration, t.Order.Agent.Type = args[0], cmp.Or(preset, t.Preset), cmp.Or(integration, t.Integration), cmp.Or(agent, t.Order.Agent.Type)
			if t, err = a.client.AddTrigger(ctx, t, replace); err != nil {
				return inFile(file, len(args) == 2, offerReplace(err))
			}
			switch {
			case a.json:
				return a.out.json(t)
			case t.Kind == trigger.Cron:
				a.out.line("next     %s", trigger.Trigger(t).Next(time.Now()).Format(time.RFC3339))
				return nil
			}
			w, err := a.client.Webhook(ctx, t.Name)
			w.Hook, w.Secret = t.Hook, t.Secret // The secret is shown whatever else fails, since it cannot be read again.
			a.printWebhook(t.Name, w)
			return err
		}),
	}
	cmd.Flags().StringVar(&preset, "preset", "", "issue-labeled, command, review, failed-ci or mend-ci")
	cmd.Flags().StringVar(&integration, "integration", "", "the integration whose repositories it is for")
	cmd.Flags().StringVar(&agent, "agent", "", "the type of the order's agent")
	cmd.Flags().BoolVar(&replace, "replace", false, "replace the trigger that has this name, and keep its secret")
	return cmd
}

// inFile gives a server's refusal the lines of the user's file, in place of those of what was sent.
func inFile(file input.File, given bool, err error) error {
	problems := problem.From(err).Errors
	if len(problems) == 0 {
		return err
	}
	for i := range problems {
		problems[i].Line = 0
	}
	if !given {
		return problems
	}
	return file.Locate(problems)
}

func (a *app) testTriggerCommand() *cobra.Command {
	var event string
	cmd := a.command("test NAME [PAYLOAD]", "Show what a payload would start, and start nothing. Exit code 1: nothing", func(ctx context.Context, args []string) (err error) {
		payload := []byte("{}")
		if len(args) == 2 {
			if payload, err = readFile(args[1]); err != nil {
				return err
			}
		}
		decision, err := a.client.TestTrigger(ctx, args[0], event, payload)
		if err != nil {
			return err
		}
		if err := a.printDocument(decision); err != nil || decision.Ignored == "" {
			return err
		}
		return exit(1)
	})
	cmd.Flags().StringVar(&event, "event", "", "the forge's name for the event, as in its header, like issues")
	return cmd
}

// printDocument prints v as people write it, or as JSON.
func (a *app) printDocument(v any) error {
	if a.json {
		return a.out.json(v)
	}
	data, err := input.FormatYAML(v)
	if err == nil {
		a.out.line("%s", strings.TrimSuffix(string(data), "\n"))
	}
	return err
}
