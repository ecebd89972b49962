// Package worktree puts a change in a user's own directory.
//
// It runs the user's git, with their settings, since this is their checkout. git apply does most of it.
// The rest is what that cannot do: a patch holds an LFS file's content and not its pointer, a moved
// submodule must be checked out before the edits inside it apply, and a new file that is ignored would
// be missed by the next git add.
//
// A run's patch holds all that it and the runs before it did, so a file may have some of it already. Each
// file is then merged from the version that it was last given (steps.go), in a scratch repository, and
// git apply gets a patch of only what is missing (rest.go).
package worktree

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/git"
)

// Enclosing returns the top of the checkout that dir is in, and the way from there to dir.
func Enclosing(ctx context.Context, dir string) (top, prefix string) {
	output, err := run(ctx, dir, nil, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return "", ""
	}
	top, prefix, _ = strings.Cut(strings.TrimSuffix(output, "\n"), "\n")
	return top, prefix
}

// IsIgnored reports whether a directory, as Enclosing describes it, is no part of the checkout around it.
func IsIgnored(ctx context.Context, top, prefix string) bool {
	_, err := run(ctx, top, nil, "check-ignore", "--quiet", "./"+prefix)
	return err == nil
}

// run runs git in dir, with paths on its standard input. Its error is what git said.
func run(ctx context.Context, dir string, paths []string, args ...string) (string, error) {
	return userGit{dir: dir}.run(ctx, terminated(paths), args...)
}

// line is run for a command that answers with one line.
func line(ctx context.Context, dir string, args ...string) (string, error) {
	return userGit{dir: dir}.line(ctx, args...)
}

func terminated(records []string) io.Reader {
	if len(records) == 0 {
		return nil
	}
	return strings.NewReader(strings.Join(records, "\x00") + "\x00")
}

// userGit is the user's git in a directory, with more in its environment.
type userGit struct {
	dir string
	env []string
}

func (g userGit) run(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", g.dir}, args...)...)
	cmd.Stdin, cmd.Stderr, cmd.Env = stdin, &stderr, append(os.Environ(), g.env...)
	output, err := cmd.Output()
	if said := strings.TrimSpace(stderr.String()); err != nil && said != "" {
		err = errors.New(said)
	}
	return string(output), err
}

func (g userGit) line(ctx context.Context, args ...string) (string, error) {
	output, err := g.run(ctx, nil, args...)
	return strings.TrimSuffix(output, "\n"), err
}

// ConflictError says that a change was merged, and these files are left for the user to resolve.
type ConflictError struct{ Paths []string }

func (e *ConflictError) Error() string { return "conflicts in " + strings.Join(e.Paths, ", ") }

// applier puts one patch in a directory.
type applier struct {
	dir         string
	top, prefix string // Empty outside a checkout.
	threeWay    bool
	edits       string   // A file with the patch, but for its submodules' pointers.
	paths       []string // Those of the edits.
}

