package node

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
)

const (
	// blobGrace is how long a blob that no run names yet is left to the worker or upload that made it.
	blobGrace = time.Hour
	// snapshotLife is how long the blob store keeps a snapshot that no run has asked for.
	snapshotLife = 7 * 24 * time.Hour
)

// ownKey matches the keys that Drydock makes. A bucket can also hold a backup, or another installation under a prefix.
var ownKey = lazyregexp.New(`^[a-z0-9]+/[0-9a-f]{64}$`)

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
	ImageBytes    int64 `json:"imageBytes"`
	BlobBytes     int64 `json:"blobBytes"`
}

// Collect frees disk space. It is safe beside running commands.
func (n *Node) Collect(ctx context.Context, c Collection) (done Collected, err error) {
	var grace time.Duration
	if others, err := os.ReadDir(n.path(processesDir)); err != nil || len(others) > 1 || !n.personal {
		grace = blobGrace
	}
	if c.OlderThan > 0 {
		if done.Runs, err = n.gateway.DeleteRuns(ctx, access.DefaultProject, time.Now().Add(-c.OlderThan)); err != nil {
			return done, err
		}
	}
	expired, err := n.expire(ctx)
	done.Runs += expired
	if err != nil {
		return done, err
	}
	all, err := n.needs(ctx, n.store.Queries)
	if err != nil {
		return done, err
	}
	if done.BlobBytes, err = n.collectBlobs(ctx, all, all.since.Add(-grace)); err != nil {
		return done, err
	}
	trimmed, trimErr := n.trimCaches(c, n.worker.Snapshots, all.snapshots)
	done.SnapshotBytes, done.SourceBytes, done.ImageBytes = trimmed.SnapshotBytes, trimmed.SourceBytes, trimmed.ImageBytes
	providersErr := n.providers.collect(ctx, c.AllCaches)
	return done, errors.Join(trimErr, providersErr)
}

// trimCaches needs no database, and writes nothing. It leaves the snapshots whose keys are in spare.
func (c Config) trimCaches(what Collection, snapshots *snapshot.Cache, spare map[string]bool) (done Collected, err error) {
	limit := int64(c.CacheSize)
	if what.AllCaches {
		limit = 0
	}
	done.SnapshotBytes, err = snapshots.Trim(limit, func(e snapshot.Entry) bool { return spare[e.Key] })
	caches := []string{c.path("sources")}
	projects, _ := fs.Glob(os.DirFS(c.path("sources")), "project-*") // The pattern is well formed.
	for _, name := range projects {
		caches = append(caches, c.path("sources", name))
	}
	for _, dir := range caches {
		freed, trimErr := source.Trim(dir, limit/2)
		done.SourceBytes, err = done.SourceBytes+freed, errors.Join(err, trimErr)
	}
	var imagesErr error
	done.ImageBytes, imagesErr = c.images().Trim(limit)
	sweepErr := snapshots.Sweep()
	return done, errors.Join(err, imagesErr, sweepErr)
}

// expire deletes the runs that are past their project's retention, and forgets old uploads.
func (n *Node) expire(ctx context.Context) (runs int64, err error) {
	projects, err := n.store.Projects(ctx)
	for _, p := range projects {
		err = errors.Join(err, n.gateway.ExpireAttachments(ctx, p.Name))
		if p.Quota.Retention > 0 {
			deleted, deleteErr := n.gateway.DeleteRuns(ctx, p.Name, time.Now().Add(-time.Duration(p.Quota.Retention)))
			runs, err = runs+deleted, errors.Join(err, deleteErr)
		}
	}
	workspacesErr := n.workspaces.Expire(ctx)
	// An order can name an upload only while its blobs are sure to be there.
	sourcesErr := store.UploadedSources.Expire(ctx, n.store.Queries, time.Now().Add(-blobGrace))
	blobsErr := store.UploadedBlobs.Expire(ctx, n.store.Queries, time.Now().Add(-30*24*time.Hour))
	return runs, errors.Join(err, workspacesErr, sourcesErr, blobsErr)
}

// collectBlobs removes what nothing needs and nothing has used for a while, which includes cached baselines.
func (n *Node) collectBlobs(ctx context.Context, all needs, cutoff time.Time) (freed int64, err error) {
	// A data directory's blobs may be those of a server with another database.
	if owner, err := n.blobsOwner(ctx); err != nil || owner != "" && n.checkSameInstallation(ctx, true) != nil {
		return 0, err
	}
	keep := map[string]bool{ownerKey: true}
	for pointer, err := range n.blobs.List(ctx, snapshot.PointerPrefix) {
		if err == nil && time.Since(pointer.Modified) < snapshotLife {
			var digest string
			digest, err = snapshot.Target(ctx, n.blobs, pointer.Key)
			keep[pointer.Key], all.blobs[digest] = true, true
		}
		if err != nil && !errors.Is(err, blob.ErrNotFound) {
			return 0, err
		}
	}
	return n.expireBlobs(ctx, cutoff, func(key string) bool {
		digest := strings.TrimPrefix(key, blob.ContentPrefix+"/")
		return keep[key] || all.blobs[digest] || all.snapshots[digest] || n.backends.shared() && !ownKey().MatchString(key)
	})
}

// expireBlobs removes the blobs that are not kept, and were last used before the cutoff.
func (n *Node) expireBlobs(ctx context.Context, cutoff time.Time, isKept func(key string) bool) (int64, error) {
	var freed atomic.Int64
	removing, ctx := errgroup.WithContext(ctx)
	removing.SetLimit(n.blobsAtOnce())
	for info, err := range n.blobs.List(ctx, ".") {
		if err != nil {
			removing.Go(func() error { return err })
			break
		}
		if isKept(info.Key) || !info.Modified.Before(cutoff) {
			continue
		}
		removing.Go(func() error {
			removed, err := n.blobs.Expire(ctx, info.Key, cutoff) // It may have been used since it was listed.
			if removed {
				freed.Add(info.Size)
			}
			if errors.Is(err, blob.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	err := removing.Wait()
	return freed.Load(), err
}
