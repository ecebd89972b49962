package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/change/worktree"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

func (a *app) diffCommand() *cobra.Command {
	var attempt attemptFlag
	return attempt.add(a.onRun(&cobra.Command{Use: "diff RUN", Short: "Print a run's change, as a patch for git apply"}, func(ctx context.Context, r run.Run, _ []string) error {
		r, patchFile, err := attempt.of(r)
		if err != nil {
			return err
		}
		patch, err := a.client.Artifact(ctx, r.ID, patchFile)
		if err != nil {
			return err
		}
		defer patch.Close()
		return a.printPatch(patch, r.Proof)
	}))
}

// printPatch prints a patch for a person on a terminal, and byte for byte elsewhere.
func (a *app) printPatch(patch io.Reader, proof *run.Proof) error {
	if a.out.terminal {
		return a.showPatch(patch, proof, -1, "")
	}
	_, err := io.Copy(a.out, patch)
	return err
}

// showDiff prints the start of a run's patch.
func (a *app) showDiff(ctx context.Context, r run.Run, maxLines int) error {
	patch, err := a.client.Artifact(ctx, r.ID, run.PatchFile)
	if err != nil {
		return err
	}
	defer patch.Close()
	return a.showPatch(patch, r.Proof, maxLines, "… see the rest with: drydock diff "+r.ID)
}

// showPatch prints a patch for a person: coloured, harmless, without the content of binary files, and with its untested lines marked.
func (a *app) showPatch(patch io.Reader, proof *run.Proof, maxLines int, more string) error {
	lines, marker := bufio.NewReaderSize(patch, maxLine), newUntestedMarker(proof)
	shown, inHeader, inBinary, midLine := 0, false, false, false
	for {
		raw, goesOn, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, look, mark := string(raw), plain, ""
		switch {
		case midLine:
		case inHeader || strings.HasPrefix(line, "@@"):
			marker.seeHeader(line)
		case marker.seeLine(line):
			mark = "  ← untested"
		}
		midLine = goesOn
		switch {
		case strings.HasPrefix(line, "diff --git "):
			look, inHeader, inBinary = bold, true, false
		case inBinary, inHeader && strings.HasPrefix(line, "index "):
			continue
		case inHeader && line == "GIT binary patch":
			line, look, inBinary = "(binary file)", dim, true
		case strings.HasPrefix(line, "@@"):
			look, inHeader = cyan, false
		case inHeader:
			look = bold
		case strings.HasPrefix(line, "+"):
			look = green
		case strings.HasPrefix(line, "-"):
			look = red
		}
		if shown == maxLines {
			a.out.line("%s", a.out.paint(dim, more))
			return nil
		}
		a.out.line("%s%s", a.out.paint(look, line), a.out.paint(yellow, mark))
		shown++
	}
}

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
