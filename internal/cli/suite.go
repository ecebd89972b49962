package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/node"
	"github.com/drydock/drydock/internal/suite"
	"github.com/drydock/drydock/internal/suite/drive"
	"github.com/drydock/drydock/internal/suite/render"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/score"
)

func (a *app) suiteCommand() *cobra.Command {
	list := listCommand(a, "List the suites that have been run", (*client.Client).Suites, "ID NAME PASSED STARTED", func(s score.Suite) []string {
		passed := fmt.Sprintf("%d/%d", s.Passed, cmp.Or(s.Judged, s.Size()))
		if s.Interrupted {
			passed = "interrupted"
		} else if s.FinishedAt.IsZero() {
			passed = "unfinished"
		}
		return []string{s.ID, s.Name, passed, s.CreatedAt.Local().Format(time.DateTime)}
	})
	remove := a.command("delete SUITE", "Forget a suite, and leave its runs", func(ctx context.Context, args []string) error {
		return a.client.DeleteSuite(ctx, args[0])
	})
	return group("suite", "Try cases with several agents, and compare them", a.suiteRunCommand(), a.suiteCompareCommand(), a.suiteMineCommand(), list, remove)
}

func (a *app) suiteRunCommand() *cobra.Command {
	var filter suite.Filter
	var given suite.Settings
	var fresh bool
	cmd := &cobra.Command{
		Use: "run FILE", Short: "Run every case of a suite with every runner", Args: takes(1, 1), ValidArgsFunction: orderFiles,
		Long: `Run every case of a suite with every runner, and write its reports. An interrupted suite resumes when it is run again.

Exit code: 0 all passed, 1 some failed, 2 refused, 3 error, 4 needs review, 130 interrupted.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := suite.Load(args[0])
			if err != nil {
				return err
			}
			for flag, n := range map[string]int{"repeat": given.Repeat, "parallel": given.Parallel} {
				if cmd.Flags().Changed(flag) && (n < 1 || n > 1000) {
					return input.Refuse("--"+flag, "%d is out of range; write a number from 1 to 1000", n)
				}
			}
			plan.Repeat, plan.Parallel = cmp.Or(given.Repeat, plan.Repeat), cmp.Or(given.Parallel, plan.Parallel)
			plan.Private = append(plan.Private, plan.OutputDir)
			if given.OutputDir != "" {
				plan.OutputDir = suite.Real(given.OutputDir)
			}
			if err := plan.Select(filter); err != nil {
				return err
			}
			results, err := a.drive(cmd.Context(), plan, fresh)
			if results.ID == "" {
				return err
			}
			reportErr := a.reportSuite(plan, results)
			if err := errors.Join(err, reportErr); err != nil {
				return err
			}
			return exitWith(results.ExitCode())
		},
	}
	f := cmd.Flags()
	f.StringSliceVar(&filter.Cases, "case", nil, "only the cases whose id matches this glob; repeat it for more")
	f.StringSliceVar(&filter.Runners, "runner", nil, "only these runners")
	f.StringSliceVar(&filter.Tags, "tag", nil, "only the cases with one of these tags")
	f.IntVar(&given.Repeat, "repeat", 0, "executions of each case by each runner (default: the suite's, or 1)")
	f.IntVar(&given.Parallel, "parallel", 0, "executions at once (default: the suite's, or 4)")
	f.StringVar(&given.OutputDir, "out", "", "the directory for reports, artifacts and kept workspaces (default: the suite's)")
	f.BoolVar(&fresh, "fresh", false, "start again, and do not resume")
	return a.jsonFlag(cmd)
}

// drive carries out a plan, and shows its progress.
func (a *app) drive(ctx context.Context, plan *suite.Plan, fresh bool) (results score.Results, err error) {
	grid := &grid{out: a.err}
	d := &drive.Driver{Plan: plan, Fresh: fresh, Upload: a.upload, Started: grid.start, Changed: grid.change}
	config, err := node.LoadConfig()
	if err != nil {
		return results, err
	}
	plan.Private = append(plan.Private, config.Home, filepath.Join(config.Home, "data"))
	if remote() == "" && node.LoadBackends() == (node.Backends{}) {
		d.Stage = &drive.Stage{Shared: plan.Mode == suite.Shared}
		config.Witness = d.Stage.Witness
		if config.Elastic {
			config.Concurrency = plan.Parallel
		}
		if a.node, err = node.Open(ctx, config); err != nil {
			return results, err
		}
	}
	if d.Client, err = a.connect(ctx); err != nil {
		return results, err
	}
	for _, id := range plan.RunnerIDs() {
		if ps, refused := errors.AsType[input.Problems](a.checkAgent(ctx, plan.Order(plan.Cases[0], id))); refused {
			return results, input.Refuse("runners."+id, "%s", ps[0].Message)
		}
	}
	defer grid.finish()
	return d.Run(ctx)
}

func (a *app) reportSuite(plan *suite.Plan, r score.Results) error {
	err := render.All(plan.OutputDir, r)
	instances := map[string]bool{}
	for _, c := range plan.Cases {
		if c.Instance {
			instances[c.ID] = true
		}
	}
	if len(instances) > 0 {
		err = errors.Join(err, render.Predictions(plan.OutputDir, r, instances))
	}
	if a.json {
		err = errors.Join(err, a.out.json(r))
	} else {
		rows := render.Standings(r)
		err = errors.Join(err, a.out.table(strings.ToUpper(strings.ReplaceAll(strings.Join(rows[0], " "), "95% interval", "interval")), rows[1:]))
	}
	a.err.line("\nreport: %s", filepath.Join(plan.OutputDir, render.PageFile))
	if slices.ContainsFunc(r.Executions, func(e score.Execution) bool { return e.Workspace != "" }) {
		a.err.line("kept workspaces: %s", filepath.Join(plan.OutputDir, "workspaces"))
	}
	if r.FinishedAt.IsZero() {
		a.err.line("the suite is unfinished; run it again to resume")
	}
	return err
}

func namesSuiteField(p input.Problem) bool {
	return slices.Contains([]string{"cases", "runners"}, strings.ToLower(p.Field))
}

func validateSuite(path string) (any, error) {
	plan, err := suite.Load(path)
	if err != nil {
		return nil, err
	}
	var cases []any
	for _, c := range plan.Cases {
		cases = append(cases, map[string]any{"id": c.ID, "tags": c.Tags, "templateDir": c.TemplateDir, "order": c.Order.Redacted()})
	}
	runners := map[string]suite.Runner{}
	for id, r := range plan.Runners {
		runners[id] = r.Runner
	}
	return map[string]any{"name": plan.Name, "mode": plan.Mode, "run": plan.Settings, "runners": runners, "cases": cases}, nil
}
