package node

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/blob"
	"github.com/drydock/drydock/pkg/library"
	"github.com/drydock/drydock/pkg/snapshot"
	"github.com/drydock/drydock/pkg/source"
	"github.com/drydock/drydock/pkg/store"
)

// blobGrace is how long a blob that no run names yet is left to the worker or upload that made it.
const blobGrace = time.Hour

// Collection says what a garbage collection may remove.
type Collection struct {
	AllCaches bool          // Empty the caches, and not just trim them to their cap.
	OlderThan time.Duration // Delete the runs that ended this long ago. Zero keeps them all.
}

// Collected is what a garbage collection removed.
type Collected struct {
	Runs          int64 `json:"runs"`
	SnapshotBytes int64 `json:"snapshotBytes"`
	SourceBytes   int64 `json:"sourceBytes"`
	BlobBytes     int64 `json:"blobBytes"`
}

// Collect frees disk space. It is safe beside running commands.
func (n *Node) Collect(ctx context.Context, c Collection) (done Collected, err error) {
	cutoff := time.Now()
	if others, err := os.ReadDir(n.path(processesDir)); err != nil || len(others) > 1 || n.owner == store.ServerOwner {
		cutoff = cutoff.Add(-blobGrace)
	}
	if c.OlderThan > 0 {
		if done.Runs, err = n.store.DeleteFinished(ctx, access.DefaultProject, time.Now().Add(-c.OlderThan)); err != nil {
			return done, err
		}
	}
	expired, err := n.expire(ctx)
	if done.Runs += expired; err != nil {
		return done, err
	}
	blobs, snapshots, err := n.inUse(ctx)
	if err != nil {
		return done, err
	}
	if done.BlobBytes, err = n.collectBlobs(ctx, blobs, cutoff); err != nil {
		return done, err
	}
	limit := int64(n.CacheSize)
	if c.AllCaches {
		limit = 0
	}
	if done.SnapshotBytes, err = n.worker.Snapshots.Trim(limit, func(e snapshot.Entry) bool { return snapshots[e.Key] }); err != nil {
		return done, err
	}
	projects, err := n.store.Projects(ctx)
	caches := []string{n.worker.Fetcher.CacheDir}
	for _, p := range projects {
		caches = append(caches, n.worker.SourceCache(p.Name))
	}
	for _, dir := range caches {
		freed, trimErr := source.Trim(dir, limit/2)
		done.SourceBytes, err = done.SourceBytes+freed, errors.Join(err, trimErr)
	}
	return done, errors.Join(err, n.worker.Snapshots.Sweep())
}

// expire deletes the runs that are past their project's retention, and forgets old uploads.
func (n *Node) expire(ctx context.Context) (runs int64, err error) {
	projects, err := n.store.Projects(ctx)
	for _, p := range projects {
		if p.Quota.Retention > 0 {
			deleted, deleteErr := n.store.DeleteFinished(ctx, p.Name, time.Now().Add(-time.Duration(p.Quota.Retention)))
			runs, err = runs+deleted, errors.Join(err, deleteErr)
		}
	}
	// An order can name an upload only while its blobs are sure to be there.
	return runs, errors.Join(err, n.gateway.ExpireWorkspaces(ctx), store.UploadedSources.Expire(ctx, n.store.Queries, time.Now().Add(-blobGrace)),
		store.UploadedBlobs.Expire(ctx, n.store.Queries, time.Now().Add(-30*24*time.Hour)))
}

// inUse returns the keys of the blobs that any run, workspace or document needs, and of the snapshots of unfinished runs.
func (n *Node) inUse(ctx context.Context) (blobs, snapshots map[string]bool, err error) {
	blobs, snapshots = map[string]bool{}, map[string]bool{}
	uploads := map[string]bool{}
	for filter := (store.Filter{Limit: 500}); ; {
		page, err := n.store.Runs(ctx, filter)
		if err != nil {
			return nil, nil, err
		}
		if len(page) == 0 {
			break
		}
		for _, r := range page {
			for _, digest := range r.Blobs() {
				blobs[blob.Key(digest)] = true
			}
			if uploads[r.Upload], filter.Before = true, r.Run.ID; !r.Run.Status.Final() {
				snapshots[r.Prepared.Snapshot] = true
			}
		}
	}
	workspaces, err := library.Workspaces.Everywhere(ctx, n.store.Queries)
	documents, documentsErr := library.Documents.Everywhere(ctx, n.store.Queries)
	if err := errors.Join(err, documentsErr); err != nil {
		return nil, nil, err
	}
	for _, w := range workspaces {
		uploads[w.Value.Upload] = true
		for _, digest := range w.Value.Blobs {
			blobs[blob.Key(digest)] = true
		}
	}
	for _, d := range documents {
		blobs[blob.Key(d.Value.SHA256)] = true
	}
	delete(uploads, "")
	for upload := range uploads {
		digests, err := source.UploadBlobs(ctx, n.blobs, upload)
		if err != nil && !errors.Is(err, blob.ErrNotFound) {
			return nil, nil, err
		}
		for _, digest := range digests {
			blobs[blob.Key(digest)] = true
		}
	}
	return blobs, snapshots, nil
}

// collectBlobs also removes cached baselines, which are blobs that no run names.
func (n *Node) collectBlobs(ctx context.Context, keep map[string]bool, cutoff time.Time) (freed int64, err error) {
	for info, err := range n.blobs.List(ctx, ".") {
		if err == nil && !keep[info.Key] && info.Modified.Before(cutoff) {
			freed, err = freed+info.Size, n.blobs.Delete(ctx, info.Key)
		}
		if err != nil {
			return freed, err
		}
	}
	return freed, nil
}
