package node

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/checkpoint"
	"github.com/drydock/drydock/internal/testkit/backing"
	"github.com/drydock/drydock/pkg/access"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stored(t *testing.T, b Backends) *Node {
	t.Setenv("DRYDOCK_HOME", t.TempDir())
	c, err := LoadConfig()
	must(t, err)
	n, err := OpenStored(t.Context(), c, b)
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	return n
}

func TestCollectionOnS3RemovesOnlyWhatIsOursAndUnneeded(t *testing.T) {
	ctx, n := t.Context(), stored(t, Backends{BlobURL: backing.MinIO(t).URL})
	must(t, n.checkSameInstallation(ctx, false))
	digest := func(c string) string { return strings.Repeat(c, 64) }
	saved := checkpoint.Checkpoint{Snapshot: digest("1"), Dir: []string{digest("2")}, Box: []string{digest("3")}, Large: []string{digest("4")}}
	must(t, catalog.Tenancies.Put(ctx, n.vault, access.DefaultProject, "ws_a", catalog.Tenancy{Checkpoint: &saved}))
	kept := []string{
		blob.Key(digest("1")), blob.Key(digest("2")), blob.Key(digest("3")), blob.Key(digest("4")),
		snapshot.PointerPrefix + "/" + digest("a"), blob.Key(digest("5")),
		"drydock.backup", "backups/monday", "staging/" + ownerKey, "staging/" + blob.Key(digest("6")),
	}
	all := append(slices.Clone(kept), blob.Key(digest("7")), "defaults/"+digest("8"))
	for _, key := range all {
		must(t, n.blobs.Put(ctx, key, strings.NewReader(digest("5"))))
	}
	collect := func(cutoff time.Duration, want []string) {
		t.Helper()
		needed, err := n.needs(ctx, n.store.Queries)
		must(t, err)
		_, err = n.collectBlobs(ctx, needed, time.Now().Add(cutoff))
		must(t, err)
		for _, key := range append(all, ownerKey) {
			if _, err := n.blobs.Stat(ctx, key); (err == nil) != (key == ownerKey || slices.Contains(want, key)) {
				t.Errorf("with a cutoff of %v, %s: %v", cutoff, key, err)
			}
		}
	}
	collect(-blobGrace, all)
	collect(blobGrace, kept)
}

// onRead does something when it is first read.
type onRead func()

func (do onRead) Read([]byte) (int, error) { do(); return 0, io.EOF }

func TestARestoreKeepsWhatWasStoredWhileItRan(t *testing.T) {
	ctx, backup := t.Context(), &strings.Builder{}
	_, err := stored(t, Backends{}).Backup(ctx, backup)
	must(t, err)
	n := stored(t, Backends{})
	meanwhile := onRead(func() { must(t, catalog.Names.Put(ctx, n.store.Queries, access.DefaultProject, "mine", "ws_a")) })
	if _, err := n.Restore(ctx, io.MultiReader(meanwhile, strings.NewReader(backup.String()))); err == nil || !strings.Contains(err.Error(), "already has") {
		t.Errorf("the restore ended with %v", err)
	}
	_, err = catalog.Names.Get(ctx, n.store.Queries, access.DefaultProject, "mine")
	must(t, err)
	if key, err := n.Config.key(); err != nil || key != n.key {
		t.Errorf("the key was replaced: %v", err)
	}
}
