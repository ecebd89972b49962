package node

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/problem"
)

// Restore fills an installation that nobody has used from a backup. The database is written last, in one
// transaction, so a restore that was cut short can be run again.
func (n *Node) Restore(ctx context.Context, r io.Reader) (moved Moved, err error) {
	if err := requireUnused(ctx, n.store.Queries); err != nil {
		return moved, err
	}
	if err := n.checkSameInstallation(ctx, true); err != nil {
		return moved, err
	}
	unpacker, err := zstd.NewReader(r)
	if err != nil {
		return moved, err
	}
	defer unpacker.Close()
	archive := tar.NewReader(unpacker)
	if h, err := archive.Next(); err != nil || h.Name != formatMember {
		return moved, input.Refuse("FILE", "it is not a backup that this version of Drydock can read; give what drydock backup wrote")
	}
	fingerprint, err := io.ReadAll(io.LimitReader(archive, 1<<10))
	var key []byte
	var keyChecked bool
	storing, storingCtx := errgroup.WithContext(ctx)
	storing.SetLimit(n.blobsAtOnce())
	defer func() { _ = storing.Wait() }()
	for name := ""; err == nil && name != endMember; {
		var h *tar.Header
		if h, err = archive.Next(); err != nil {
			break
		}
		name = h.Name
		if name != keyMember && !keyChecked {
			if err := n.checkKey(string(fingerprint), key != nil); err != nil {
				return moved, err
			}
			keyChecked = true
		}
		switch name {
		case keyMember:
			key, err = io.ReadAll(io.LimitReader(archive, 1<<10))
		case databaseMember:
			err = blob.Dir(n.dir()).Put(ctx, backupScratchFile, archive)
		case endMember:
			_, err = io.Copy(io.Discard, unpacker) // Its checksum is at the very end.
		default:
			err = n.restoreBlob(storingCtx, storing, h, archive)
			moved.Blobs, moved.Bytes = moved.Blobs+1, moved.Bytes+h.Size
		}
	}
	if storeErr := storing.Wait(); storeErr != nil {
		err = storeErr
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, blob.ErrDamaged) || errors.Is(err, zstd.ErrCRCMismatch) {
		return moved, input.Refuse("FILE", "the backup is cut short or damaged (%v); no run or setting was restored", err)
	} else if err != nil {
		return moved, err
	}
	moved.HasKey = key != nil && os.Getenv("DRYDOCK_KEY") == ""
	moved.Workspaces, err = n.restoreDatabase(ctx, string(fingerprint), func(q store.Queries) error {
		// Someone may have begun to use it while the blobs were copied.
		if err := requireUnused(ctx, q); err != nil || !moved.HasKey {
			return err
		}
		return atomicfile.Write(n.path("key"), 0o600, atomicfile.Bytes(append(key, '\n')))
	})
	return moved, err
}

// restoreBlob stores a large blob at once, and leaves a small one to storing.
func (n *Node) restoreBlob(ctx context.Context, storing *errgroup.Group, h *tar.Header, content io.Reader) error {
	const small = 2 << 20
	digest := strings.TrimPrefix(h.Name, blob.ContentPrefix+"/")
	verified := blob.Verify(io.NopCloser(content), digest)
	if h.Size > small {
		return n.blobs.Put(ctx, blob.Key(digest), verified)
	}
	data, err := io.ReadAll(verified)
	if err != nil {
		return err
	}
	storing.Go(func() error { return n.blobs.Put(ctx, blob.Key(digest), bytes.NewReader(data)) })
	return context.Cause(ctx)
}

// checkKey refuses a backup whose secrets this installation could not read.
func (n *Node) checkKey(fingerprint string, hasKey bool) error {
	switch {
	case n.key.Fingerprint() == fingerprint:
	case !hasKey || os.Getenv("DRYDOCK_KEY") != "":
		return input.Refuse("DRYDOCK_KEY", "the backup's secrets are sealed with another key; set it to that of the installation that was backed up")
	case n.besideServer():
		return problem.Conflict("the server that is running has another key than the backup, and would seal secrets that nothing could read afterwards; stop it, restore, and start it again")
	}
	return nil
}

func requireUnused(ctx context.Context, q store.Queries) error {
	if unused, err := q.Unused(ctx); err != nil || unused {
		return err
	}
	return problem.Conflict("this installation already has runs or settings, which a restore would replace; use a new DRYDOCK_HOME, or a new database and bucket")
}

// besideServer reports whether a server is running on this data directory.
func (n *Node) besideServer() bool {
	held, err := dirlock.Try(n.path(processesDir, store.ServerOwner), dirlock.Exclusive)
	if err == nil {
		_ = held.Close()
	}
	return errors.Is(err, dirlock.ErrHeld)
}

func (n *Node) restoreDatabase(ctx context.Context, fingerprint string, guard func(store.Queries) error) (workspaces int, err error) {
	db, err := store.OpenSQLite(ctx, n.dir(backupScratchFile))
	if err != nil {
		return 0, err
	}
	defer db.Close()
	all, err := catalog.Workspaces.Everywhere(ctx, db.Queries)
	if err != nil {
		return 0, err
	}
	for _, w := range all { // Whichever host first wakes one makes its directory.
		w.Value.Dir = w.Name
		if err := catalog.Workspaces.Put(ctx, db.Queries, w.Project, w.Name, w.Value); err != nil {
			return 0, err
		}
	}
	own, err := n.store.Installation(ctx, fingerprint)
	if err != nil {
		return 0, err
	}
	own.Key = fingerprint
	if err := db.SetInstallation(ctx, own); err != nil {
		return 0, err
	}
	return len(all), db.CopyTo(ctx, n.store, guard)
}
