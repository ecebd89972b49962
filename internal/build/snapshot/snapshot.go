// Package snapshot is a node's cache of snapshots: a source at one commit, set up and immutable.
//
// A snapshot is a directory named by the digest of all that went into it. It holds workspace/ and
// home/, which boxes mount copy-on-write, and base.git, which no box sees. It is built under another
// name and renamed, so one that exists is whole. Its users hold a shared lock on it, and whoever
// builds or evicts it an exclusive one, so any number of processes can share the cache.
package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/ciconfig"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/setup"
	"github.com/drydock/drydock/internal/build/versions"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/order"
)

// The directories of a snapshot that hold the workspace's files.
const (
	WorkspaceDir = "workspace"
	OriginalsDir = "originals"
)

const (
	metaFile = "meta.json"
	building = ".building"
	pinsDir  = "pins"
)

var keyPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Tools is what a sandbox has of the programs that the project asks for.
type Tools struct {
	Wanted []versions.Wish `json:"wanted,omitempty"`
	versions.Choice
	Missing []string `json:"missing,omitempty"` // Of those that the detected checks need.
}

// Meta is what building a snapshot found out.
type Meta struct {
	Commit   string         `json:"commit"`
	Tree     string         `json:"tree"`
	Detected ecosystem.Plan `json:"detected"`
	Defaults order.Defaults `json:"defaults"` // The repository's drydock.yaml.
	// CI has the services that the repository's workflows or Compose file give its tests.
	CI ciconfig.FoundServices `json:"ci,omitzero"`

	Tools Tools `json:"tools,omitzero"`

	// What setup read and wrote, and what the init commands before it did.
	setup.Step
	Init setup.Step `json:"init,omitzero"`
	// Overlaid and HomeOverlaid are the paths that a bootstrap then wrote or removed among theirs.
	Overlaid     []string `json:"overlaid,omitempty"`
	HomeOverlaid []string `json:"homeOverlaid,omitempty"`

	// Origin and Line say which other snapshots may start from this one's downloads.
	Origin string `json:"origin"`
	Line   string `json:"line,omitempty"`

	// Intact says that every file of the commit is there as it was checked out. Recipe is the digest of all
	// that went into setup but the source, and Installed is when that ran.
	Intact    bool      `json:"intact,omitempty"`
	Recipe    string    `json:"recipe,omitempty"`
	Installed time.Time `json:"installed,omitzero"`

	// Forebears are the snapshots whose work this one may take over, the nearest first.
	Forebears []Forebear `json:"forebears,omitempty"`
	// CachedSince is when the oldest of the files in its tools' caches may have been made.
	CachedSince time.Time `json:"cachedSince,omitzero"`
	// Packages is for a compiled standard library, which is stored as if it were a snapshot.
	Packages []string `json:"packages,omitempty"`

	Size int64 `json:"size"`
}

// Snapshot is a snapshot in use. It stays in the cache until Close.
type Snapshot struct {
	Meta
	Key  string
	Dir  string
	lock *os.File
}

// Workspace is the directory that boxes see as /workspace.
func (s *Snapshot) Workspace() string { return filepath.Join(s.Dir, WorkspaceDir) }

// Originals has the files that setup and the init commands replaced, as they were checked out. It exists only if there are some.
func (s *Snapshot) Originals() string { return filepath.Join(s.Dir, OriginalsDir) }

// Home is the directory that boxes see as their home.
func (s *Snapshot) Home() string { return filepath.Join(s.Dir, "home") }

// Base is what changes to the snapshot are made against.
func (s *Snapshot) Base() change.Base {
	return change.Base{GitDir: filepath.Join(s.Dir, "base.git"), Commit: s.Commit, Tree: s.Tree, Workspace: s.Workspace()}
}

// Close lets the snapshot be evicted.
func (s *Snapshot) Close() error { return s.lock.Close() }

// Pin keeps a snapshot, which the caller has open, in the cache until Unpin. A workspace's files are a
// layer over this very directory, so one built again would not do.
func (c *Cache) Pin(key, name string) error {
	return os.MkdirAll(filepath.Join(c.Dir, key, pinsDir, name), 0o700)
}

// Unpin undoes Pin.
func (c *Cache) Unpin(key, name string) error {
	return os.RemoveAll(filepath.Join(c.Dir, key, pinsDir, name))
}

