package node

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/checkpoint"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/workspace"
)

// A backup is a tar, compressed with zstd, and is a stored format. Its members come in this order, and the
// blobs, under their keys, before or after the database. Its database is SQLite whatever it was taken from, so an old
// backup is upgraded by the same migrations as a data directory.
const (
	formatMember      = "drydock-backup-1" // Holds the fingerprint of the key.
	keyMember         = "key"              // Absent if the key came from DRYDOCK_KEY.
	databaseMember    = "drydock.db"
	endMember         = "end"
	backupScratchFile = "backup.db"
)

// Moved is what a backup holds.
type Moved struct {
	Blobs      int   `json:"blobs"`
	Bytes      int64 `json:"bytes"`
	Workspaces int   `json:"workspaces"`
	HasKey     bool  `json:"hasKey"`
	// Missing lists what the database names and could not be read. The backup has all the rest.
	Missing []string `json:"missing,omitempty"`
}

// OpenStored opens the installation that a server with these backends would use, for a backup or a restore.
func OpenStored(ctx context.Context, c Config, b Backends) (*Node, error) {
	if b == (Backends{}) {
		return Open(ctx, c)
	}
	return start(ctx, c, "command", b, true, func(n *Node) error {
		if b.shared() {
			return nil
		}
		return n.serveCommand() // Its workspaces are on this machine, and need a host.
	})
}

// Backup writes the installation as it is at one moment. Servers and commands may go on meanwhile.
func (n *Node) Backup(ctx context.Context, w io.Writer) (moved Moved, err error) {
	if err := n.checkSameInstallation(ctx, false); err != nil {
		return moved, err
	}
	packer, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return moved, err
	}
	b := &backup{Node: n, archive: backupWriter{tar.NewWriter(packer)}, has: map[string]bool{}}
	if err := b.write(ctx); err != nil {
		return b.moved, err
	}
	return b.moved, packer.Close()
}

// backup is one that is being written.
type backup struct {
	*Node
	archive backupWriter
	moved   Moved
	has     map[string]bool // The digests of the blobs so far.
	shared  []string        // Those of them that the next workspace may have too.
	broken  error           // Why the archive cannot be added to.
}

func (b *backup) write(ctx context.Context) error {
	if err := b.archive.text(formatMember, b.key.Fingerprint()); err != nil {
		return err
	}
	b.moved.HasKey = os.Getenv("DRYDOCK_KEY") == ""
	if b.moved.HasKey {
		if err := b.archive.text(keyMember, string(b.key)); err != nil {
			return err
		}
	}
	path := b.dir(backupScratchFile)
	db, err := store.OpenSQLite(ctx, path)
	if err != nil {
		return err
	}
	err = b.fill(ctx, db)
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := archive.WriteFile(b.archive.Writer, memberHeader(databaseMember, 0), path); err != nil {
		return err
	}
	if err := b.archive.text(endMember, ""); err != nil {
		return err
	}
	return b.archive.Close()
}

// fill copies the database to db, and adds all that the copy names to the archive.
func (b *backup) fill(ctx context.Context, db *store.Store) error {
	if err := b.store.CopyTo(ctx, db, nil); err != nil {
		return err
	}
	if err := db.Detach(ctx); err != nil {
		return err
	}
	all, err := b.needs(ctx, db.Queries)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(all.blobs)), b.blobsAtOnce()) {
		if err := b.addStored(ctx, batch); err != nil {
			return err
		}
	}
	return b.addWorkspaces(ctx, db.Queries)
}

// addStored opens blobs side by side, and adds them in turn.
func (b *backup) addStored(ctx context.Context, digests []string) error {
	readers, failures := make([]io.ReadSeekCloser, len(digests)), make([]error, len(digests))
	var opening sync.WaitGroup
	for i, digest := range digests {
		opening.Go(func() { readers[i], failures[i] = b.blobs.Open(ctx, blob.Key(digest)) })
	}
	opening.Wait()
	for i, r := range readers {
		if failures[i] == nil {
			defer r.Close()
		}
	}
	for i, digest := range digests {
		if errors.Is(failures[i], blob.ErrNotFound) {
			b.moved.Missing = append(b.moved.Missing, "the blob "+digest)
			continue
		} else if failures[i] != nil {
			return failures[i]
		}
		size, err := b.archive.blob(digest, readers[i])
		if err != nil {
			return err
		}
		b.count(digest, size)
	}
	return nil
}

