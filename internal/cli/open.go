package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
)

func (a *app) openCommand() *cobra.Command {
	return a.onRun(&cobra.Command{
		Use: "open RUN [-- COMMAND…]", Short: "Open a shell in a kept run's workspace, or run a command there", Args: takes(1, -1),
		Long: "Open a shell in a kept run's workspace, or run a command there.\n\nIt is a sandbox on the run's snapshot and change. What you do in it is gone when you leave;\nto keep it, use: drydock workspace create --run RUN",
	}, func(ctx context.Context, r run.Run, argv []string) error {
		if a.node != nil {
			a.node.HostWorkspaces()
		}
		// Its time to live is for when this command is killed.
		made, err := a.client.CreateWorkspace(ctx, workspace.Request{Run: r.ID, Fork: workspace.Fork{TTL: order.Duration(7 * 24 * time.Hour)}})
		if err != nil {
			return err
		}
		w := a.client.Workspace(made.ID, "")
		err = a.attach(ctx, w, workspace.Exec{Command: order.Command{List: argv}}, true)
		return errors.Join(err, w.Delete(context.WithoutCancel(ctx)))
	})
}
