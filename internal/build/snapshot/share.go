package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/state/blob"
)

// Setup need not give the same files twice, so the digest of a snapshot's inputs cannot name it between
// nodes. A shared snapshot is named by the digest of its archive, and a small blob points from the first
// name to the second. Every stage of a run therefore has the very same files, wherever it runs.

// PointerPrefix is the directory of those small blobs.
const PointerPrefix = "snapshots"

// archiveFile notes the archive of a snapshot that is not named by it.
const archiveFile = "archive"

// Target returns the digest of the archive that a pointer names.
func Target(ctx context.Context, blobs blob.Store, pointer string) (string, error) {
	r, err := blobs.Open(ctx, pointer)
	if err != nil {
		return "", err
	}
	defer r.Close()
	digest, err := io.ReadAll(io.LimitReader(r, 64))
	return string(digest), err
}

// published returns the archive that key names or points to, and keeps it from collection; or blob.ErrNotFound.
func (c *Cache) published(ctx context.Context, key string) (string, error) {
	pointer := PointerPrefix + "/" + key
	digest, err := Target(ctx, c.Blobs, pointer)
	if errors.Is(err, blob.ErrNotFound) {
		return key, c.Blobs.Touch(ctx, blob.Key(key))
	} else if err != nil {
		return "", err
	}
	if err := c.Blobs.Touch(ctx, blob.Key(digest)); err != nil {
		return digest, err
	}
	return digest, c.Blobs.Touch(ctx, pointer)
}

func (c *Cache) ensureShared(ctx context.Context, key string, build func(*Snapshot) error, adopt func(string) error) (*Snapshot, error) {
	for {
		digest, err := c.published(ctx, key)
		if err == nil {
			s, err := c.Fetch(ctx, digest, adopt)
			if !errors.Is(err, blob.ErrDamaged) {
				return s, err
			}
			if err := c.Blobs.Delete(ctx, blob.Key(digest)); err != nil { // It is built again.
				return nil, err
			}
		} else if !errors.Is(err, blob.ErrNotFound) {
			return nil, err
		}
		err = c.atSite(ctx, key, func(s *Snapshot, site *os.File) error {
			if _, err := c.published(ctx, key); !errors.Is(err, blob.ErrNotFound) {
				return err // It was built while we waited.
			}
			if err := s.fill(site, build); err != nil {
				return err
			}
			if digest, err = c.upload(ctx, s, site.Name()); err != nil {
				return err
			}
			if err := os.Rename(s.Dir, filepath.Join(c.Dir, digest)); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
			return c.Blobs.Put(ctx, PointerPrefix+"/"+key, strings.NewReader(digest))
		})
		if err != nil {
			return nil, err
		}
	}
}

// Fetch returns the snapshot that is in the cache under this name, and first downloads the archive with
// this digest if there is none. adopt makes its files usable by boxes.
func (c *Cache) Fetch(ctx context.Context, digest string, adopt func(dir string) error) (*Snapshot, error) {
	return c.EnsureLocal(ctx, digest, func(s *Snapshot) error {
		packed, err := blob.Read(ctx, c.Blobs, digest)
		if err != nil {
			return err
		}
		defer packed.Close()
		r, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer r.Close()
		err = os.Remove(s.Home())
		if err == nil {
			err = archive.Unpack(r, s.Dir)
		}
		if _, verdict := io.Copy(io.Discard, packed); verdict != nil || err != nil { // Damage explains any other error.
			return fmt.Errorf("download snapshot %.12s: %w", digest, errors.Join(verdict, err))
		}
		if s.Meta, err = readMeta(s.Dir); err != nil {
			return err
		}
		return adopt(s.Dir)
	})
}

// Publish sees to it that the blob store has a snapshot, and returns the digest for Fetch.
func (c *Cache) Publish(ctx context.Context, s *Snapshot, scratch string) (string, error) {
	digest := s.Key
	if noted, err := os.ReadFile(filepath.Join(s.Dir, archiveFile)); err == nil && keyPattern.Match(noted) {
		digest = string(noted)
	}
	if err := c.Blobs.Touch(ctx, blob.Key(digest)); !errors.Is(err, blob.ErrNotFound) {
		return digest, err
	}
	digest, err := c.upload(ctx, s, scratch)
	if err != nil {
		return "", err
	}
	return digest, atomicfile.Write(filepath.Join(s.Dir, archiveFile), 0o600, atomicfile.Bytes([]byte(digest)))
}

func (c *Cache) upload(ctx context.Context, s *Snapshot, scratch string) (string, error) {
	f, err := os.CreateTemp(scratch, "archive-")
	if err != nil {
		return "", err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	w, err := zstd.NewWriter(f, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return "", err
	}
	// The rest is what this node has noted about the snapshot since.
	others := func(name string) bool {
		return !slices.Contains([]string{WorkspaceDir, OriginalsDir, "home", "base.git", metaFile, sandbox.LayerFile}, name)
	}
	err = archive.Pack(s.Dir, others, w)
	if err := errors.Join(err, w.Close()); err != nil {
		return "", err
	}
	ref, err := blob.Save(ctx, c.Blobs, f)
	return ref.SHA256, err
}
