package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/change/worktree"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

func (a *app) applyCommand() *cobra.Command {
	var dir string
	var threeWay bool
	var attempt attemptFlag
	cmd := a.onRun(&cobra.Command{Use: "apply RUN", Short: "Put a run's change in your working directory"}, func(ctx context.Context, r run.Run, _ []string) error {
		r, patchFile, err := attempt.of(r)
		if err != nil {
			return err
		}
		patch, err := a.client.Artifact(ctx, r.ID, patchFile)
		if err != nil {
			return err
		}
		defer patch.Close()
		if r.ChangedFileCount == 0 {
			a.out.line("%s changed nothing", r.ID)
			return nil
		}
		if dir == "" {
			if dir, err = a.applyTarget(ctx, r); err != nil {
				return err
			}
		}
		if err := worktree.Apply(ctx, dir, patch, threeWay); err != nil {
			return applyProblem(err, dir, r.BaseCommit, threeWay)
		}
		if r.Status != run.Passed {
			a.err.line("%s this run is %s", a.err.paint(yellow, "mind:"), r.Status)
		}
		a.out.line("applied %s to %s", plural(r.ChangedFileCount, "file"), dir)
		return nil
	})
	cmd.Flags().StringVar(&dir, "dir", "", "where to apply it (default: the checkout you are in, or the run's own directory if that is in it)")
	cmd.Flags().BoolVar(&threeWay, "3way", false, "merge where the files have changed since, and stage the result")
	return attempt.add(cmd)
}

// applyProblem says what state a failed apply has left dir in, and what to do next.
func applyProblem(err error, dir, baseCommit string, threeWay bool) error {
	if _, merged := errors.AsType[*worktree.ConflictError](err); merged {
		return problem.Conflict("the change was applied to %s, with %v; resolve them, then git add the files", dir, err)
	}
	advice := "try --3way, or --dir"
	if threeWay {
		advice = "stage or commit your edits first, or try --dir"
	}
	return problem.Conflict("the change does not apply in %s, which may have moved on from commit %.12s; %s:\n%v", dir, baseCommit, advice, err)
}

// applyTarget finds the directory that the patch's paths are relative to.
func (a *app) applyTarget(ctx context.Context, r run.Run) (string, error) {
	o, err := a.client.Order(ctx, r.ID)
	if err != nil {
		return "", err
	}
	cwd, err := os.Getwd()
	if err != nil {
		return "", err
	}
	here, own := worktree.Around(ctx, cwd), o.WorkspaceSource.Path
	inside := own != "" && (within(own, cwd) || within(cwd, own) && isDir(own))
	switch {
	case here == nil && inside:
		return own, nil
	case here == nil:
		return cwd, nil
	case inside && here.IsSource(ctx, own):
		return own, nil
	case here.IsSource(ctx, r.Source) || here.Has(ctx, r.BaseCommit):
		return here.Top, nil
	}
	return "", input.Refuse("--dir", "required, since %s is a run of %s, and you are in another repository, %s; say where its change should go", r.ID, r.Source, here.Top)
}

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
