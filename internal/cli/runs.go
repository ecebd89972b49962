package cli

import (
	"context"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/change/worktree"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

// findRun reads a run by its id, by the start of its id, or as "last".
func (a *app) findRun(ctx context.Context, name string) (run.Run, error) {
	id := "run_" + strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "run_")
	if run.IsID(id) {
		return a.client.Run(ctx, id)
	}
	query := client.Query{Prefix: id, Limit: 2}
	if id == "run_last" {
		own, err := a.lastHere(ctx)
		if err != nil {
			return run.Run{}, err
		}
		if own != "" {
			return a.client.Run(ctx, own)
		}
		query = client.Query{Limit: 1}
	}
	page, err := a.client.Runs(ctx, query)
	switch {
	case err != nil:
		return run.Run{}, err
	case len(page.Runs) == 0 || id == "run_":
		return run.Run{}, problem.New(http.StatusNotFound, "there is no run %q; list them with: drydock runs", input.Clip(name))
	case len(page.Runs) > 1:
		return run.Run{}, problem.Conflict("several runs start with %q; give more of the id", name)
	}
	return a.client.Run(ctx, page.Runs[0].ID)
}

// lastHere returns the newest run of the repository that the user is in, or "" if there is none.
func (a *app) lastHere(ctx context.Context) (id string, err error) {
	here := worktree.Around(ctx, ".")
	if here == nil {
		return "", nil
	}
	query := client.Query{Limit: 20}
	for {
		page, err := a.client.Runs(ctx, query)
		if err != nil {
			return "", err
		}
		for _, r := range page.Runs {
			if here.IsSource(ctx, r.Source) {
				return r.ID, nil
			}
		}
		if page.Next == "" {
			return "", nil
		}
		query = client.Query{Cursor: page.Next, Limit: 500}
	}
}

// onRun completes a command whose first argument is a run. do gets the arguments after it.
func (a *app) onRun(cmd *cobra.Command, do func(ctx context.Context, r run.Run, rest []string) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = takes(1, 1)
	}
	cmd.RunE = a.connected(func(ctx context.Context, args []string) error {
		r, err := a.findRun(ctx, args[0])
		if err != nil {
			return err
		}
		return do(ctx, r, args[1:])
	})
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) (ids []string, _ cobra.ShellCompDirective) {
		if c, err := a.connect(cmd.Context()); err == nil && len(args) == 0 {
			page, _ := c.Runs(cmd.Context(), client.Query{Prefix: typed})
			for _, r := range page.Runs {
				ids = append(ids, cobra.CompletionWithDesc(r.ID, harmless(string(r.Status)+": "+r.Title)))
			}
		}
		return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
	return cmd
}

func (a *app) runsCommand() *cobra.Command {
	var query client.Query
	var status string
	var limit int
	var watch bool
	cmd := a.command("runs", "List runs, newest first", func(ctx context.Context, _ []string) error {
		var ps input.Problems
		var statuses []string
		for _, s := range run.Statuses {
			statuses = append(statuses, string(s))
		}
		if status != "" && !ps.Choose("--status", &status, statuses...) {
			return ps
		}
		query.Status = run.Status(status)
		if watch {
			return a.watchRuns(ctx, query, limit)
		}
		runs, err := a.listRuns(ctx, query, limit)
		if err != nil {
			return err
		}
		if len(runs) == 0 && !a.json {
			a.err.line(`no runs; start one with: drydock run "your task"`)
			return nil
		}
		return printList(a, runs, nil, "RUN STATUS REASON AGENT STARTED TASK", func(r run.Run) []string {
			return []string{r.ID, string(r.Status), string(r.Reason), r.Agent, humanize.Time(r.CreatedAt), r.Title}
		})
	})
	cmd.Flags().StringVar(&status, "status", "", "only runs with this status")
	cmd.Flags().StringVar(&query.Agent, "agent", "", "only runs of this agent")
	cmd.Flags().StringArrayVar(&query.Labels, "label", nil, "only runs with this label, as name=value")
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "how many")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "keep showing what each run is doing, until Ctrl-C")
	a.jsonFlag(cmd).MarkFlagsMutuallyExclusive("watch", "json")
	return cmd
}

func (a *app) listRuns(ctx context.Context, query client.Query, limit int) ([]run.Run, error) {
	runs := []run.Run{}
	for len(runs) < limit {
		query.Limit = min(limit-len(runs), 500)
		page, err := a.client.Runs(ctx, query)
		if err != nil {
			return nil, err
		}
		runs, query.Cursor = append(runs, page.Runs...), page.Next
		if page.Next == "" {
			break
		}
	}
	return runs, nil
}

func (a *app) showCommand() *cobra.Command {
	var out string
	cmd := a.onRun(&cobra.Command{Use: "show RUN", Short: "Show a run. RUN is its id, the start of its id, or last"}, func(ctx context.Context, r run.Run, _ []string) error {
		if err := prepareOut(out); err != nil {
			return err
		}
		if err := a.copyArtifacts(ctx, r, out); err != nil {
			return err
		}
		if a.json {
			return a.out.json(r)
		}
		a.summary(r)
		a.details(r)
		return nil
	})
	cmd.Flags().StringVar(&out, "out", "", "copy the artifacts to this directory")
	return a.jsonFlag(cmd)
}

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	cmd := a.onRun(&cobra.Command{Use: "logs RUN", Short: "Print a run's output"}, func(ctx context.Context, r run.Run, _ []string) error {
		return a.follow(ctx, &progress{to: a.out, baseline: r.Status.Final()}, r.ID, follow)
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the run ends")
	return cmd
}

func (a *app) cancelCommand() *cobra.Command {
	return a.jsonFlag(a.onRun(&cobra.Command{Use: "cancel RUN", Short: "Stop a run, and keep its change so far"}, func(ctx context.Context, r run.Run, _ []string) error {
		if _, err := a.client.Cancel(ctx, r.ID); err != nil {
			return err
		}
		done := a.announceIfSlow("saving its work")
		r, err := a.client.Wait(ctx, r.ID)
		done()
		if err != nil {
			return err
		}
		if a.json {
			return a.out.json(r)
		}
		if r.Status != run.Canceled {
			a.err.line("it had already ended")
		}
		a.summary(r)
		return nil
	}))
}
