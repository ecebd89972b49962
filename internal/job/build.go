package job

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

const (
	// snapshotFormat goes into every key. Raise it when the same inputs would build something else.
	snapshotFormat = 4
	// recentlyUsed is how long a snapshot is safe from the size cap, so that it outlasts the gaps
	// between a run's stages. One that is evicted all the same is built again.
	recentlyUsed = 2 * time.Minute
)

// Prepare pins the order's source, and returns its snapshot, which it builds if no run has yet.
func (j *Job) Prepare(ctx context.Context) (*snapshot.Snapshot, run.Prepared, error) {
	snap, prepared, err := j.prepareShared(ctx, j.Order.WorkspaceSource)
	if err != nil || j.Order.Bootstrap == nil {
		return snap, prepared, err
	}
	own, err := j.bootstrapped(ctx, digest.Of(snap.Key, j.Run), func() (*snapshot.Snapshot, error) { return snap, nil })
	if err == nil {
		prepared.Snapshot = own.Key
	}
	return own, prepared, err
}

// prepareShared is Prepare up to the bootstrap, and so gives what runs can share.
func (j *Job) prepareShared(ctx context.Context, from order.Source) (*snapshot.Snapshot, run.Prepared, error) {
	var snap *snapshot.Snapshot
	var err error
	resolved := source.Resolved{Pinned: from}
	if from.Type == order.SourceTemplate {
		snap, err = j.prepareTemplate(ctx, from)
	} else if resolved, err = j.resolve(ctx, from); err != nil {
		err = sourceFault(err)
	} else {
		snap, err = j.prepareSource(ctx, resolved)
	}
	if err != nil {
		return nil, run.Prepared{}, err
	}
	return snap, run.Prepared{Snapshot: snap.Key, Source: resolved.Pinned, Branch: resolved.Branch, BaseCommit: snap.Commit, Template: j.Prepared.Template}, nil
}

// Snapshot returns the snapshot that the run was prepared with. If this node lacks it, it is
// downloaded, or else built from the pinned source.
func (j *Job) Snapshot(ctx context.Context) (*snapshot.Snapshot, error) {
	if j.Stage != run.Materialize && j.Stage != run.Host { // Those see to it that the other nodes can get it too.
		if snap, err := j.Snapshots.Open(ctx, j.Prepared.Snapshot); err == nil {
			j.Defer(snap.Close)
			return snap, nil
		}
	}
	if j.Order.Bootstrap != nil {
		return j.bootstrapped(ctx, j.Prepared.Snapshot, func() (*snapshot.Snapshot, error) {
			snap, _, err := j.prepareShared(ctx, j.Prepared.Source)
			return snap, err
		})
	}
	return j.ensure(ctx, j.Prepared.Snapshot, j.Prepared.Source, nil)
}

func (j *Job) snapshotKey(ctx context.Context, sourceKey string) (string, error) {
	mirrors, err := j.Registries()
	if err != nil {
		j.Log.Printf("ignored: %v", err)
	}
	toolchains, err := j.fingerprint(ctx)
	if err != nil {
		return "", err
	}
	files, err := j.digestFiles(ctx, j.plainFiles())
	o := j.Order
	outside := slices.DeleteFunc(slices.Clone(o.Secrets), func(s order.Secret) bool { return s.Host == "" })
	// These go through an order's JSON, in which an empty list or map is the same as none.
	environment := order.Order{Setup: o.Setup, Overrides: order.Environment{Env: o.Overrides.Env, InitCommands: o.Overrides.InitCommands}, Network: o.Network, Secrets: outside}
	return digest.Of(snapshotFormat, j.Project, sourceKey, toolchains, mirrors.Env, mirrors.Files, files, environment, j.takesTemplate()), err
}

