package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/change"
)

// missingPointers returns the change's moves that are still to be made, each from where an earlier change has left it.
func (t *Target) missingPointers(ctx context.Context) (missing []change.File) {
	a := &applier{dir: t.dir}
	for _, pointer := range t.change.pointers {
		now := a.pointerNow(ctx, pointer)
		if now == pointer.New {
			continue
		}
		for _, l := range t.earlier {
			if slices.Contains(l.pointers, change.File{Path: pointer.Path, Old: pointer.Old, New: now}) && now.Exists() {
				pointer.Old = now
			}
		}
		missing = append(missing, pointer)
	}
	return missing
}

// pointerNow returns where a submodule stands. If git cannot say, that is where the change expects it, and moving it says why.
func (a *applier) pointerNow(ctx context.Context, pointer change.File) change.Entry {
	entry, err := run(ctx, a.dir, nil, "--literal-pathspecs", "ls-files", "--stage", "--", pointer.Path)
	if err != nil {
		return pointer.Old
	}
	if !strings.HasPrefix(entry, pointer.Old.Mode+" ") {
		return change.Entry{}
	}
	now := change.Entry{Mode: pointer.Old.Mode, ID: strings.Fields(entry)[1]}
	if !a.isCheckedOut(pointer) {
		return now
	}
	if now.ID, err = a.inside(ctx, pointer, "rev-parse", "HEAD"); err != nil {
		return pointer.Old
	}
	return now
}

// moveSubmodules checks out the submodules' new commits, and empties those that are removed. It returns
// what takes that back, also with an error.
func (a *applier) moveSubmodules(ctx context.Context, pointers []change.File) (undo func() error, err error) {
	var commands [][]string
	undo = func() (err error) {
		for _, command := range commands {
			_, failure := run(ctx, a.dir, nil, command...)
			err = errors.Join(err, failure)
		}
		return err
	}
	for _, pointer := range pointers {
		back, err := a.moveSubmodule(ctx, pointer)
		if err != nil {
			return undo, fmt.Errorf("submodule %s: %w", pointer.Path, err)
		}
		commands = append(commands, back...)
	}
	return undo, nil
}

// moveSubmodule returns the git commands that take it back.
func (a *applier) moveSubmodule(ctx context.Context, pointer change.File) (back [][]string, err error) {
	entry, err := run(ctx, a.dir, nil, "--literal-pathspecs", "ls-files", "--stage", "--", pointer.Path)
	if err != nil || !strings.HasPrefix(entry, pointer.Old.Mode+" ") {
		return nil, errors.Join(errors.New("there is no such submodule here"), err)
	}
	if !a.isCheckedOut(pointer) {
		return nil, nil
	}
	head, err := a.inside(ctx, pointer, "rev-parse", "HEAD")
	if err != nil {
		return nil, err
	}
	branch, _ := a.inside(ctx, pointer, "symbolic-ref", "--quiet", "--short", "HEAD") // It fails if HEAD is detached.
	checkOutAgain := []string{"-C", pointer.Path, "checkout", "--quiet", "--recurse-submodules", cmp.Or(branch, head), "--"}
	if pointer.New.Exists() {
		return [][]string{checkOutAgain}, a.checkOutSubmodule(ctx, pointer, head)
	}
	fillAgain := []string{"--literal-pathspecs", "submodule", "--quiet", "update", "--init", "--recursive", "--", pointer.Path}
	return [][]string{fillAgain, checkOutAgain}, a.emptySubmodule(ctx, pointer)
}

// inside runs git in a submodule.
func (a *applier) inside(ctx context.Context, pointer change.File, args ...string) (string, error) {
	output, err := run(ctx, filepath.Join(a.dir, pointer.Path), nil, args...)
	return strings.TrimSpace(output), err
}

// checkOutSubmodule takes a submodule from head to its new commit.
func (a *applier) checkOutSubmodule(ctx context.Context, pointer change.File, head string) error {
	has := func(commit string) bool {
		_, err := a.inside(ctx, pointer, "cat-file", "-e", commit+"^{commit}")
		return err == nil
	}
	// A submodule that was uploaded with uncommitted edits started from a commit that is not here.
	if head != pointer.Old.ID && head != pointer.New.ID && !a.threeWay && has(pointer.Old.ID) {
		return fmt.Errorf("it is at commit %.12s, and the change moves it from %.12s", head, pointer.Old.ID)
	}
	if !has(pointer.New.ID) {
		if _, err := a.inside(ctx, pointer, "fetch", "--quiet", "origin", pointer.New.ID); err != nil {
			return err
		}
	}
	_, err := a.inside(ctx, pointer, "checkout", "--quiet", "--recurse-submodules", "--detach", pointer.New.ID)
	return err
}

// emptySubmodule leaves its repository in .git. Git refuses if that would lose an edit, but would delete
// ignored files, of which there is no other copy.
func (a *applier) emptySubmodule(ctx context.Context, pointer change.File) error {
	listIgnored := []string{"ls-files", "--others", "--ignored", "--exclude-standard", "--directory"}
	listNested := append([]string{"submodule", "--quiet", "foreach", "--recursive", "git"}, listIgnored...)
	for _, command := range [][]string{listIgnored, listNested} {
		ignored, err := a.inside(ctx, pointer, command...)
		if err != nil {
			return err
		}
		if first, _, _ := strings.Cut(ignored, "\n"); first != "" {
			return fmt.Errorf("the change removes it, and it holds ignored files, such as %s; move or delete them first", first)
		}
	}
	_, err := run(ctx, a.dir, nil, "--literal-pathspecs", "submodule", "--quiet", "deinit", "--", pointer.Path)
	return err
}

func (a *applier) isCheckedOut(pointer change.File) bool { return a.exists(pointer.Path + "/.git") }

// stagePointers records in the index what the work tree cannot show, and with threeWay every move.
func (a *applier) stagePointers(ctx context.Context, pointers []change.File) error {
	for _, pointer := range pointers {
		var err error
		switch {
		case !pointer.New.Exists():
			_ = os.Remove(filepath.Join(a.dir, pointer.Path)) // It stays if the change has put files there.
			_, err = run(ctx, a.dir, nil, "update-index", "--force-remove", "--", pointer.Path)
		case a.threeWay || !a.isCheckedOut(pointer):
			_, err = run(ctx, a.top, nil, "update-index", "--cacheinfo", pointer.New.Mode, pointer.New.ID, a.prefix+pointer.Path)
		}
		if err != nil {
			return fmt.Errorf("submodule %s: %w", pointer.Path, err)
		}
	}
	return nil
}