// UnpinEverywhere is Unpin for whichever snapshot has that pin.
func (c *Cache) UnpinEverywhere(name string) error {
	keys, err := c.names()
	for _, key := range keys {
		err = errors.Join(err, c.Unpin(key, name))
	}
	return err
}

// Cache is a directory of snapshots.
type Cache struct {
	Dir      string
	MaxBytes int64
	Blobs    blob.Store
	Shared   bool // Other nodes get what this one builds, through Blobs.
}

// Open returns a snapshot that is in the cache, or fs.ErrNotExist.
func (c *Cache) Open(ctx context.Context, key string) (*Snapshot, error) {
	if !keyPattern.MatchString(key) {
		return nil, fmt.Errorf("%q does not name a snapshot", key)
	}
	s := &Snapshot{Key: key, Dir: filepath.Join(c.Dir, key)}
	var err error
	if s.lock, err = dirlock.Wait(ctx, s.Dir, dirlock.Shared); err != nil {
		return nil, err
	}
	if s.Meta, err = readMeta(s.Dir); err == nil {
		err = os.Chtimes(filepath.Join(s.Dir, metaFile), time.Time{}, time.Now())
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Ensure returns a snapshot, and first has build fill in its directory and Meta if it is missing.
// Of all who ask one node for one key at once, one builds and the others wait. In a shared cache, the
// snapshot has another key than the one asked for, and adopt is as for Fetch.
func (c *Cache) Ensure(ctx context.Context, key string, build func(*Snapshot) error, adopt func(dir string) error) (*Snapshot, error) {
	if c.Shared && keyPattern.MatchString(key) {
		return c.ensureShared(ctx, key, build, adopt)
	}
	return c.EnsureLocal(ctx, key, build)
}

// EnsureLocal is Ensure for what no other node is to get.
func (c *Cache) EnsureLocal(ctx context.Context, key string, build func(*Snapshot) error) (*Snapshot, error) {
	final := filepath.Join(c.Dir, key)
	for {
		if s, err := c.Open(ctx, key); !errors.Is(err, fs.ErrNotExist) {
			return s, err
		}
		err := c.atSite(ctx, key, func(s *Snapshot, site *os.File) error {
			if _, err := readMeta(final); err == nil {
				return nil // It was built while we waited.
			}
			if err := removeHalf(ctx, final); err != nil {
				return err
			}
			if err := s.fill(site, build); err != nil {
				return err
			}
			if err := os.Rename(s.Dir, final); !errors.Is(err, fs.ErrExist) {
				return err
			}
			return nil // This process was stopped for a while, and another built it meanwhile.
		})
		if err != nil {
			return nil, err
		}
	}
}

// removeHalf removes what an eviction that was killed left of a snapshot.
func removeHalf(ctx context.Context, dir string) error {
	lock, err := dirlock.Wait(ctx, dir, dirlock.Shared)
	if err != nil {
		return tree.IgnoreMissing(err)
	}
	defer lock.Close()
	if _, err := readMeta(dir); err == nil {
		return nil
	}
	return tree.Remove(dir)
}

// atSite gives one running caller at a time a place to build a key's snapshot.
func (c *Cache) atSite(ctx context.Context, key string, f func(s *Snapshot, site *os.File) error) (err error) {
	site, err := dirlock.TakeTurn(ctx, filepath.Join(c.Dir, key+building))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tree.Remove(site.Name()), site.Close()) }()
	return f(&Snapshot{Key: key, Dir: filepath.Join(site.Name(), "snapshot")}, site.File)
}

func (s *Snapshot) fill(site *os.File, build func(*Snapshot) error) (err error) {
	// A builder that was killed leaves its half.
	if err := tree.Remove(s.Dir); err != nil {
		return err
	}
	if err := os.MkdirAll(s.Home(), 0o755); err != nil {
		return err
	}
	if err := build(s); err != nil {
		return err
	}
	if s.Size, err = tree.Size(s.Dir); err != nil {
		return err
	}
	meta, err := json.Marshal(s.Meta)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(s.Dir, metaFile), meta, 0o600); err != nil {
		return err
	}
	// Without this, a power cut could leave a snapshot of empty files that looks whole.
	return atomicfile.SyncDisk(site)
}

func readMeta(dir string) (meta Meta, err error) {
	data, err := os.ReadFile(filepath.Join(dir, metaFile))
	if err != nil {
		return meta, err
	}
	return meta, json.Unmarshal(data, &meta)
}
