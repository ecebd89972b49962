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
)

// seed gives a new snapshot the package downloads of an earlier one that it trusts, so that setup fetches only what is new.
func (b *Builder) seed(ctx context.Context, s *snapshot.Snapshot) error {
	if len(s.Detected.Caches) == 0 {
		return nil
	}
	entries, err := b.Snapshots.List()
	if err != nil {
		return err
	}
	for _, e := range entries {
		if !trusts(ctx, s, e.Meta) {
			continue
		}
		earlier, err := b.Snapshots.Open(ctx, e.Key)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		linked, err := linkAtHome(earlier, s, s.Detected.Caches)
		if err := errors.Join(err, earlier.Close()); err != nil {
			return fmt.Errorf("reuse the downloads of snapshot %.12s: %w", e.Key, err)
		}
		if linked {
			return nil
		}
	}
	return nil
}

// linkAtHome shares by hard link those of some directories that a snapshot lacks. Setup runs on an overlay, so it cannot write through one.
func linkAtHome(from, to *snapshot.Snapshot, dirs []string) (linked bool, err error) {
	for _, cache := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		target := filepath.Join(to.Home(), cache)
		if !isRealDir(from.Home(), cache) || tree.Exists(target) {
			continue
		}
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
