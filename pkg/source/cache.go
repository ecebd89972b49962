package source

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/drydock/drydock/internal/tree"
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
	lock *os.File
}

var errBusy = errors.New("in use")

// acquire creates an entry if need be, and waits until no one else holds it.
func acquire(ctx context.Context, cacheDir, name string) (*entry, error) {
	dir, err := filepath.Abs(filepath.Join(cacheDir, name))
	for pause := time.Millisecond; err == nil; pause = min(2*pause, 25*time.Millisecond) {
		if err = os.MkdirAll(dir, 0o700); err != nil {
			break
		}
		var e *entry
		if e, err = tryLock(dir); err == nil {
			touch(dir)
			return e, nil
		}
		if errors.Is(err, errBusy) {
			select {
			case <-ctx.Done():
				err = context.Cause(ctx)
			case <-time.After(pause):
				err = nil
			}
		}
	}
	return nil, fmt.Errorf("lock the source cache: %w", err)
}

// scratch returns an empty entry, for the caller to discard. Trim removes those of the dead.
func scratch(ctx context.Context, cacheDir string) (*entry, error) {
	return acquire(ctx, cacheDir, scratchEntry+rand.Text())
}

func tryLock(dir string) (*entry, error) {
	f, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errBusy
	}
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		// The last holder may have discarded the directory that was opened.
		held, err1 := f.Stat()
		named, err2 := os.Stat(dir)
		if err1 == nil && err2 == nil && os.SameFile(held, named) {
			return &entry{dir: dir, lock: f}, nil
		}
	}
	f.Close()
	if err == nil || errors.Is(err, syscall.EWOULDBLOCK) {
		err = errBusy
	}
	return nil, err
}

func touch(dir string) { _ = os.Chtimes(dir, time.Time{}, time.Now()) }

func (e *entry) path(parts ...string) string { return filepath.Join(e.dir, filepath.Join(parts...)) }

// release unlocks explicitly: a child between fork and exec shares the descriptor, and would keep
// the lock after a mere close.
func (e *entry) release() {
	_ = syscall.Flock(int(e.lock.Fd()), syscall.LOCK_UN)
	e.lock.Close()
}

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
		if errors.Is(err, errBusy) {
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
