package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/pkg/run"
)

func (a *app) continueCommand() *cobra.Command {
	var out string
	cmd := a.onRun(&cobra.Command{
		Use: `continue RUN "feedback"`, Short: "Have a finished run's agent go on from its change, in a new run", Args: takes(2, 2),
	}, func(ctx context.Context, r run.Run, rest []string) error {
		if err := prepareOut(out); err != nil {
			return err
		}
		if a.node != nil {
			if err := a.node.CheckAgentOf(ctx, r.ID); err != nil {
				return err
			}
		}
		next, err := a.client.Continue(context.WithoutCancel(ctx), r.ID, rest[0])
		if err != nil {
			return err
		}
		return a.awaitAndReport(ctx, next, out)
	})
	cmd.Flags().StringVar(&out, "out", "", "copy the artifacts to this directory")
	return a.jsonFlag(cmd)
}

func (a *app) verifyCommand() *cobra.Command {
	return a.jsonFlag(a.onRun(&cobra.Command{
		Use: "verify RUN", Short: "Check a run's receipt, run its checks again with no agent, and say whether the verdict holds",
		Long: "Check a run's receipt, run its checks again with no agent, and say whether the verdict holds.\n\nExit code: 0 it holds, 1 it does not, 2 the receipt is not genuine, 3 the checks could not run.",
	}, func(ctx context.Context, r run.Run, _ []string) error {
		v, err := a.client.Verify(context.WithoutCancel(ctx), r.ID)
		if err != nil {
			return err
		}
		if v.Run, err = a.awaitRun(ctx, v.Run); err != nil {
			return err
		}
		holds, code := v.Run.Status == v.Signed, 0
		switch {
		case v.Run.Status == run.Error || v.Run.Status == run.Canceled:
			holds, code = false, v.Run.Status.ExitCode()
		case !holds:
			code = 1
		}
		if a.json {
			err = a.out.json(map[string]any{"holds": holds, "signed": v.Signed, "run": v.Run})
		} else {
			a.summary(v.Run)
			a.out.line("\nThe receipt of %s is genuine, and says %s.", r.ID, v.Signed)
			a.out.line("%s", map[int]painted{0: a.out.paint(green, "The verdict holds."), 1: a.out.paint(red, "The verdict does not hold.")}[code])
		}
		return errors.Join(exitWith(code), err)
	}))
}
