package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/internal/state/vault"
)

// ownerKey is the blob that names the database whose blobs these are. A data directory's own need none.
const ownerKey = "installation"

// Backends says where an installation keeps what lasts. Empty means in the data directory.
type Backends struct {
	DatabaseURL, BlobURL string
}

// LoadBackends reads the environment. Only a server, a backup and a restore go by it.
func LoadBackends() Backends {
	return Backends{strings.TrimSpace(os.Getenv("DRYDOCK_DATABASE_URL")), strings.TrimSpace(os.Getenv("DRYDOCK_BLOB_URL"))}
}

// shared reports whether nodes share no disk, so that snapshots and workspaces go through the blob store.
func (b Backends) shared() bool { return b.BlobURL != "" }

// blobsAtOnce is how many blobs to work on side by side. In S3 each costs a round trip, and a workspace can have thousands.
func (n *Node) blobsAtOnce() int {
	if n.backends.shared() {
		return 16
	}
	return 1
}

func (n *Node) openBlobs(ctx context.Context) (err error) {
	n.blobs = n.Blobs()
	if n.backends.shared() {
		n.blobs, err = blob.OpenS3(ctx, n.backends.BlobURL)
	}
	return setting("DRYDOCK_BLOB_URL", err, blob.ErrBadURL)
}

func (n *Node) openDatabase(ctx context.Context) (err error) {
	if n.backends.DatabaseURL == "" {
		n.store, err = store.OpenSQLite(ctx, n.path("drydock.db"))
	} else {
		n.store, err = store.OpenPostgres(ctx, n.backends.DatabaseURL)
		err = setting("DRYDOCK_DATABASE_URL", err, store.ErrBadURL)
	}
	if err != nil {
		return err
	}
	n.onClose(n.store.Close)
	if n.key, err = n.Config.key(); err != nil {
		return err
	}
	n.vault, err = vault.New(n.store.Queries, n.key)
	return err
}

func setting(name string, err, malformed error) error {
	if errors.Is(err, malformed) {
		return input.Refuse(name, "%v", err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// blobsOwner returns the installation that the blobs belong to, or "".
func (n *Node) blobsOwner(ctx context.Context) (string, error) {
	r, err := n.blobs.Open(ctx, ownerKey)
	if errors.Is(err, blob.ErrNotFound) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer r.Close()
	id, err := io.ReadAll(r)
	return string(id), err
}

// checkSameInstallation refuses a database, a blob store and a key that do not belong together: collection would delete
// another installation's blobs, and a replica could not read the others' secrets.
// A restore, which brings its own key, may find any.
func (n *Node) checkSameInstallation(ctx context.Context, anyKey bool) error {
	owner, err := n.blobsOwner(ctx)
	if err != nil || owner == "" && n.backends == (Backends{}) {
		return err
	}
	i, err := n.store.Installation(ctx, n.key.Fingerprint())
	switch {
	case err != nil:
		return err
	case !anyKey && n.backends.DatabaseURL != "" && i.Key != n.key.Fingerprint():
		return input.Refuse("DRYDOCK_KEY", "the database was first used with another key; give every scheduler and gateway that one, which is in the file data/key if the first had none set")
	case owner == i.ID:
		return nil
	}
	unused, err := n.store.Unused(ctx)
	for info, listErr := range n.blobs.List(ctx, ".") {
		err = cmp.Or(err, listErr)
		if info.Key != ownerKey && !strings.HasPrefix(info.Key, ".") {
			unused = false
			break
		}
	}
	if err == nil && owner == "" && unused {
		return n.blobs.Put(ctx, ownerKey, strings.NewReader(i.ID))
	}
	if owner, _ = n.blobsOwner(ctx); err != nil || owner == i.ID { // Another replica was first, and has begun to work.
		return err
	}
	return input.Refuse("DRYDOCK_BLOB_URL", "these blobs and this database are not of one installation; set it and DRYDOCK_DATABASE_URL as they were, or move with drydock backup and drydock restore")
}