// Apply brings what the directory lacks of the change, and returns the paths that it wrote or removed. With threeWay,
// it merges where files have changed since, and stages the result. But for a *ConflictError, a change that does not
// apply changes nothing.
func (t *Target) Apply(ctx context.Context, threeWay bool) (paths []string, err error) {
	t.toMove = t.missingPointers(ctx)
	steps, err := t.steps(ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(steps, step.isUnderWay) {
		paths, err = t.applyRest(ctx, steps, threeWay)
	} else {
		paths, err = t.applyFile(ctx, t.change.edits.Name(), threeWay)
	}
	if _, merged := errors.AsType[*ConflictError](err); err == nil || merged {
		t.noteApplied(ctx)
	}
	return paths, err
}

// applyFile applies the edits in a file, and moves the change's submodules.
func (t *Target) applyFile(ctx context.Context, edits string, threeWay bool) (paths []string, err error) {
	a := &applier{dir: t.dir, top: t.top, prefix: t.prefix, threeWay: threeWay, edits: edits}
	if a.paths, err = change.Paths(ctx, a.edits); err != nil {
		return nil, err
	}
	return slices.Concat(change.PathsOf(t.toMove), a.paths), a.applyWith(ctx, t.toMove)
}

func (a *applier) applyWith(ctx context.Context, pointers []change.File) error {
	ctx = context.WithoutCancel(ctx) // Stopping half way would leave half a change.
	undo, err := a.moveSubmodules(ctx, pointers)
	if err == nil {
		err = a.edit(ctx)
	}
	if _, merged := errors.AsType[*ConflictError](err); err != nil && !merged {
		return errors.Join(err, undo())
	}
	if err := a.stagePointers(ctx, pointers); err != nil {
		return err
	}
	return err
}

// withoutLFS has git take an LFS file for the content that it has on disk.
var withoutLFS = []string{"-c", "filter.lfs.process=", "-c", "filter.lfs.clean=", "-c", "filter.lfs.smudge=", "-c", "filter.lfs.required=false"}

func (a *applier) edit(ctx context.Context) error {
	if len(a.paths) == 0 {
		return nil
	}
	if a.threeWay {
		return a.merge(ctx)
	}
	created := slices.DeleteFunc(slices.Clone(a.paths), a.exists)
	if err := a.apply(ctx, withoutLFS); err != nil {
		return err
	}
	return a.announceIgnored(ctx, slices.DeleteFunc(created, func(name string) bool { return !a.exists(name) }))
}

func (a *applier) exists(name string) bool { return tree.Exists(filepath.Join(a.dir, name)) }

// apply runs git apply. Below the top of a repository, that would skip the patch's files without a word.
func (a *applier) apply(ctx context.Context, settings []string, options ...string) error {
	dir, args := a.dir, slices.Concat(settings, []string{"apply", "--whitespace=nowarn"}, options)
	if a.prefix != "" {
		dir, args = a.top, append(args, "--directory="+a.prefix)
	}
	_, err := run(ctx, dir, nil, append(args, a.edits)...)
	return err
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// merge applies the edits through the index. That has only the pointers of LFS files, which cannot be
// merged in any case, so those are applied as they are.
func (a *applier) merge(ctx context.Context) error {
	answers, err := run(ctx, a.dir, a.paths, "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	var large, only, others []string
	for name, filter := range git.ParseAttributes([]byte(answers)) {
		glob := globEscaper.Replace(a.prefix + name)
		if filter == change.LFS {
			large, only, others = append(large, name), append(only, "--include="+glob), append(others, "--exclude="+glob)
		}
	}
	// This passes if the merge would only leave conflicts.
	if err := a.apply(ctx, nil, append(others, "--3way", "--check")...); err != nil {
		return err
	}
	if len(large) > 0 {
		if err := a.apply(ctx, withoutLFS, only...); err != nil {
			return err
		}
		if _, err := run(ctx, a.dir, large, "update-index", "--add", "--remove", "-z", "--stdin"); err != nil {
			return err
		}
	}
	err = a.apply(ctx, nil, append(others, "--3way")...)
	if err == nil {
		return nil
	}
	unmerged, _ := run(ctx, a.dir, nil, "diff-files", "--name-only", "--relative", "--diff-filter=U", "-z") // Without it, git's own words will do.
	if unmerged == "" {
		return err
	}
	return &ConflictError{slices.Compact(git.SplitZ(unmerged))}
}

// announceIgnored marks those of the new files that are ignored as about to be added.
func (a *applier) announceIgnored(ctx context.Context, created []string) error {
	if a.top == "" || len(created) == 0 {
		return nil
	}
	for i, name := range created {
		created[i] = "./" + name // A leading colon is then no pathspec magic.
	}
	if a.prefix != "" && IsIgnored(ctx, a.top, a.prefix) {
		return nil
	}
	ignored, _ := run(ctx, a.dir, created, "check-ignore", "-z", "--stdin") // It fails if none is.
	names := git.SplitZ(ignored)
	if len(names) == 0 {
		return nil
	}
	_, err := run(ctx, a.dir, names, "--literal-pathspecs", "add", "--force", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
	return err
}
