package build

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/git"
)

// trusts reports whether a new snapshot may take what an earlier one's code has written.
//
// Setup and the tests are the repository's code, and could have poisoned any cache. So those are taken only
// from code that this commit already trusts: one of its ancestors, the same branch, or the same
// directory or archive. A stranger's branch, or an agent's, never feeds main.
func trusts(ctx context.Context, s *snapshot.Snapshot, earlier snapshot.Meta) bool {
	history := git.Repo{GitDir: filepath.Join(s.Workspace(), ".git")} // No box has touched it yet.
	return earlier.Origin == s.Origin && (earlier.Line != "" && earlier.Line == s.Line || history.Run(ctx, nil, nil, "cat-file", "-e", earlier.Commit) == nil)
}

// findForebear returns the latest snapshot that the new one trusts and that has its recipe, with the paths in which
// the two differ. It may find none.
func (b *Builder) findForebear(ctx context.Context, s *snapshot.Snapshot, files checkedOut) (checkedOut, error) {
	isAlike := func(earlier snapshot.Meta) bool {
		return earlier.Recipe == s.Recipe && maps.Equal(earlier.Defaults.Env, s.Defaults.Env)
	}
	if files.earlier != nil && isAlike(files.earlier.Meta) {
		return files, nil
	}
	entries, err := b.Snapshots.List()
	if err != nil {
		return checkedOut{}, err
	}
	for _, e := range entries {
		if !isAlike(e.Meta) || len(e.Tree) != len(s.Tree) || !trusts(ctx, s, e.Meta) {
			continue
		}
		earlier, err := b.Snapshots.Open(ctx, e.Key)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return checkedOut{}, err
		}
		b.Defer(earlier.Close)
		both := git.Repo{GitDir: s.Base().GitDir}.With("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + change.Quote(filepath.Join(earlier.Base().GitDir, "objects")))
		changed, err := both.Output(ctx, nil, "diff-tree", "-r", "-z", "--name-only", "--no-renames", earlier.Tree, s.Tree)
		return checkedOut{earlier, git.SplitZ(string(changed))}, err
	}
	return checkedOut{}, nil
}

// inherit notes a new snapshot's forebear, and gives it what that one has compiled, less what may have gone wrong since.
// Without one it gets the standard library alone.
func (b *Builder) inherit(ctx context.Context, s *snapshot.Snapshot, files checkedOut, setUpAgain bool) error {
	s.CachedSince = time.Now()
	forebear, err := b.findForebear(ctx, s, files)
	if err != nil {
		return err
	}
	earlier := forebear.earlier
	if earlier == nil {
		return b.linkStandard(ctx, s)
	}
	touches := touchesBetween(os.DirFS(earlier.Workspace()), os.DirFS(s.Workspace()), forebear.changed)
	difference := snapshot.Difference{Touches: touches, SetUpAgain: setUpAgain}
	s.Follow(earlier, difference)
	if setUpAgain && !earlier.HasYoungCaches() {
		return b.linkStandard(ctx, s)
	}
	s.CachedSince = earlier.CachedSince
	if _, err := linkAtHome(earlier, s, standardDirs(s)); err != nil {
		return err
	}
	return removeOutdated(s, difference)
}

func removeOutdated(s *snapshot.Snapshot, difference snapshot.Difference) error {
	outdated, err := s.Outdated(difference)
	if err != nil {
		return err
	}
	home, err := os.OpenRoot(s.Home())
	if err != nil {
		return err
	}
	defer home.Close()
	for _, file := range outdated {
		if err := home.Remove(file); tree.IgnoreMissing(err) != nil {
			return err
		}
	}
	return nil
}
