package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/tree"
)

// Entry describes a snapshot without holding it.
type Entry struct {
	Meta
	Key  string
	Used time.Time
}

// List returns the snapshots in the cache, the most recently used first.
func (c *Cache) List() ([]Entry, error) {
	names, err := c.names()
	var entries []Entry
	for _, name := range names {
		info, statErr := os.Stat(filepath.Join(c.Dir, name, metaFile))
		if meta, err := readMeta(filepath.Join(c.Dir, name)); err == nil && statErr == nil {
			entries = append(entries, Entry{Meta: meta, Key: name, Used: info.ModTime()})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return b.Used.Compare(a.Used) })
	return entries, err
}

// Trim evicts the least recently used snapshots until the rest fit in maxBytes. It leaves those in
// use or pinned, and those that spare names, and returns the bytes it freed.
func (c *Cache) Trim(maxBytes int64, spare func(Entry) bool) (freed int64, err error) {
	entries, err := c.List()
	if err != nil {
		return 0, err
	}
	var total int64
	for _, e := range entries {
		total += e.Size
	}
	for _, e := range slices.Backward(entries) {
		if total-freed <= maxBytes || spare(e) {
			continue
		}
		evicted, err := c.evict(e.Key)
		if err != nil {
			return freed, err
		}
		if evicted {
			freed += e.Size
		}
	}
	return freed, nil
}

// Sweep removes what killed builders and evictions left.
func (c *Cache) Sweep() error {
	names, err := c.names()
	for _, name := range names {
		if _, statErr := os.Stat(filepath.Join(c.Dir, name, metaFile)); strings.HasSuffix(name, building) || statErr != nil {
			_, evictErr := c.evict(name)
			err = errors.Join(err, evictErr)
		}
	}
	return err
}

func (c *Cache) evict(name string) (bool, error) {
	dir := filepath.Join(c.Dir, name)
	lock, err := dirlock.Try(dir, dirlock.Exclusive)
	if errors.Is(err, dirlock.ErrHeld) || errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer lock.Close()
	if pins, _ := os.ReadDir(filepath.Join(dir, pinsDir)); len(pins) > 0 {
		return false, nil
	}
	// The description goes first: without it, what a crash leaves does not count as a snapshot.
	if err := os.RemoveAll(filepath.Join(dir, metaFile)); err != nil {
		return false, err
	}
	return true, tree.Remove(dir)
}

func (c *Cache) names() ([]string, error) {
	entries, err := os.ReadDir(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, err
}

// Evict removes a snapshot that no other run will ask for, unless it is in use or pinned.
func (c *Cache) Evict(key string) error {
	if !keyPattern.MatchString(key) {
		return fmt.Errorf("%q does not name a snapshot", key)
	}
	_, err := c.evict(key)
	return err
}
