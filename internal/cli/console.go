package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/node"
	"github.com/drydock/drydock/services/gateway/console"
)

const linkTerms = "It works once, within 10 minutes"

func (a *app) consoleCommand() *cobra.Command {
	var address string
	cmd := a.command("console", "Print a link that signs a browser in to the server's web console", func(ctx context.Context, _ []string) error {
		address = cmp.Or(address, remote())
		if address == "" {
			address = a.node.LastServedAt()
		}
		if address == "" {
			return errors.New("no server has run on this data directory; start one with: drydock serve, or set DRYDOCK_URL and DRYDOCK_TOKEN")
		}
		link, err := a.client.SignInLink(ctx)
		if err != nil {
			return err
		}
		a.err.line("%s.", linkTerms)
		a.out.line("%s%s", strings.TrimRight(address, "/"), link.Path)
		return nil
	})
	cmd.Flags().StringVar(&address, "url", "", "the server's address in your browser (default: DRYDOCK_URL, or where it listens)")
	return cmd
}

// announceConsole prints a sign-in link only for a person, or beside the first token. Other output
// goes to logs, which more people can read than should be operators.
func (a *app) announceConsole(ctx context.Context, server *node.Server) error {
	switch {
	case server.BrowserURL == "":
	case a.out.terminal || server.FirstToken != "":
		link, err := server.SignInLink(ctx)
		if err != nil {
			return err
		}
		a.out.line("Sign in to the console with this link. %s; for another, run: drydock console\n\n  %s\n", linkTerms, link)
	default:
		slog.Info("for a sign-in link, run: drydock console", "console", server.BrowserURL+console.Path)
	}
	return nil
}