func (j *Job) digestFiles(ctx context.Context, files []order.File) (string, error) {
	h := sha256.New()
	for _, f := range files {
		fmt.Fprintf(h, "%q %o %s\n", f.Path, f.Mode, f.Source.SHA256)
		if f.Source.Kind == order.FileDocument {
			continue
		}
		content, err := j.Content(ctx, f)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(h, content.Size())
		if _, err := io.Copy(h, content); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(h.Sum(nil)), nil
}

func (j *Job) plainFiles() []order.File {
	return slices.DeleteFunc(slices.Clone(j.Order.Overrides.Files), isSecret)
}

// ensure resolves the source only if it has to build, unless that was done already.
func (j *Job) ensure(ctx context.Context, key string, from order.Source, resolved *source.Resolved) (*snapshot.Snapshot, error) {
	built := false
	snap, err := j.Snapshots.Ensure(ctx, key, func(s *snapshot.Snapshot) error {
		built = true
		if resolved == nil {
			pinned, err := j.resolve(ctx, from)
			resolved = &pinned
			if err != nil {
				return sourceFault(err)
			}
		}
		return j.build(ctx, s, from, *resolved)
	}, func(dir string) error {
		built = true
		return j.Provider.Adopt(dir)
	})
	if err != nil {
		return nil, err
	}
	j.Defer(snap.Close)
	if built {
		_, err := j.Snapshots.Trim(j.Snapshots.MaxBytes, func(e snapshot.Entry) bool { return time.Since(e.Used) < recentlyUsed })
		if _, sourcesErr := source.Trim(j.Fetcher.CacheDir, j.Snapshots.MaxBytes/2); err != nil || sourcesErr != nil {
			slog.WarnContext(ctx, "the cache is over its cap", "error", errors.Join(err, sourcesErr))
		}
	}
	return snap, nil
}

func (j *Job) build(ctx context.Context, s *snapshot.Snapshot, from order.Source, resolved source.Resolved) error {
	toolchains, err := j.fingerprint(ctx)
	if err != nil {
		return err
	}
	s.Origin = digest.Of(j.Project, resolved.Origin, toolchains)
	if from := j.Order.WorkspaceSource; from.Type != order.SourceGit || from.Commit == "" {
		s.Line = from.Type + " " + resolved.Branch
	}
	earlier, changed, err := j.checkOut(ctx, s, resolved)
	if err != nil {
		return err
	}
	if from.Type == order.SourceTemplate {
		if err := keepModes(s, from); err != nil {
			return err
		}
	}
	if err := j.survey(s); err != nil {
		return err
	}
	if s.Defaults.Template != "" && from.Type != order.SourceTemplate && j.takesTemplate() {
		return &namesTemplate{s.Defaults}
	}
	if from.Type != order.SourceTemplate && j.takesDevcontainer() {
		if err := j.findDevcontainer(s); err != nil {
			return err
		}
	}
	if err := j.RequireChecks(s); err != nil {
		return err
	}
	if borrowed, err := j.borrowSetup(ctx, s, from); borrowed || err != nil {
		return err
	}
	first, setup := j.Order.Overrides.InitCommands, j.setupCommands(s, s.Detected)
	if reused, err := j.reuseSetup(ctx, s, earlier, changed, setup); reused || err != nil {
		return err
	}
	if err := j.seed(ctx, s); err != nil {
		return err
	}
	if err := j.Provider.Adopt(s.Dir); err != nil {
		return fmt.Errorf("hand the snapshot to the provider: %w", err)
	}
	mirrors := j.mirrors()
	if len(first)+len(setup)+len(j.plainFiles())+len(mirrors.Files) == 0 {
		return nil
	}
	box, err := j.Open(ctx, "setup", s, Access{forSnapshot: true})
	if err != nil {
		return err
	}
	defer box.Close() // Before the half-built snapshot is removed from under it.
	err = box.install(ctx)
	if failed, ok := errors.AsType[*SetupError](err); ok {
		return run.Abort(run.ReasonSetup, "%v", failed)
	} else if err != nil {
		return err
	}
	return box.Commit(ctx)
}

// survey reads what the base commit says about itself, before any of its code has run.
func (j *Job) survey(s *snapshot.Snapshot) error {
	root, err := os.OpenRoot(s.Workspace())
	if err != nil {
		return err
	}
	defer root.Close()
	s.Detected = ecosystem.Detect(root.FS(), j.Order.WorkspaceSource.Sparse)
	f, err := root.Open(order.DefaultsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var data []byte
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, input.MaxBytes+1))
	}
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
