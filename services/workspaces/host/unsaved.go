package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/pkg/problem"
)

// When a roaming workspace cannot be saved, its directory has the only copy of its newest work. The
// checkpoint is marked so, which keeps other nodes from waking it. When it closes, the directory is
// parked where it outlasts the process, and this node goes on trying to save it.

const (
	// tenureFile holds the checkpoint's Tenure. While the two agree, no other node has had the workspace since.
	tenureFile = "tenure"
	// unsavedFile is its name while the last save has failed. A rename works on a full disk.
	unsavedFile = "unsaved"

	retrySaveEvery = time.Minute
	// supersededInfix is in the name of a parked directory whose workspace went on without it, before the time of that.
	supersededInfix = ".superseded-"
	supersededLife  = 7 * 24 * time.Hour
)

// parking is beside the snapshots, which outlast the process too.
func parking(w *job.Worker) string { return filepath.Join(filepath.Dir(w.Snapshots.Dir), "unsaved") }

func parked(w *job.Worker, dir string) string {
	return filepath.Join(parking(w), filepath.Base(dir))
}

func park(w *job.Worker, dir string) error {
	if err := os.MkdirAll(parking(w), 0o700); err != nil {
		return err
	}
	if err := supersede(parked(w, dir)); err != nil { // Another process on this node left an earlier one.
		return err
	}
	return os.Rename(dir, parked(w, dir))
}

// parkIfUnsaved is for a directory that no open workspace has.
func parkIfUnsaved(w *job.Worker, dir string) error {
	if _, err := os.Stat(filepath.Join(dir, unsavedFile)); err != nil {
		return tree.IgnoreMissing(err)
	}
	return park(w, dir)
}

func supersede(dir string) error {
	aside := dir + supersededInfix + strconv.FormatInt(time.Now().UnixNano(), 10)
	if err := os.Rename(dir, aside); err != nil {
		return tree.IgnoreMissing(err)
	}
	slog.Warn("a workspace went on without files that could not be saved; they are kept for a week", "workspace", filepath.Base(dir), "path", aside)
	return nil
}

// reclaim makes a parked directory the workspace's again, and reports whether it had one to go on from.
// It refuses a workspace whose newest files are on another node.
func (h *Host) reclaim(l *lease, dir string) (bool, error) {
	if err := parkIfUnsaved(h.worker, dir); err != nil {
		return false, err
	}
	from := parked(h.worker, dir)
	tenure, err := os.ReadFile(filepath.Join(from, unsavedFile))
	if errors.Is(err, fs.ErrNotExist) {
		tenure, err = os.ReadFile(filepath.Join(from, tenureFile))
	}
	if tree.IgnoreMissing(err) != nil {
		return false, err
	}
	if len(tenure) > 0 && string(tenure) == l.copier.Tenure {
		if err := os.MkdirAll(h.roamingDir, 0o700); err != nil {
			return false, err
		}
		l.reclaimed, l.unsaved = true, errors.New("it was closed before it could be saved")
		return true, os.Rename(from, dir)
	}
	if err := supersede(from); err != nil {
		return false, err
	}
	if u := l.copier.Unsaved; u != nil {
		return false, problem.New(http.StatusServiceUnavailable, "the workspace cannot wake elsewhere, since %s. "+
			"Start that node again, or give the files up with: drydock workspace discard %s", u, l.claim.Workspace)
	}
	return false, nil
}

// errUnsaved tells whoever suspended a workspace that its last save failed, if it did.
func (s *space) errUnsaved() error {
	if !s.host.roams() || s.lease.failure() == nil {
		return nil
	}
	return problem.New(http.StatusServiceUnavailable, "the workspace's processes have ended, but it could not be saved: %v. "+
		"Its files stay on the node %s, which keeps trying, and only there can it wake until then", s.lease.failure(), hostname())
}

func hostname() string {
	name, _ := os.Hostname()
	return name
}

// KeepSaving tries again to save the roaming workspaces that could not be, also by an earlier process, until ctx ends.
func (h *Host) KeepSaving(ctx context.Context) {
	for h.roams() {
		if err := h.saveUnsaved(ctx); err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "could not save a workspace, whose files stay on this node", "error", err)
		}
		if !sleep.For(ctx, retrySaveEvery) {
			return
		}
	}
}

func (h *Host) saveUnsaved(ctx context.Context) error {
	if err := os.MkdirAll(parking(h.worker), 0o700); err != nil { // When it is needed, the disk may be full.
		return err
	}
	entries, err := os.ReadDir(parking(h.worker))
	failures, ids := []error{err}, h.openAndUnsaved()
	for _, e := range entries {
		id, when, isSuperseded := strings.Cut(e.Name(), supersededInfix)
		if !isSuperseded {
			ids = append(ids, id)
		} else if nanos, err := strconv.ParseInt(when, 10, 64); err == nil && time.Since(time.Unix(0, nanos)) > supersededLife {
			failures = append(failures, tree.Remove(filepath.Join(parking(h.worker), e.Name())))
		}
	}
	for _, id := range ids {
		// It may have been deleted, or be open on another node.
		if err := h.saveAgain(ctx, id); err != nil && !problem.Is(err, http.StatusGone) && !problem.Is(err, http.StatusConflict) {
			failures = append(failures, fmt.Errorf("%s: %w", id, err))
		}
	}
	return errors.Join(failures...)
}

func (h *Host) openAndUnsaved() (ids []string) {
	entries, _ := os.ReadDir(h.roamingDir) // There is none until a workspace has been opened.
	for _, e := range entries {
		if _, err := os.Stat(filepath.Join(h.roamingDir, e.Name(), unsavedFile)); err == nil {
			ids = append(ids, e.Name())
		}
	}
	return ids
}

func (h *Host) saveAgain(ctx context.Context, id string) error {
	s, err := h.enter(ctx, filepath.Join(h.roamingDir, id))
	if err != nil {
		return err
	}
	defer s.leave()
	ctx, cancel := s.bound(ctx)
	defer cancel()
	return s.atRest(ctx, func() error { return nil })
}
