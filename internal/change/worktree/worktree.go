// Package worktree puts a change in a user's own directory.
//
// It runs the user's git, with their settings, since this is their checkout. git apply does most of it.
// The rest is what that cannot do: a patch holds an LFS file's content and not its pointer, a moved
// submodule must be checked out before the edits inside it apply, and a new file that is ignored would
// be missed by the next git add.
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

// run runs git in dir, with paths on its standard input. Its error is what git said.
func run(ctx context.Context, dir string, paths []string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...)
	cmd.Stderr = &stderr
	if len(paths) > 0 {
		cmd.Stdin = strings.NewReader(strings.Join(paths, "\x00") + "\x00")
	}
	output, err := cmd.Output()
	if said := strings.TrimSpace(stderr.String()); err != nil && said != "" {
		err = errors.New(said)
	}
	return string(output), err
}

// ConflictError says that a change was merged, and these files are left for the user to resolve.
type ConflictError struct{ Paths []string }

func (e *ConflictError) Error() string { return "conflicts in " + strings.Join(e.Paths, ", ") }

// applier is one run of Apply.
type applier struct {
	dir         string
	top, prefix string // Empty outside a checkout.
	threeWay    bool
	edits       string   // A file with the patch, but for its submodules' pointers.
	paths       []string // Those of the edits.
}

// Apply applies a patch whose paths are relative to dir. With threeWay, it merges where files have changed
// since, and stages the result. But for a *ConflictError, a patch that does not apply changes nothing.
func Apply(ctx context.Context, dir string, patch io.Reader, threeWay bool) error {
	edits, err := os.CreateTemp("", "drydock-patch-")
	if err != nil {
		return err
	}
	defer os.Remove(edits.Name())
	defer edits.Close()
	pointers, err := change.SplitPointers(patch, edits)
	if err != nil {
		return err
	}
	a := &applier{dir: dir, threeWay: threeWay}
	if a.edits, err = filepath.Abs(edits.Name()); err != nil {
		return err
	}
	if a.paths, err = change.Paths(ctx, a.edits); err != nil {
		return err
	}
	a.top, a.prefix = Enclosing(ctx, dir)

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
	if a.prefix != "" {
		if _, err := run(ctx, a.top, nil, "check-ignore", "--quiet", "./"+a.prefix); err == nil {
			return nil // The whole directory is no part of the checkout.
		}
	}
	ignored, _ := run(ctx, a.dir, created, "check-ignore", "-z", "--stdin") // It fails if none is.
	names := git.SplitZ(ignored)
	if len(names) == 0 {
		return nil
	}
	_, err := run(ctx, a.dir, names, "--literal-pathspecs", "add", "--force", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
	return err
}
