// Package dircache keeps directories that are costly to make and never change, for many processes at once.
//
// An entry is made under another name, flushed, and renamed, so one that exists is whole. Whoever uses it
// holds a shared lock on it, and Trim takes only those that nobody holds, the least recently used first.
package dircache

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/tree"
)

const (
	filesDir = "files"
	sizeFile = "size"
	// Names that start with these are work in progress, or what a killed process left of it.
	making, trash = ".making-", ".trash-"
	// betweenUses keeps what a run has just fetched until its next stage holds it.
	betweenUses = 2 * time.Minute
)

// Cache is a directory of entries. A name is one element of a path, and does not start with a dot.
type Cache struct {
	Dir string
	// MaxBytes is the size that it is trimmed to when it has grown. Zero means that it is not.
	MaxBytes int64
}

// Entry is a directory that stays until Close.
type Entry struct {
	Dir  string
	lock *os.File
}

// Close lets the entry be trimmed.
func (e *Entry) Close() error { return dirlock.Release(e.lock) }

// Open returns an entry, or fs.ErrNotExist.
func (c Cache) Open(ctx context.Context, name string) (*Entry, error) {
	dir := filepath.Join(c.Dir, name)
	lock, err := dirlock.Wait(ctx, dir, dirlock.Shared)
	if err != nil {
		return nil, err
	}
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // At worst it is trimmed early.
	return &Entry{Dir: filepath.Join(dir, filesDir), lock: lock}, nil
}

// Get returns an entry. If it is missing, one caller has fill write it in an empty directory, and the others wait.
func (c Cache) Get(ctx context.Context, name string, fill func(dir string) error) (*Entry, error) {
	entry, err := c.Open(ctx, name)
	if !errors.Is(err, fs.ErrNotExist) {
		return entry, err
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, err
	}
	turn, err := dirlock.TakeTurn(ctx, filepath.Join(c.Dir, making+name))
	if err != nil {
		return nil, err
	}
	defer turn.Close()
	defer func() { _ = tree.Remove(turn.Name()) }() // Or else Trim does.
	entry, err = c.Open(ctx, name)
	if !errors.Is(err, fs.ErrNotExist) {
		return entry, err
	}
	return c.add(ctx, name, filepath.Join(turn.Name(), "entry"), fill)
}

func (c Cache) add(ctx context.Context, name, site string, fill func(dir string) error) (*Entry, error) {
	if err := build(site, fill); err != nil {
		return nil, err
	}
	held, err := dirlock.Try(site, dirlock.Shared)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	if err := atomicfile.SyncDisk(held); err != nil {
		return nil, err
	}
	// A process that was stopped for a while may have made it too.
	if err := os.Rename(site, filepath.Join(c.Dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	entry, err := c.Open(ctx, name)
	if err == nil && c.MaxBytes > 0 {
		_, _ = c.trim(c.MaxBytes, betweenUses) // A collection reports what cannot be removed.
	}
	return entry, err
}

func build(site string, fill func(dir string) error) error {
	if err := tree.Remove(site); err != nil {
		return err
	}
	files := filepath.Join(site, filesDir)
	if err := os.MkdirAll(files, 0o755); err != nil {
		return err
	}
	if err := fill(files); err != nil {
		return err
	}
	size, err := tree.Size(files)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(site, sizeFile), []byte(strconv.FormatInt(size, 10)), 0o600)
}

// Trim removes entries that nobody holds until the rest take no more than limit bytes, and returns what that freed.
func (c Cache) Trim(limit int64) (freed int64, err error) { return c.trim(limit, 0) }

type use struct {
	dir  string
	size int64
	last time.Time
}

func (c Cache) trim(limit int64, grace time.Duration) (freed int64, err error) {
	listed, err := os.ReadDir(c.Dir)
	if err != nil {
		return 0, tree.IgnoreMissing(err)
	}
	var uses []use
	var total int64
	for _, e := range listed {
		dir := filepath.Join(c.Dir, e.Name())
		if strings.HasPrefix(e.Name(), ".") {
			_, removeErr := c.remove(dir)
			err = errors.Join(err, removeErr)
			continue
		}
		info, statErr := e.Info()
		if statErr != nil {
			continue // Another has trimmed it.
		}
		text, _ := os.ReadFile(filepath.Join(dir, sizeFile))
		size, _ := strconv.ParseInt(string(text), 10, 64)
		uses, total = append(uses, use{dir, size, info.ModTime()}), total+size
	}
	slices.SortFunc(uses, func(a, b use) int { return a.last.Compare(b.last) })
	for _, u := range uses {
		if limit > 0 && total-freed <= limit || grace > 0 && time.Since(u.last) < grace {
			break
		}
		removed, removeErr := c.remove(u.dir)
		if removed {
			freed += u.size
		}
		err = errors.Join(err, removeErr)
	}
	return freed, err
}

func (c Cache) remove(dir string) (removed bool, err error) {
	lock, err := dirlock.Try(dir, dirlock.Exclusive)
	if errors.Is(err, dirlock.ErrHeld) || errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer lock.Close()
	aside := filepath.Join(c.Dir, trash+rand.Text())
	if err := os.Rename(dir, aside); err != nil {
		return false, err
	}
	return true, tree.Remove(aside)
}
