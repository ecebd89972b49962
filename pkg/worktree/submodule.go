package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/pkg/change"
)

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
		if back != nil {
			commands = append(commands, back)
		}
	}
	return undo, nil
}

// moveSubmodule returns the git command that takes it back, if it did anything.
func (a *applier) moveSubmodule(ctx context.Context, pointer change.File) (back []string, err error) {
	entry, err := run(ctx, a.dir, nil, "--literal-pathspecs", "ls-files", "--stage", "--", pointer.Path)
	if err != nil || !strings.HasPrefix(entry, pointer.Old.Mode+" ") {
		return nil, errors.Join(errors.New("there is no such submodule here"), err)
	}
	if !a.isCheckedOut(pointer) {
		return nil, nil
	}
	if !pointer.New.Exists() {
		// Its repository stays in .git, and git refuses if that would lose an edit.
		_, err := run(ctx, a.dir, nil, "--literal-pathspecs", "submodule", "--quiet", "deinit", "--", pointer.Path)
		return []string{"--literal-pathspecs", "submodule", "--quiet", "update", "--init", "--", pointer.Path}, err
	}
	inside := func(args ...string) (string, error) {
		output, err := run(ctx, filepath.Join(a.dir, pointer.Path), nil, args...)
		return strings.TrimSpace(output), err
	}
	has := func(commit string) bool {
		_, err := inside("cat-file", "-e", commit+"^{commit}")
		return err == nil
	}
	head, err := inside("rev-parse", "HEAD")
	if err != nil {
		return nil, err
	}
	// A submodule that was uploaded with uncommitted edits started from a commit that is not here.
	if head != pointer.Old.ID && head != pointer.New.ID && !a.threeWay && has(pointer.Old.ID) {
		return nil, fmt.Errorf("it is at commit %.12s, and the change moves it from %.12s", head, pointer.Old.ID)
	}
	if !has(pointer.New.ID) {
		if _, err := inside("fetch", "--quiet", "origin", pointer.New.ID); err != nil {
			return nil, err
		}
	}
	if branch, err := inside("symbolic-ref", "--quiet", "--short", "HEAD"); err == nil {
		head = branch
	}
	_, err = inside("checkout", "--quiet", "--recurse-submodules", "--detach", pointer.New.ID)
	return []string{"-C", pointer.Path, "checkout", "--quiet", "--recurse-submodules", head, "--"}, err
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
