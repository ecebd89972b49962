package host

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/state/checkpoint"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/workspace"
)

// On a cluster workspaces roam: the truth is a checkpoint in the blob store, and a directory exists only on
// the host that holds the lease. A call that wrote is answered once the checkpoint has its work.
// On one machine the directory is the truth, and a checkpoint is only how a backup brings it back.

// arrivingFile marks a directory on one machine that does not have all of its checkpoint yet.
const arrivingFile = "arriving"

var errNoFiles = problem.New(http.StatusGone, "the workspace's files are not there: it was deleted, or its creation was cut short")

func (h *Host) roams() bool { return h.roamingDir != "" }

// isAway reports whether a workspace that is not open has its files, if anywhere, in a checkpoint.
func (h *Host) isAway(dir string) bool {
	_, arriving := os.Stat(filepath.Join(dir, arrivingFile))
	_, there := os.Stat(dir)
	return h.roams() || arriving == nil || there != nil
}

// restoreFromCheckpoint makes a workspace's directory from its checkpoint.
func (h *Host) restoreFromCheckpoint(ctx context.Context, dir string) (_ *lease, err error) {
	l, err := h.lease(ctx, filepath.Base(dir))
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = l.release(ctx, false)
		}
	}()
	if l.copier.Snapshot == "" {
		return nil, errors.Join(errNoFiles, tree.Remove(parked(h.worker, dir)))
	}
	if h.roams() {
		reclaimed, err := h.reclaim(l, dir)
		if err != nil || reclaimed {
			return l, err
		}
	}
	site := dir + "." + arrivingFile
	held, err := dirlock.Create(ctx, site)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	defer func() { err = errors.Join(err, tree.Remove(site)) }()
	made := filepath.Join(site, "dir")
	if err := h.restoreDir(ctx, l, made); err != nil {
		return nil, err
	}
	if err := tree.Remove(dir); err != nil {
		return nil, err
	}
	return l, os.Rename(made, dir)
}

// restoreDir makes a directory afresh from a lease's checkpoint.
func (h *Host) restoreDir(ctx context.Context, l *lease, dir string) error {
	if err := remake(dir); err != nil {
		return err
	}
	if err := l.copier.RestoreDir(ctx, dir); err != nil {
		return err
	}
	var d hosting.Definition
	if err := readJSON(filepath.Join(dir, definitionFile), &d); err != nil {
		return err
	}
	if d.Prepared.Snapshot != l.copier.Snapshot {
		d.Prepared.Snapshot = l.copier.Snapshot
		if err := writeJSON(filepath.Join(dir, definitionFile), d); err != nil {
			return err
		}
		if err := writeJSON(filepath.Join(dir, pinFile), d.Prepared.Snapshot); err != nil {
			return err
		}
	}
	if !h.roams() {
		return os.WriteFile(filepath.Join(dir, arrivingFile), nil, 0o600)
	}
	l.copier.Tenure = l.claim.Holder
	return os.WriteFile(filepath.Join(dir, tenureFile), []byte(l.copier.Tenure), 0o600)
}

func remake(dir string) error {
	if err := tree.Remove(dir); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o700)
}

// fetch starts waking a workspace that is away. Those who ask together share one try.
func (h *Host) fetch(ctx context.Context, dir string) (*space, error) {
	s, err, _ := h.fetching.Do(dir, func() (any, error) {
		h.mu.Lock()
		s := h.open[dir]
		h.mu.Unlock()
		if s != nil {
			return s, nil
		}
		l, err := h.restoreFromCheckpoint(ctx, dir)
		if err != nil {
			return s, err
		}
		h.mu.Lock()
		s, err = h.start(dir, l)
		h.mu.Unlock()
		if err != nil {
			_ = h.giveUp(ctx, dir, l)
		}
		return s, err
	})
	return s.(*space), err
}

// moveToBlobStore moves a workspace that was just built to the blob store.
func (h *Host) moveToBlobStore(ctx context.Context, dir string, d *hosting.Definition, c checkpoint.Checkpoint) error {
	l, err := h.lease(ctx, d.ID)
	if err != nil {
		return err
	}
	l.copier.Checkpoint = c.Detached()
	l.copier.Snapshot = d.Prepared.Snapshot
	err = l.save(ctx, dir)
	unpinErr := h.worker.Snapshots.Unpin(d.Prepared.Snapshot, d.ID)
	removeErr := tree.Remove(dir)
	releaseErr := l.release(ctx, false) // Only now may another host take it.
	return errors.Join(err, unpinErr, removeErr, releaseErr)
}

// forget deletes a workspace that is away, once no host has it.
func (h *Host) forget(ctx context.Context, dir string) error {
	for {
		l, err := h.lease(ctx, filepath.Base(dir))
		if problem.Is(err, http.StatusConflict) && ctx.Err() == nil {
			time.Sleep(250 * time.Millisecond)
			continue
		} else if err != nil {
			return err
		}
		// Its definition says where its volume is. If that cannot be read, it is deleted all the same.
		if l.copier.Snapshot != "" && remake(dir) == nil {
			_ = l.copier.RestoreDir(ctx, dir)
		}
		err = h.erase(context.WithoutCancel(ctx), dir, hosting.Definition{})
		if err == nil {
			err = tree.Remove(parked(h.worker, dir))
		}
		return errors.Join(err, l.release(ctx, err == nil))
	}
}

