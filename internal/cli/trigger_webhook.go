package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/api"
)

func (a *app) triggerWebhookCommand() *cobra.Command {
	var asked api.Wiring
	var create bool
	cmd := a.command("webhook NAME", "Say what a trigger's webhook must send, or make it on the forge. Exit code 1: one is missing or out of date", func(ctx context.Context, args []string) error {
		if !create && (asked.Server != "" || len(asked.Repositories) > 0) {
			return input.Refuse("--create", "--url and --repo are for making the webhook; add --create")
		}
		w, err := a.client.Webhook(ctx, args[0])
		if err != nil {
			return err
		}
		if create {
			if asked.Server = cmp.Or(asked.Server, w.Server, remote()); asked.Server == "" {
				return input.Refuse("--url", "required; write the server's address as the forge reaches it")
			}
			if w, err = a.client.MakeWebhook(ctx, args[0], asked); err != nil {
				return err
			}
		}
		return a.reportWebhook(args[0], w)
	})
	cmd.Flags().BoolVar(&create, "create", false, "make it through the integration, or bring it up to date")
	cmd.Flags().StringVar(&asked.Server, "url", "", "the server's address as the forge reaches it (default: the last one given, or else the one that you use)")
	cmd.Flags().StringArrayVar(&asked.Repositories, "repo", nil, "a repository to make it in, like org/repo; repeat it for more (default: all that the integration covers)")
	return cmd
}

func (a *app) triggerSecretCommand() *cobra.Command {
	return a.command("new-secret NAME", "Replace a trigger's secret, also in the webhooks that Drydock made, and print it", func(ctx context.Context, args []string) error {
		w, err := a.client.ReplaceTriggerSecret(ctx, args[0])
		if err != nil {
			return err
		}
		return a.reportWebhook(args[0], w)
	})
}

func (a *app) reportWebhook(name string, w api.Webhook) error {
	if !a.json {
		a.printWebhook(name, w)
	} else if err := a.out.json(w); err != nil {
		return err
	}
	if slices.ContainsFunc(w.Repositories, func(r api.WiredRepository) bool { return r.Problem != "" }) {
		return exit(1)
	}
	return nil
}

func (a *app) printWebhook(name string, w api.Webhook) {
	a.out.line("webhook  %s%s", strings.TrimRight(cmp.Or(w.Server, remote()), "/"), w.Hook)
	if w.Secret != "" {
		a.out.line("secret   %s", w.Secret)
	}
	if len(w.Boxes) == 0 {
		return
	}
	a.out.line("events   %s", strings.Join(w.Boxes, ", "))
	for _, r := range w.Repositories {
		if r.Problem == "" {
			a.out.line("made in  %s", r.Path)
		} else {
			a.out.line("not in   %s: %s", r.Path, r.Problem)
		}
	}
	if len(w.Repositories) == 0 {
		a.err.line("Add that webhook on the forge, with JSON as its content type, or have it made: drydock trigger webhook %s --create", name)
	}
}
