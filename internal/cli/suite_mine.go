package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/suite"
	"github.com/drydock/drydock/internal/suite/drive"
	"github.com/drydock/drydock/internal/suite/mine"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/score"
)

func (a *app) suiteMineCommand() *cobra.Command {
	var out, revision string
	var checks, setup []string
	var wanted, commits, parallel int
	cmd := &cobra.Command{
		Use: "mine [REPOSITORY]", Short: "Make a suite from a repository's own history", Args: takes(0, 1),
		Long: `Make a suite from a repository's own history: commits that changed code and tests, kept only if their tests
fail before them and pass after. Those runs happen in sandboxes. The repository is a path, by default this directory.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			m := &mine.Miner{Repository: suite.Real(cmp.Or(strings.Join(args, ""), ".")), Dir: suite.Real(out)}
			for _, command := range checks {
				m.Checks = append(m.Checks, order.Shell(command))
			}
			for _, command := range setup {
				m.Setup = append(m.Setup, order.Shell(command))
			}
			if entries, _ := os.ReadDir(m.Dir); len(entries) > 0 {
				return input.Refuse("--out", "%s is not empty; name a new directory", m.Dir)
			}
			if min(wanted, commits, parallel) < 1 {
				return input.Refuse("", "--cases, --commits and --parallel must be 1 or more")
			}
			if err := m.Start(ctx, revision, commits); err != nil {
				return err
			}
			kept, err := a.mine(ctx, m, wanted, parallel)
			if len(kept) == 0 {
				_, _ = os.Remove(filepath.Join(m.Dir, "cases")), os.Remove(m.Dir)
				return cmp.Or(err, errors.New("no commit has tests that fail before it and pass after; look further with --commits, or give --check and --setup"))
			}
			file := filepath.Join(m.Dir, "suite.yaml")
			text, err := mine.YAML(m.Suite(kept))
			if err != nil {
				return err
			}
			if err := atomicfile.Write(file, 0o644, atomicfile.Bytes(text)); err != nil {
				return err
			}
			a.err.line("%s; add your agents to its runners, and see that each prompt says enough", plural(len(kept), "case"))
			a.out.line("%s", file)
			return err
		},
	}
	f := cmd.Flags()
	f.StringVar(&out, "out", "drydock-suite", "the directory for the suite")
	f.StringVar(&revision, "rev", "HEAD", "the commit to look back from, or a range")
	f.IntVar(&wanted, "cases", 20, "stop at this many cases")
	f.IntVar(&commits, "commits", 500, "look at this many commits at most")
	f.IntVar(&parallel, "parallel", 4, "runs at once")
	f.StringArrayVar(&checks, "check", nil, "the command that runs the tests; repeat it for more (default: detected)")
	f.StringArrayVar(&setup, "setup", nil, "a command that installs dependencies; repeat it for more (default: detected)")
	return cmd
}

// mine tries candidates until enough are good. With an error, it returns those that it has.
func (a *app) mine(ctx context.Context, m *mine.Miner, wanted, parallel int) (kept []suite.Entry, err error) {
	for len(kept) < wanted {
		batch, err := m.Next(ctx, min(wanted-len(kept), 4*parallel))
		if err != nil || len(batch) == 0 {
			return kept, err
		}
		good, err := a.tryCandidates(ctx, m, batch, parallel)
		for _, e := range batch {
			if good[e.ID] {
				kept = append(kept, e)
			} else {
				err = errors.Join(err, m.Drop(e))
			}
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return kept, err
		}
	}
	return kept, nil
}

// whyUnusable says why a case is no good, or is empty.
func whyUnusable(idle, oracle score.Execution) string {
	switch {
	case oracle.Status != run.Passed:
		return "with the commit, it is " + string(oracle.Status) + ": " + oracle.Message
	case idle.Status != run.Failed || idle.Reason != run.ReasonChecks:
		return "without the commit, it is " + string(idle.Status) + " " + idle.Message
	}
	return ""
}

// tryCandidates returns the ids of the good ones, and says of each what it is as soon as that is known.
func (a *app) tryCandidates(ctx context.Context, m *mine.Miner, batch []suite.Entry, parallel int) (good map[string]bool, err error) {
	f := m.Suite(batch)
	f.Run, f.Defaults.Keep = suite.Settings{OutputDir: ".trial", Parallel: parallel}, order.KeepNever
	plan, ps := f.Plan(filepath.Join(m.Dir, "suite.yaml"))
	if _, err := a.connect(ctx); err != nil || len(ps) > 0 {
		return nil, cmp.Or(err, ps.Err())
	}
	a.err.line("trying %s", plural(len(batch), "commit"))
	good, latest := map[string]bool{}, map[[2]string]score.Execution{}
	judge := func(e score.Execution) {
		latest[[2]string{e.Case, e.Runner}] = e
		idle, oracle := latest[[2]string{e.Case, suite.Idle}], latest[[2]string{e.Case, suite.Oracle}]
		if !idle.Status.Final() || !oracle.Status.Final() {
			return
		}
		if why := whyUnusable(idle, oracle); why != "" {
			a.err.line("%s dropped: %s", e.Case, clip.After(strings.Join(strings.Fields(why), " "), 300))
			return
		}
		good[e.Case] = true
		a.err.line("%s kept: %s", e.Case, batch[slices.IndexFunc(batch, func(c suite.Entry) bool { return c.ID == e.Case })].Title())
	}
	d := &drive.Driver{Plan: plan, Client: a.client, Upload: a.upload, Started: func(score.Results) {}, Changed: judge}
	results, err := d.Run(ctx)
	if results.ID != "" {
		_ = a.client.DeleteSuite(context.WithoutCancel(ctx), results.ID) // Only an admin may, and it is only clutter.
	}
	return good, errors.Join(err, tree.Remove(plan.OutputDir))
}