func (b *backup) count(digest string, size int64) {
	b.has[digest] = true
	b.moved.Blobs++
	b.moved.Bytes += size
}

// addWorkspaces sees to it that a copy of the database has a checkpoint of each workspace, which no host holds.
func (b *backup) addWorkspaces(ctx context.Context, db store.Queries) error {
	all, err := catalog.Workspaces.Everywhere(ctx, db)
	if err != nil {
		return err
	}
	b.HostWorkspaces()
	for _, w := range all {
		if w.Value.Phase != workspace.Suspended { // It is being made, or deleted.
			continue
		}
		c, err := b.checkpoint(ctx, db, w.Value)
		if b.broken != nil {
			return b.broken
		} else if err != nil {
			b.moved.Missing = append(b.moved.Missing, fmt.Sprintf("the workspace %s: %v", w.Name, err))
			continue
		}
		if c.Unsaved != nil {
			b.moved.Missing = append(b.moved.Missing, fmt.Sprintf("part of the workspace %s: %s", w.Name, c.Unsaved))
		}
		if err := catalog.Tenancies.Put(ctx, b.vault.In(db), access.DefaultProject, w.Name, catalog.Tenancy{Checkpoint: new(c.Detached())}); err != nil {
			return err
		}
		b.moved.Workspaces++
	}
	return ctx.Err()
}

// checkpoint returns a workspace's, whose blobs the archive then has.
func (b *backup) checkpoint(ctx context.Context, db store.Queries, w hosting.Record) (c checkpoint.Checkpoint, err error) {
	// On one machine too, a workspace that has not woken since a restore is only a checkpoint.
	if _, noDir := os.Stat(b.path("workspaces", w.ID)); b.backends.shared() || noDir != nil {
		t, err := catalog.Tenancies.Get(ctx, b.vault.In(db), access.DefaultProject, w.ID)
		if t.Checkpoint != nil {
			return *t.Checkpoint, nil
		} else if b.backends.shared() {
			return c, cmp.Or(err, errors.New("it has no checkpoint"))
		}
	}
	for range 3 { // Its user may suspend it meanwhile.
		c, err = b.workspaces.Checkpoint(ctx, w, b.shared, b.addSent)
		if err == nil {
			b.shared = append(append(b.shared, c.Snapshot), c.Large...)
		}
		if err == nil || b.broken != nil {
			break
		}
	}
	return c, err
}

// addSent adds a blob from a workspace's host. A member must be whole, and its size known, before it is begun.
func (b *backup) addSent(key string, content io.Reader) error {
	digest := strings.TrimPrefix(key, blob.ContentPrefix+"/")
	if b.has[digest] {
		return nil
	}
	f, err := os.CreateTemp(b.dir(), "blob-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	size, err := io.Copy(f, blob.Verify(io.NopCloser(content), digest))
	if err != nil {
		return err
	}
	b.broken = b.archive.add(key, size, io.NewSectionReader(f, 0, size))
	b.count(digest, size)
	return b.broken
}

type backupWriter struct{ *tar.Writer }

func memberHeader(name string, size int64) *tar.Header {
	return &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o600, ModTime: time.Now()}
}

func (w backupWriter) add(name string, size int64, content io.Reader) error {
	return archive.WriteMember(w.Writer, memberHeader(name, size), content)
}

func (w backupWriter) text(name, text string) error {
	return w.add(name, int64(len(text)), strings.NewReader(text))
}

func (w backupWriter) blob(digest string, r io.ReadSeekCloser) (int64, error) {
	size, err := r.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	if _, err := r.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	return size, w.add(blob.Key(digest), size, blob.Verify(r, digest))
}
