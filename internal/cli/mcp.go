package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/services/gateway/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
	return a.command("mcp", "Offer workspaces and work orders as MCP tools, on standard input and output", func(ctx context.Context, _ []string) error {
		cwd, err := os.Getwd()
		if err != nil {
			return err
		}
		if cwd, err = filepath.EvalSymlinks(cwd); err != nil {
			return err
		}
		// The client is an agent, so it may hand over only what is below the directory that it was started in.
		return mcp.Serve(ctx, version(), a.client, func(ctx context.Context, s order.Source, limits order.Limits) (order.Source, error) {
			if err := anchor(&s, cwd); err != nil || !s.NamesPath() {
				return s, err
			}
			if actual, err := filepath.EvalSymlinks(s.String()); err != nil || !within(cwd, actual) {
				return s, input.Refuse("workspaceSource", "%s is not a directory below %s, where drydock mcp was started", s, cwd)
			}
			return a.uploadSource(ctx, s, limits)
		})
	})
}
