package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/change/worktree"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

// applyFlags say where a change goes, and how.
type applyFlags struct {
	dir, branch string
	threeWay    bool
	attempt     attemptFlag
}

func (a *app) applyCommand() *cobra.Command {
	var flags applyFlags
	cmd := a.onRun(&cobra.Command{Use: "apply RUN", Short: "Put what you lack of a run's change in your working directory, or all of it on a branch"}, func(ctx context.Context, r run.Run, _ []string) error {
		return a.apply(ctx, r, flags)
	})
	cmd.Flags().StringVar(&flags.dir, "dir", "", "where to apply it (default: the checkout you are in, or the run's own directory if that is in it)")
	cmd.Flags().BoolVar(&flags.threeWay, "3way", false, "merge where the files have changed since, and stage the result")
	cmd.Flags().StringVar(&flags.branch, "branch", "", "commit it on this new branch, and leave your files alone")
	return flags.attempt.add(cmd)
}

func (a *app) apply(ctx context.Context, r run.Run, flags applyFlags) error {
	r, patchFile, err := flags.attempt.of(r)
	switch {
	case err != nil:
		return err
	case flags.threeWay && flags.branch != "":
		return input.Refuse("--3way", "a branch starts from the run's own base, so there is nothing to merge; leave this out")
	case len(r.Conflicts) > 0 && patchFile == run.PatchFile:
		return problem.Conflict(`%s still conflicts with its base in %s; have the agent resolve that: drydock continue %[1]s "Resolve the conflicts."`, r.ID, r.Conflicts[0].Path)
	}
	own, err := a.changeOf(ctx, r, patchFile)
	if err != nil {
		return err
	}
	chain, err := a.ancestors(ctx, r)
	if err != nil {
		return err
	}
	earlier, err := a.changesOf(ctx, chain)
	if err != nil {
		return err
	}
	if r.ChangedFileCount == 0 && (len(earlier) == 0 || flags.branch != "") {
		a.out.line("%s changed nothing", r.ID)
		return nil
	}
	if flags.dir == "" {
		if flags.dir, err = a.applyTarget(ctx, r); err != nil {
			return err
		}
	}
	if !isDir(flags.dir) {
		return input.Refuse("--dir", "%s is not a directory", flags.dir)
	}
	target, err := worktree.Open(ctx, flags.dir, own, earlier)
	if err != nil {
		return err
	}
	defer target.Close()
	if flags.branch != "" {
		return a.applyToBranch(ctx, target, r, chain, own.Digest, flags.branch)
	}
	return a.applyToFiles(ctx, target, r, flags)
}

func (a *app) applyToFiles(ctx context.Context, target *worktree.Target, r run.Run, flags applyFlags) error {
	paths, err := target.Apply(ctx, flags.threeWay)
	if err != nil {
		return applyProblem(ctx, err, target, r, flags)
	}
	a.mindStatus(r)
	if len(paths) == 0 {
		a.out.line("%s has the change already", flags.dir)
	} else {
		a.out.line("applied %s to %s", plural(len(paths), "file"), flags.dir)
	}
	drift, err := target.Drift(ctx)
	if err != nil { // The change is in, so this is no failure of the command.
		a.mind("your files could not be compared with those that were checked: %v", err)
		return nil
	}
	a.mindDrift(r, drift)
	return nil
}

func (a *app) mind(format string, args ...any) {
	a.err.line("%s %s", a.err.paint(yellow, "mind:"), fmt.Sprintf(format, args...))
}

func (a *app) mindStatus(r run.Run) {
	if r.Status != run.Passed {
		a.mind("this run is %s", r.Status)
	}
}

// mindDrift says that the verdict is not about the files that the user now has.
func (a *app) mindDrift(r run.Run, d worktree.Drift) {
	differ := fmt.Sprintf("what you have differs from what was checked, in %s", oneLine(clip.Some(d.Files)))
	onto := "HEAD"
	switch {
	case d.LacksBase:
		a.mind("the base has moved: this checkout does not have commit %.12s, on which the change was checked", d.Start)
	case len(d.Files) == 0:
		return
	case d.Head != "":
		a.mind("the base has moved, from commit %.12s to %.12s: %s", d.Start, d.Head, differ)
	default:
		a.mind("files have changed since the run started: %s", differ)
		onto = asItStands
	}
	a.err.line("      to check it here: drydock verify %s --onto %s", r.ID, onto)
}

// warnIfHeadMoved says that a verdict is about another commit than the one that the user is on.
func (a *app) warnIfHeadMoved(ctx context.Context, r run.Run) {
	dir, err := a.applyTarget(ctx, r)
	if err != nil {
		return
	}
	own, err := a.changeOf(ctx, r, run.PatchFile)
	if err != nil {
		return
	}
	target, err := worktree.Open(ctx, dir, own, nil)
	if err != nil {
		return
	}
	defer target.Close()
	if head, start := target.MovedHead(ctx); head != "" {
		a.mind("that is on commit %.12s, and the base has moved to %.12s; to check it there: drydock verify %s --onto HEAD", start, head, r.ID)
	}
}

// applyProblem says what state a failed apply has left the directory in, and what to do next.
func applyProblem(ctx context.Context, err error, target *worktree.Target, r run.Run, flags applyFlags) error {
	if _, merged := errors.AsType[*worktree.ConflictError](err); merged {
		return problem.Conflict("the change was applied to %s, with %v; resolve them, then git add the files", flags.dir, err)
	}
	why, onto := "whose files have changed since the run started", asItStands
	if head, start := target.MovedHead(ctx); head != "" {
		why, onto = fmt.Sprintf("where the base has moved from commit %.12s to %.12s", start, head), "HEAD"
	}
	advice := "try --3way, --branch or --dir"
	if flags.threeWay {
		advice = "stage or commit your edits first, or try --branch or --dir"
	}
	return problem.Conflict("the change does not apply in %s, %s:\n%v\n%s; or have the agent merge it: drydock continue %s --onto %s", flags.dir, why, err, advice, r.ID, onto)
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
