package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/suite/render"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/score"
)

func (a *app) suiteCompareCommand() *cobra.Command {
	var failOn []string
	cmd := &cobra.Command{
		Use: "compare A B", Short: "Say which differences in pass rate, tokens and cost exceed noise", Args: takes(2, 2),
		Long: `Say which differences in pass rate, tokens and cost exceed noise, case by case.

A and B are each an output directory, its results.json, or a suite's id. Runners of the same name are compared;
to choose one, add its name after a colon.`,
		Example: "  drydock suite compare main-results .drydock-results --fail-on pass-rate,cost\n  drydock suite compare results:codex results:claude",
		RunE: func(cmd *cobra.Command, args []string) error {
			var ps input.Problems
			for i := range failOn {
				ps.Choose("--fail-on", &failOn[i], string(score.PassRate), string(score.Tokens), string(score.Cost))
			}
			if len(ps) > 0 {
				return ps
			}
			differences, err := a.compare(cmd.Context(), args[0], args[1])
			for _, metric := range failOn {
				if err == nil && !slices.ContainsFunc(differences, func(d score.Difference) bool { return string(d.Metric) == metric }) {
					return input.Refuse("--fail-on", "no case has a figure for %s on both sides", metric)
				}
			}
			if err := printList(a, differences, err, "A B METRIC CASES BEFORE AFTER P VERDICT", differenceRow); err != nil {
				return err
			}
			if slices.ContainsFunc(differences, func(d score.Difference) bool { return d.Real && d.Worse && slices.Contains(failOn, string(d.Metric)) }) {
				return exit(run.Failed.ExitCode())
			}
			return nil
		},
	}
	cmd.Flags().StringSliceVar(&failOn, "fail-on", nil, "exit with 1 if B is worse, beyond noise, in any of: pass-rate, tokens, cost")
	return a.jsonFlag(cmd)
}

func differenceRow(d score.Difference) []string {
	format := map[score.Metric]func(float64) string{score.PassRate: render.Percent, score.Tokens: render.Count, score.Cost: render.Dollars}[d.Metric]
	verdict := "within noise"
	switch {
	case d.Real && d.Worse:
		verdict = "worse"
	case d.Real:
		verdict = "better"
	case d.Cases < 6:
		verdict = "too few cases to tell"
	}
	return []string{d.A, d.B, string(d.Metric), fmt.Sprint(d.Cases), format(d.Before), format(d.After), fmt.Sprintf("%.3f", d.P), verdict}
}

func (a *app) compare(ctx context.Context, first, second string) ([]score.Difference, error) {
	before, err := a.results(ctx, "A", first)
	if err != nil {
		return nil, err
	}
	after, err := a.results(ctx, "B", second)
	if err != nil {
		return nil, err
	}
	var pairs []score.Pair
	for _, runner := range before.Runners {
		if slices.Contains(after.Runners, runner) {
			pairs = append(pairs, score.Pair{A: runner, B: runner})
		}
	}
	if len(before.Runners) == 1 && len(after.Runners) == 1 {
		pairs = []score.Pair{{A: before.Runners[0], B: after.Runners[0]}}
	}
	differences := score.Compare(before, after, pairs)
	if len(differences) == 0 {
		return nil, input.Refuse("", "these share no runner with verdicts on the same cases; to compare two runners, write A:runner B:runner")
	}
	return differences, nil
}

// results reads what an argument names, narrowed to one runner if it ends in :runner.
func (a *app) results(ctx context.Context, field, name string) (r score.Results, err error) {
	runner := ""
	if _, err := os.Stat(name); err != nil && strings.Contains(name, ":") {
		name, runner = name[:strings.LastIndex(name, ":")], name[strings.LastIndex(name, ":")+1:]
	}
	if info, statErr := os.Stat(name); statErr != nil && strings.HasPrefix(name, "suite_") {
		if _, err = a.connect(ctx); err == nil {
			r, err = a.client.Suite(ctx, name)
		}
	} else {
		if statErr == nil && info.IsDir() {
			name = filepath.Join(name, render.ResultsFile)
		}
		if data, readErr := os.ReadFile(name); readErr != nil {
			err = input.Refuse(field, "%v", readErr)
		} else if json.Unmarshal(data, &r) != nil || len(r.Runners) == 0 {
			err = input.Refuse(field, "%s is not a suite's %s", name, render.ResultsFile)
		}
	}
	if err != nil || runner == "" {
		return r, err
	}
	var ps input.Problems
	ps.Choose(field, &runner, r.Runners...)
	r.Runners = []string{runner}
	return r, ps.Err()
}
