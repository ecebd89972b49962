package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/git"
)

// seed gives a new snapshot the package downloads of an earlier one, so that setup fetches only what
// is new.
//
// Setup is the repository's code, and could have poisoned those downloads. So they are taken only
// from code that this commit already trusts: one of its ancestors, the same branch, or the same
// directory or archive. A stranger's branch, or an agent's, never seeds main.
func (b *Builder) seed(ctx context.Context, s *snapshot.Snapshot) error {
	if len(s.Detected.Caches) == 0 {
		return nil
	}
	entries, err := b.Snapshots.List()
	if err != nil {
		return err
	}
	history := git.Repo{GitDir: filepath.Join(s.Workspace(), ".git")} // No box has touched it yet.
	for _, e := range entries {
		if e.Origin != s.Origin || (e.Line == "" || e.Line != s.Line) && history.Run(ctx, nil, nil, "cat-file", "-e", e.Commit) != nil {
			continue
		}
		earlier, err := b.Snapshots.Open(ctx, e.Key)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		linked, err := linkCaches(earlier, s)
		if err := errors.Join(err, earlier.Close()); err != nil {
			return fmt.Errorf("reuse the downloads of snapshot %.12s: %w", e.Key, err)
		}
		if linked {
			return nil
		}
	}
	return nil
}

// linkCaches shares files by hard link. Setup runs on an overlay, so it cannot write through one.
func linkCaches(from, to *snapshot.Snapshot) (linked bool, err error) {
	for _, cache := range slices.Compact(slices.Sorted(slices.Values(to.Detected.Caches))) {
		if !isRealDir(from.Home(), cache) {
			continue
		}
		target := filepath.Join(to.Home(), cache)
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return false, err
		}
		if err := tree.Link(filepath.Join(from.Home(), cache), target); err != nil {
			return false, err
		}
		linked = true
	}
	return linked, nil
}

// isRealDir refuses a path through a symbolic link, which setup could have aimed at the host's files.
func isRealDir(home, dir string) bool {
	for ; dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(home, dir)); err != nil || !info.IsDir() {
			return false
		}
	}
	return true
}
