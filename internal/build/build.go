// Package build turns a source into a snapshot: its files, then the order's, then what setup installs.
//
// A snapshot is built once for each key (key.go). A new one takes what it may from an earlier one: files and
// setup's products (reuse.go), or at least its downloads (seed.go) and what it compiled (forebear.go, standard.go).
// Any stage may build one that was evicted.
package build

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/build/ciconfig"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/build/versions"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// recentlyUsed is how long a snapshot is safe from the size cap, so that it outlasts the gaps
// between a run's stages. One that is evicted all the same is built again.
const recentlyUsed = 2 * time.Minute

// Builder gets a job its snapshot.
type Builder struct {
	*job.Job
	// NeedsChecks refuses a source that has nothing to check, before its setup runs.
	NeedsChecks bool

	declinedDevcontainer bool // Its image cannot be had, or would not serve.
}

// Prepare pins the order's source, and returns its snapshot, which it builds if no run has yet.
func (b *Builder) Prepare(ctx context.Context) (*snapshot.Snapshot, run.Prepared, error) {
	if b.Prepared.Snapshot != "" { // The job goes on from another's change, so it needs the same base.
		snap, err := b.prepareAgain(ctx)
		return snap, b.Prepared, err
	}
	snap, prepared, err := b.prepareShared(ctx, b.Order.WorkspaceSource)
	if err != nil || b.Order.Bootstrap == nil {
		return snap, prepared, err
	}
	own, err := b.bootstrapped(ctx, digest.Of(snap.Key, b.Run), func() (*snapshot.Snapshot, error) { return snap, nil })
	if err == nil {
		prepared.Snapshot = own.Key
	}
	return own, prepared, err
}

// prepareShared is Prepare up to the bootstrap, and so gives what runs can share.
func (b *Builder) prepareShared(ctx context.Context, from order.Source) (*snapshot.Snapshot, run.Prepared, error) {
	var snap *snapshot.Snapshot
	var err error
	resolved := source.Resolved{Pinned: from}
	if from.Type == order.SourceTemplate {
		snap, err = b.prepareTemplate(ctx, from)
	} else if resolved, err = b.resolve(ctx, from); err != nil {
		err = sourceFault(err)
	} else {
		snap, err = b.prepareSource(ctx, resolved)
	}
	if err != nil {
		return nil, run.Prepared{}, err
	}
	b.settleLimits(snap)
	if err := b.settleServices(ctx, snap); err != nil {
		return nil, run.Prepared{}, err
	}
	return snap, run.Prepared{
		Snapshot: snap.Key, Source: resolved.Pinned, Branch: resolved.Branch, BaseCommit: snap.Commit,
		Template: b.Prepared.Template, Services: b.Prepared.Services, Limits: b.Prepared.Limits,
	}, nil
}

// Snapshot returns the snapshot that a run was prepared with, for a stage that works on it.
func Snapshot(ctx context.Context, j *job.Job) (*snapshot.Snapshot, error) {
	if snap, err := j.Snapshots.Open(ctx, j.Prepared.Snapshot); err == nil {
		j.Defer(snap.Close)
		return snap, nil
	}
	return (&Builder{Job: j, NeedsChecks: true}).prepareAgain(ctx)
}

// prepareAgain downloads the job's snapshot if this node lacks it, or else builds it from the pinned source.
// It sees to it that the other nodes can get it too.
func (b *Builder) prepareAgain(ctx context.Context) (*snapshot.Snapshot, error) {
	if b.Order.Bootstrap != nil {
		return b.bootstrapped(ctx, b.Prepared.Snapshot, func() (*snapshot.Snapshot, error) {
			snap, _, err := b.prepareShared(ctx, b.Prepared.Source)
			return snap, err
		})
	}
	return b.ensure(ctx, b.Prepared.Snapshot, b.Prepared.Source)
}

// ensure resolves the source only if it has to build.
func (b *Builder) ensure(ctx context.Context, key string, from order.Source) (*snapshot.Snapshot, error) {
	return b.cached(ctx, key, func(s *snapshot.Snapshot) error {
		resolved, err := b.resolve(ctx, from)
		if err != nil {
			return sourceFault(err)
		}
		files, err := b.writeFiles(ctx, s, from, resolved)
		if err != nil {
			return err
		}
		return b.setUp(ctx, s, from, files)
	})
}

// cached returns the snapshot with a key, and has build make it if there is none. It is closed when the job ends.
func (b *Builder) cached(ctx context.Context, key string, build func(*snapshot.Snapshot) error) (*snapshot.Snapshot, error) {
	added := false
	snap, err := b.Snapshots.Ensure(ctx, key, func(s *snapshot.Snapshot) error {
		added = true
		return build(s)
	}, func(dir string) error {
		added = true
		return b.Provider.Adopt(dir)
	})
	if err != nil {
		return nil, err
	}
	b.Defer(snap.Close)
	if added {
		TrimCaches(ctx, b.Job)
	} else if b.Stage == run.Materialize {
		b.Reused("the snapshot")
	}
	return snap, nil
}

