package node

import (
	"context"
	"errors"
	"time"

	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
)

// needs is what a database refers to outside itself.
type needs struct {
	blobs     map[string]bool // By digest: those of every run, workspace and document.
	snapshots map[string]bool // By key: those of unfinished runs.
	// since is when the oldest run that is under way started. Its workers may have stored blobs that it does not name yet.
	since time.Time
}

func (n *Node) needs(ctx context.Context, db store.Queries) (needs, error) {
	all, uploads := needs{blobs: map[string]bool{}, snapshots: map[string]bool{}, since: time.Now()}, map[string]bool{}
	keep := func(digests ...string) {
		for _, digest := range digests {
			all.blobs[digest] = true
		}
	}
	filter := store.Filter{Limit: 500}
	for {
		page, err := db.Runs(ctx, filter)
		if err != nil {
			return all, err
		}
		if len(page) == 0 {
			break
		}
		for _, r := range page {
			keep(r.Blobs()...)
			uploads[r.Upload], filter.Before = true, r.Run.ID
			if r.Run.Status.Final() {
				continue
			}
			all.snapshots[r.Prepared.Snapshot] = true
			if !r.StartedAt.IsZero() && r.StartedAt.Before(all.since) {
				all.since = r.StartedAt
			}
		}
	}
	workspaces, err := catalog.Workspaces.Everywhere(ctx, db)
	tenancies, tenanciesErr := catalog.Tenancies.List(ctx, n.vault.In(db), access.DefaultProject)
	documents, documentsErr := catalog.Documents.Everywhere(ctx, db)
	if err := errors.Join(err, tenanciesErr, documentsErr); err != nil {
		return all, err
	}
	for _, w := range workspaces {
		uploads[w.Value.Upload] = true
		keep(w.Value.Blobs...)
	}
	for _, t := range tenancies {
		if t.Checkpoint == nil {
			continue
		}
		digests, err := t.Checkpoint.Blobs(ctx, n.blobs)
		if err != nil {
			return all, err
		}
		keep(digests...)
	}
	for _, d := range documents {
		keep(d.Value.SHA256)
	}
	delete(uploads, "")
	for upload := range uploads {
		digests, err := source.UploadBlobs(ctx, n.blobs, upload)
		keep(digests...)
		if err != nil && !errors.Is(err, blob.ErrNotFound) {
			return all, err
		}
	}
	return all, nil
}
