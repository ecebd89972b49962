package cli

import (
	"cmp"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/telemetry"
	"github.com/drydock/drydock/internal/node"
)

func (a *app) serveCommand() *cobra.Command {
	options := node.ServerOptions{Version: version(), Backends: node.LoadBackends()}
	cmd := &cobra.Command{
		Use: "serve [SERVICE…]", Short: "Take work orders over HTTP, NATS and webhooks", ValidArgs: node.Services,
		Long: "Take work orders over HTTP, NATS and webhooks.\n\nWith no SERVICE, all of them run: " + strings.Join(node.Services, ", ") + ".\nAn executor also hosts persistent workspaces.",
		RunE: func(cmd *cobra.Command, names []string) error {
			var ps input.Problems
			for i := range names {
				ps.Choose("SERVICE", &names[i], node.Services...)
			}
			if len(ps) > 0 {
				return ps
			}
			options.Services = slices.Compact(slices.Sorted(slices.Values(names)))
			if len(names) == 0 {
				options.Services = node.Services
			}
			options.NATSURL, options.AdminToken = os.Getenv("DRYDOCK_NATS_URL"), strings.TrimSpace(os.Getenv("DRYDOCK_ADMIN_TOKEN"))
			config, err := node.LoadConfig()
			if err != nil {
				return err
			}
			a.logForServer()
			ctx := cmd.Context()
			server, err := node.Serve(ctx, config, options)
			if err != nil {
				return err
			}
			a.node = server.Node
			if server.FirstToken != "" {
				a.out.line("An admin token, shown only now:\n\n  export DRYDOCK_URL=%s DRYDOCK_TOKEN=%s\n", server.URL, server.FirstToken)
			}
			if err := a.announceConsole(ctx, server); err != nil {
				return err
			}
			slog.Info("serving", "url", server.URL, "nats", cmp.Or(server.NATSURL, "external"), "services", options.Services, "version", version())
			select {
			case <-ctx.Done():
				slog.Info("draining; a second signal stops at once", "for", options.Drain.String())
				return nil
			case err := <-server.Failed:
				return err
			}
		},
	}
	f := cmd.Flags()
	f.StringVar(&options.Listen, "listen", "127.0.0.1:8080", "the address for HTTP")
	f.StringVar(&options.NATSListen, "nats-listen", "127.0.0.1:4222", "the address for the embedded NATS")
	f.DurationVar(&options.Drain, "drain", time.Minute, "how long tasks may go on after SIGTERM, before they are handed back")
	f.StringVar(&options.TLSCert, "tls-cert", "", "serve HTTPS with this certificate")
	f.StringVar(&options.TLSKey, "tls-key", "", "the certificate's key")
	return cmd
}

// logForServer logs lines for a person on a terminal, and JSON elsewhere.
func (a *app) logForServer() {
	options := &slog.HandlerOptions{Level: logLevel(slog.LevelInfo)}
	var handler slog.Handler = slog.NewJSONHandler(os.Stderr, options)
	if a.err.terminal {
		handler = slog.NewTextHandler(os.Stderr, options)
	}
	slog.SetDefault(slog.New(telemetry.Traced{Handler: handler}))
}