// TrimCaches brings the node's caches back under their cap, after a job has added to them.
func TrimCaches(ctx context.Context, j *job.Job) {
	_, snapshotsErr := j.Snapshots.Trim(j.Snapshots.MaxBytes, func(e snapshot.Entry) bool { return time.Since(e.Used) < recentlyUsed })
	_, sourcesErr := source.Trim(j.Fetcher.CacheDir, j.Snapshots.MaxBytes/2)
	if err := errors.Join(snapshotsErr, sourcesErr); err != nil {
		slog.WarnContext(ctx, "the cache is over its cap", "error", err)
	}
}

// writeFiles is the first half of a build, in which none of the source's code runs.
func (b *Builder) writeFiles(ctx context.Context, s *snapshot.Snapshot, from order.Source, resolved source.Resolved) (files checkedOut, err error) {
	toolchains, err := b.fingerprint(ctx)
	if err != nil {
		return files, err
	}
	s.Origin = digest.Of(b.Project, resolved.Origin, toolchains)
	if asked := b.Order.WorkspaceSource; asked.Type != order.SourceGit || asked.Commit == "" {
		s.Line = asked.Type + " " + resolved.Branch
	}
	if files, err = b.checkOut(ctx, s, resolved); err != nil {
		return files, err
	}
	if from.Type == order.SourceTemplate {
		if err := keepModes(s, from); err != nil {
			return files, err
		}
	}
	return files, b.survey(s)
}

// setUp is the second half. It runs the init commands and setup, unless an earlier snapshot has their work.
func (b *Builder) setUp(ctx context.Context, s *snapshot.Snapshot, from order.Source, files checkedOut) error {
	if err := b.RequireChecks(s); err != nil {
		return err
	}
	b.settleLimits(s)
	if borrowed, err := b.borrowSetup(ctx, s, from); borrowed || err != nil {
		return err
	}
	first, setup := b.Order.Overrides.InitCommands, b.SetupCommands(s, s.Detected)
	reused, err := b.reuseSetup(ctx, s, files.earlier, files.changed, setup)
	if err == nil && !reused {
		err = b.seed(ctx, s)
	}
	if err != nil {
		return err
	}
	if err := b.inherit(ctx, s, files, !reused && len(first)+len(setup) > 0); err != nil {
		return err
	}
	if err := b.Provider.Adopt(s.Dir); err != nil {
		return fmt.Errorf("hand the snapshot to the provider: %w", err)
	}
	if reused || len(first)+len(setup)+len(b.PlainFiles())+len(b.Mirrors().Files) == 0 && !asksForTools(s) {
		return nil
	}
	return b.runSetup(ctx, s)
}

func (b *Builder) runSetup(ctx context.Context, s *snapshot.Snapshot) error {
	if err := b.settleServices(ctx, s); err != nil {
		return err
	}
	box, err := boxes.Open(ctx, b.Job, "setup", s, boxes.Access{ForSnapshot: true})
	if err != nil {
		return err
	}
	defer box.Close() // Before the half-built snapshot is removed from under it.
	if err := b.chooseVersions(ctx, box, s); err != nil {
		return err
	}
	err = b.install(ctx, box, s)
	if failed, ok := errors.AsType[*boxes.SetupError](err); ok {
		return run.Abort(run.ReasonSetup, "%s", strings.Join(append([]string{failed.Error()}, s.Tools.Notes...), "\n"))
	} else if err != nil {
		return err
	}
	if err := findMissing(ctx, box, s); err != nil {
		return err
	}
	if err := box.Commit(ctx); err != nil {
		return err
	}
	return s.DateCaches()
}

// survey reads what the base commit says about itself, before any of its code has run.
func (b *Builder) survey(s *snapshot.Snapshot) error {
	root, err := os.OpenRoot(s.Workspace())
	if err != nil {
		return err
	}
	defer root.Close()
	s.Detected = ecosystem.Detect(root.FS(), b.Order.WorkspaceSource.Sparse)
	s.Tools.Wanted = versions.Wanted(root.FS())
	s.CI = ciconfig.Services(root.FS())
	f, err := root.Open(order.DefaultsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return run.Abort(run.ReasonSetup, "%v", err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, input.MaxBytes+1))
	if err == nil {
		s.Defaults, err = order.ParseDefaults(data)
	}
	if err != nil {
		return run.Abort(run.ReasonSetup, "%v", err)
	}
	return nil
}

func sourceFault(err error) error {
	if _, ok := errors.AsType[*run.Fault](err); ok {
		return err
	}
	if _, ok := errors.AsType[*source.Error](err); ok {
		return run.Abort(run.ReasonSource, "%v", err)
	}
	return run.Transient(run.ReasonSource, err)
}

// RequireChecks refuses a run that has nothing to check, unless it said so itself.
func (b *Builder) RequireChecks(snap *snapshot.Snapshot) error {
	if b.NeedsChecks && b.Order.Checks == nil && len(b.Checks(snap)) == 0 {
		b.LogDetection(snap)
		return run.Abort(run.ReasonNoChecks, "found no tests to run; give a check, like checks: [{command: make test}] or --check 'make test', or write checks: [] to run unverified")
	}
	return nil
}
