package source

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/tree"
)

// The cache is a flat list of directories, each named for its kind. Whoever uses one holds a flock
// on the directory itself, which the kernel drops when the holder dies. Its mtime is its last use.
const (
	repoEntry    = "repo-"
	archiveEntry = "archive-"
	uploadEntry  = "upload-"
	scratchEntry = "scratch-"
)

type entry struct {
	dir  string
	lock io.Closer
}

// acquire creates an entry if need be, and waits until no one else holds it. If a stopped process does, it
// takes a spare one.
func acquire(ctx context.Context, cacheDir, name string) (*entry, error) {
	dir, err := filepath.Abs(filepath.Join(cacheDir, name))
	if err != nil {
		return nil, err
	}
	turn, err := dirlock.TakeTurn(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("lock the source cache: %w", err)
	}
	return &entry{dir: turn.Name(), lock: turn}, nil
}

// scratch returns an empty entry, for the caller to discard. Trim removes those of the dead.
func scratch(ctx context.Context, cacheDir string) (*entry, error) {
	return acquire(ctx, cacheDir, scratchEntry+rand.Text())
}

func tryLock(dir string) (*entry, error) {
	held, err := dirlock.Try(dir, dirlock.Exclusive)
	if err != nil {
		return nil, err
	}
	return &entry{dir: dir, lock: held}, nil
}

func touch(dir string) { _ = os.Chtimes(dir, time.Time{}, time.Now()) }

func (e *entry) path(parts ...string) string { return filepath.Join(e.dir, filepath.Join(parts...)) }

func (e *entry) release() { _ = e.lock.Close() }

// discard removes the entry and releases it.
func (e *entry) discard() error {
	defer e.release()
	return e.remove(e.dir)
}

// remove renames first, so that a crash cannot leave half of a repository that looks whole.
func (e *entry) remove(dir string) error {
	trash := filepath.Join(filepath.Dir(e.dir), scratchEntry+rand.Text())
	if err := os.Rename(dir, trash); err != nil {
		return err
	}
	return tree.Remove(trash)
}

// Trim evicts the least recently used entries that are not in use, until the cache holds at most
// maxBytes. It always removes what dead processes left.
func Trim(cacheDir string, maxBytes int64) (freed int64, err error) {
	names, err := os.ReadDir(cacheDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("trim the source cache: %w", err)
	}
	type candidate struct {
		dir  string
		size int64
		used time.Time // zero for scratch
	}
	var all []candidate
	var total int64
	for _, name := range names {
		kind, _, _ := strings.Cut(name.Name(), "-")
		info, err := name.Info()
		if err != nil || !info.IsDir() || !slices.Contains([]string{repoEntry, archiveEntry, uploadEntry, scratchEntry}, kind+"-") {
			continue
		}
		c := candidate{dir: filepath.Join(cacheDir, name.Name())}
		if c.size, err = tree.Size(c.dir); err != nil {
			continue // discarded meanwhile
		}
		if kind+"-" != scratchEntry {
			c.used = info.ModTime()
		}
		all, total = append(all, c), total+c.size
	}
	slices.SortFunc(all, func(a, b candidate) int { return a.used.Compare(b.used) })
	for _, c := range all {
		if !c.used.IsZero() && total-freed <= maxBytes {
			break
		}
		e, err := tryLock(c.dir)
		if errors.Is(err, dirlock.ErrHeld) || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = e.discard()
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return freed, fmt.Errorf("trim the source cache: %w", err)
		}
		freed += c.size
	}
	return freed, nil
}