func contents(box *boxes.Box, d hosting.Definition) *checkpoint.Box {
	own := []string{"/workspace/" + d.StatePath, "/workspace/" + d.TmpPath + "/" + workspace.Direct}
	return &checkpoint.Box{Box: box.Box, Omit: own, SecretFiles: box.SecretFiles, Limit: 2 * int64(d.Order.Limits.Disk)}
}

// openRestoredBox opens the box of a workspace that was brought, with the checkpoint's files.
func (s *space) openRestoredBox(ctx context.Context, j *job.Job) (*snapshot.Snapshot, error) {
	c := &s.lease.copier
	snap, err := j.Snapshots.Fetch(ctx, c.Snapshot, j.Provider.Adopt)
	if err != nil {
		return nil, fmt.Errorf("get the workspace's snapshot: %w", err)
	}
	j.Defer(snap.Close)
	if err := j.Worker.Provider.Adopt(filepath.Join(s.dir, historyDir)); err != nil {
		return nil, err
	}
	if s.lease.reclaimed {
		s.box, err = s.host.openBox(ctx, j, snap, s.dir, s.Definition)
		return snap, err
	}
	for age := checkpoint.Stale; age != checkpoint.Current; {
		if s.box, err = s.host.openBox(ctx, j, snap, s.dir, s.Definition); err != nil {
			return nil, err
		}
		// A volume may have outlasted the last host, and be newer than the checkpoint, or older.
		switch age, err = c.Age(ctx, *contents(s.box, s.Definition)); {
		case err == nil && age == checkpoint.Blank:
			age, err = checkpoint.Current, c.RestoreBox(ctx, *contents(s.box, s.Definition))
		case err == nil && age == checkpoint.Stale:
			err = s.dropBox(ctx, j)
		}
		if err != nil {
			return nil, err
		}
	}
	if s.host.roams() { // Until the checkpoint has the box's lineage, its volume would pass for stale.
		return snap, s.lease.save(ctx, s.dir)
	}
	if err := j.Snapshots.Pin(snap.Key, s.ID); err != nil {
		return nil, err
	}
	if err := s.finishRestore(ctx); err != nil {
		return nil, err
	}
	return snap, s.lease.release(ctx, true)
}

// finishRestore makes the directory of a restored workspace the truth, so its files must be on the disk first.
func (s *space) finishRestore(ctx context.Context) error {
	for _, root := range []string{sandbox.Workspace, sandbox.Home} {
		if err := s.box.Sync(ctx, root); err != nil {
			return err
		}
	}
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := atomicfile.SyncDisk(dir); err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(s.dir, arrivingFile)); err != nil {
		return err
	}
	return dir.Sync()
}

// dropBox removes the box, with its volumes.
func (s *space) dropBox(ctx context.Context, j *job.Job) error {
	if err := s.box.Close(); err != nil {
		return err
	}
	if err := j.Provider.Reap(ctx, filepath.Join(s.dir, boxDir), s.ID); err != nil {
		return err
	}
	return tree.Remove(filepath.Join(s.dir, boxDir))
}

// save brings a roaming workspace's checkpoint up to date.
func (s *space) save(ctx context.Context) error { return s.saveFiles(ctx, "") }

// saveTurn is save at the end of a turn. If all that has happened since the last is that one file was
// written, it does not look at the others, however many they are.
func (s *space) saveTurn(ctx context.Context, own *turn) error {
	if !s.host.roams() {
		return nil
	}
	secret := slices.ContainsFunc(s.Order.Overrides.Files, func(f order.File) bool { return f.Path == own.putFile }) // It may be one to omit.
	only := ""
	if s.turns.savedAll && own.putFile != "" && !secret {
		only = sandbox.Workspace + "/" + own.putFile
	}
	err := s.saveFiles(ctx, only)
	s.turns.savedAll = err == nil
	return err
}

func (s *space) saveFiles(ctx context.Context, only string) error {
	if !s.host.roams() {
		return nil
	}
	ctx, cancel := job.Saving(ctx)
	defer cancel()
	box := contents(s.box, s.Definition)
	box.Only = only
	if err := s.lease.saveWork(ctx, s.dir, box); err != nil {
		return problem.New(http.StatusServiceUnavailable, "the workspace could not be saved, so its newest work is only on the node %s: %v", hostname(), err)
	}
	return nil
}

// leaveNode ends the lease of a workspace that has closed.
func (s *space) leaveNode(ctx context.Context) error {
	if s.lease == nil {
		return nil
	}
	return s.host.giveUp(ctx, s.dir, s.lease)
}

// giveUp gives a workspace up. The directory of one that roams goes too, but only if the checkpoint has its work.
func (h *Host) giveUp(ctx context.Context, dir string, l *lease) (err error) {
	if l.failure() != nil {
		err = park(h.worker, dir)
	} else if h.roams() {
		err = tree.Remove(dir)
	}
	if l.lost.Err() == nil {
		err = errors.Join(err, l.release(ctx, false))
	}
	return err
}

// Sweep removes what the boxes of a dead host's roaming workspaces left outside its directory. Their volumes
// stay, and so do the directories that it had failed to save.
func Sweep(w *job.Worker, roamingDir string) (err error) {
	entries, _ := os.ReadDir(roamingDir)
	for _, e := range entries {
		dir := filepath.Join(roamingDir, e.Name())
		reapErr := w.Provider.Reap(context.Background(), filepath.Join(dir, boxDir), "")
		unpinErr := w.Snapshots.UnpinEverywhere(e.Name())
		parkErr := parkIfUnsaved(w, dir)
		err = errors.Join(err, reapErr, unpinErr, parkErr)
	}
	return err
}
