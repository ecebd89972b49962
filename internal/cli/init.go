package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/build/ciconfig"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// maxTrials bounds the runs that one proposal gets. Each but the last drops or adds something.
const maxTrials = 10

// initializer is one drydock init.
type initializer struct {
	*app
	root         *os.Root
	force, noRun bool
	agent        string
}

func (a *app) initCommand() *cobra.Command {
	in := &initializer{app: a}
	cmd := &cobra.Command{
		Use: "init", Short: "Write a drydock.yaml here, from the CI workflows or from what is detected, and try it", Args: takes(0, 0),
		Long: `Write a drydock.yaml here, from the CI workflows or from what is detected. Then run it in a sandbox, keep what works,
and record the tests that already fail.

Exit code: 0 written, 1 written but no tests work with it, 2 refused, 3 written but it could not be tried, 130 canceled.`,
		RunE: func(cmd *cobra.Command, _ []string) error { return in.run(cmd.Context()) },
	}
	cmd.Flags().BoolVar(&in.force, "force", false, "replace a drydock.yaml that is already there")
	cmd.Flags().BoolVar(&in.noRun, "no-run", false, "only write the file")
	cmd.Flags().StringVar(&in.agent, "agent", "", "an agent's name, or a shell command, to mend the file if no tests work with it")
	return cmd
}

func (in *initializer) run(ctx context.Context) (err error) {
	if in.root, err = os.OpenRoot("."); err != nil {
		return err
	}
	defer in.root.Close()
	if err := in.checkFlags(ctx); err != nil {
		return err
	}
	proposal := ciconfig.Propose(in.root.FS())
	trial, err := in.refine(ctx, &proposal)
	if err != nil {
		return err
	}
	for _, note := range proposal.Skipped {
		in.err.line("skipped %s", oneLine(note))
	}
	content := proposal.YAML()
	if in.agent != "" && !trial.Works() && !couldNotTry(trial) {
		if content, trial, err = in.mend(ctx, content, trial); err != nil {
			return err
		}
	}
	return in.report(content, trial)
}

func (in *initializer) checkFlags(ctx context.Context) error {
	if _, err := in.root.Lstat(order.DefaultsFile); !errors.Is(err, fs.ErrNotExist) && !in.force {
		return input.Refuse("", "%s already exists; replace it with: drydock init --force", order.DefaultsFile)
	}
	if in.agent == "" {
		return nil
	}
	if in.noRun {
		return input.Refuse("--agent", "needs the file to be tried; leave out --no-run")
	}
	o, err := in.mendingOrder(ctx, "") // An agent that cannot start is better known before minutes of tests.
	if err != nil {
		return err
	}
	return in.checkAgent(ctx, o)
}

// refine writes the proposal and tries it, until there is no more to learn. It returns the last trial, if there was one.
func (in *initializer) refine(ctx context.Context, proposal *ciconfig.Proposal) (trial ciconfig.Trial, err error) {
	for count := 1; ; count++ {
		if err := in.write(proposal.YAML()); err != nil || in.noRun || len(proposal.Checks) == 0 {
			return trial, err
		}
		if trial, err = in.try(ctx, proposal.YAML()); err != nil || count == maxTrials {
			return trial, err
		}
		if !proposal.Learn(trial) {
			return trial, in.write(proposal.YAML())
		}
	}
}

// write replaces the file, and not what it may be a link to.
func (in *initializer) write(content []byte) error {
	if _, err := order.ParseDefaults(content); err != nil {
		return input.Refuse("", "the workflows give a command that %s cannot hold, so write that file by hand: %v", order.DefaultsFile, err)
	}
	if err := atomicfile.WriteIn(in.root, order.DefaultsFile, 0o666, atomicfile.Bytes(content)); err != nil {
		return fmt.Errorf("write %s: %w", order.DefaultsFile, err)
	}
	return nil
}

// couldNotTry reports whether a trial ended for a reason that no drydock.yaml could mend.
func couldNotTry(t ciconfig.Trial) bool {
	return t.Status == run.Error && t.Reason != run.ReasonSetup && t.Reason != run.ReasonService
}

func (in *initializer) report(content []byte, trial ciconfig.Trial) error {
	d, err := order.ParseDefaults(content)
	if err != nil {
		return err
	}
	setup := plural(len(d.Setup), "setup command")
	if d.Setup == nil {
		setup = "the detected setup"
	}
	in.out.line("wrote %s with %s, %s, %s and %s", order.DefaultsFile, setup,
		plural(len(d.Checks), "check"), plural(len(d.Services), "service"), plural(len(d.KnownFailures), "known failure"))
	switch {
	case trial.Works():
		for _, c := range trial.Checks {
			in.check(c)
		}
		return nil
	case trial.ID == "" && len(d.Checks) > 0:
		in.err.line("it has not been tried")
		return nil
	case trial.ID == "":
		in.err.line("found no tests to run; add a check to it, or have an agent do so: drydock init --force --agent NAME")
		if in.agent != "" {
			return exitWith(run.Failed.ExitCode())
		}
		return nil
	case couldNotTry(trial):
		in.err.line("it could not be tried: %s", brief(trial.Message))
		return exitWith(run.Error.ExitCode())
	}
	in.err.line("no tests work with it yet: %s", brief(trial.Problem()))
	in.err.line("see: drydock logs %s; then edit it, or have an agent mend it: drydock init --force --agent NAME", trial.ID)
	return exitWith(run.Failed.ExitCode())
}

// brief is for a message whose whole text the run's progress has just shown.
func brief(message string) string {
	return oneLine(clip.After(strings.Join(strings.Fields(message), " "), 400))
}
