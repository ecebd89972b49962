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
		Use: "open RUN [-- COMMAND…]", Short: "Open a shell in the workspace of a run that is kept or under way, or run a command there", Args: takes(1, -1),
		Long: "Open a shell in the workspace of a run that is kept or under way, or run a command there.\n\nIt is a sandbox on the run's snapshot and change. What you do in it is gone when you leave;\nto keep it, use: drydock workspace create --run RUN",
	}, func(ctx context.Context, r run.Run, argv []string) error {
		if a.node != nil {
			a.node.HostWorkspaces()
		}
		done := a.announceIfSlow("opening the workspace")
		// Its time to live is for when this command is killed.
		made, err := a.client.CreateWorkspace(ctx, workspace.Request{Run: r.ID, Fork: workspace.Fork{TTL: order.Duration(7 * 24 * time.Hour)}})
		done()
		if err != nil {
			return err
		}
		if !r.Status.Final() {
			a.err.line("%s is still %s; this is a copy of its files, which its agent does not see", r.ID, r.Status)
		}
		w := a.client.Workspace(made.ID, "")
		err = a.attach(ctx, w, workspace.Exec{Command: order.Command{List: argv}}, true)
		return errors.Join(err, w.Delete(context.WithoutCancel(ctx)))
	})
}
