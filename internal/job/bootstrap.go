package job

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// bootstrapped returns a snapshot that is one run's alone: the shared one, by hard links, with what the
// order's bootstrap wrote. So the agent, the baseline and the checks all start from the very same files.
func (j *Job) bootstrapped(ctx context.Context, key string, shared func() (*snapshot.Snapshot, error)) (*snapshot.Snapshot, error) {
	snap, err := j.Snapshots.Ensure(ctx, key, func(s *snapshot.Snapshot) error {
		base, err := shared()
		if err != nil {
			return err
		}
		s.Meta = base.Meta
		s.Origin, s.Line, s.Recipe, s.Intact = "run "+j.Run, "", "", false // No other snapshot may take anything from it.
		err = tree.Link(base.Workspace(), s.Workspace())
		if err == nil {
			err = tree.Link(base.Home(), s.Home())
		}
		if err == nil {
			err = tree.Link(base.Base().GitDir, s.Base().GitDir)
		}
		if err == nil && len(s.Replaced)+len(s.Init.Replaced) > 0 {
			err = tree.Link(base.Originals(), s.Originals())
		}
		if err != nil {
			return err
		}
		if err := j.Provider.Adopt(s.Dir); err != nil {
			return err
		}
		return j.bootstrap(ctx, s)
	}, j.Provider.Adopt)
	if err == nil {
		j.Defer(snap.Close)
	}
	return snap, err
}

func (j *Job) bootstrap(ctx context.Context, s *snapshot.Snapshot) error {
	box, err := j.Open(ctx, "bootstrap", s, Access{forSnapshot: true})
	if err != nil {
		return err
	}
	defer box.Close()
	b := j.Order.Bootstrap
	box.env = slices.Concat(box.env, j.executionEnv(), []string{"DRYDOCK_RUN_ID=" + j.Run, "DRYDOCK_ARTIFACT_DIR=" + sandbox.Artifacts})
	if box.last, err = box.WriteGivenFiles(ctx, b.Env, b.Files); err != nil {
		return err
	}
	limited, cancel := context.WithTimeoutCause(ctx, time.Duration(b.Timeout), run.Abort(run.ReasonSetup, "the bootstrap took longer than its timeout, %s", time.Duration(b.Timeout)))
	defer cancel()
	err = box.SetUp(limited, []order.Command{b.Command})
	if failed, ok := errors.AsType[*SetupError](err); ok {
		err = run.Abort(run.ReasonSetup, "the bootstrap `%s` exited with %d:\n%s", b.Command, failed.ExitCode, failed.Output)
	}
	// Only logs outlast the stage.
	h := harvest{Job: j, room: maxArtifactBytes}
	err = cmp.Or(err, h.fetch(ctx, box, sandbox.Artifacts, []string{"**"}))
	j.Result.Logs, j.Result.Files = append(j.Result.Logs, j.Result.Files...), nil
	if err != nil {
		return err
	}
	if err = box.absorb(ctx); err == nil && j.Stage == run.Materialize { // And not a later stage that lost the snapshot.
		err = box.ShowToWitness(ctx)
	}
	if err != nil {
		return err
	}
	return box.commitOverSetup(ctx)
}

// commitOverSetup commits the box, and notes what it wrote over the work of setup and the init commands.
// A verifier that runs those again can then put it back.
func (b *Box) commitOverSetup(ctx context.Context) error {
	inWorkspace, err := b.Written(ctx, sandbox.Workspace)
	if err != nil {
		return err
	}
	atHome, err := b.Written(ctx, sandbox.Home, ecosystem.Caches()...)
	if err != nil {
		return err
	}
	s := b.snapshot
	for _, e := range inWorkspace {
		if sandbox.InGit(e.Path) { // Its history may build on theirs, and the change's commit builds on it.
			s.Step, s.Init = s.OutsideGit(), s.Init.OutsideGit()
			break
		}
	}
	for _, e := range inWorkspace {
		if e.Kind != sandbox.Special && (s.Wrote(e.Path) || s.Init.Wrote(e.Path)) {
			s.Overlaid = append(s.Overlaid, e.Path)
		}
	}
	for _, e := range atHome {
		if e.Kind != sandbox.Special && (s.MadeAtHome(e.Path) || s.Init.MadeAtHome(e.Path)) {
			s.HomeOverlaid = append(s.HomeOverlaid, e.Path)
		}
	}
	return b.Commit(ctx)
}

// absorb makes what the box has written part of the tree that changes are made against.
func (b *Box) absorb(ctx context.Context) error {
	patch, err := b.job.Temp()
	if err != nil {
		return err
	}
	s := b.snapshot
	report, err := change.Capture(ctx, b.Box, s.Base(), change.Rules{Generated: s.Detected.Generated, Secrets: b.job.Secrets, FilesOnly: true}, b.job.Scratch, patch)
	switch {
	case err != nil:
		return err
	case len(report.TooLarge) > 0:
		return run.Abort(run.ReasonSetup, "the bootstrap wrote more than %d MiB that git would track; add these to .gitignore: %s", change.MaxBytes>>20, Some(report.TooLarge))
	case len(report.Files) == 0:
		return nil
	}
	if _, err = patch.Seek(0, io.SeekStart); err == nil {
		s.Tree, err = change.Absorb(ctx, s.Base(), b.job.Scratch, patch)
	}
	return err
}

// WriteGivenFiles writes files below order.GivenDir, which no snapshot or change holds, and returns env as a list.
func (b *Box) WriteGivenFiles(ctx context.Context, env map[string]string, files []order.File) (list []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	for _, f := range files {
		content, err := b.job.Content(ctx, f)
		if err != nil {
			return nil, err
		}
		name := path.Join(path.Base(order.GivenDir), f.Path)
		if err := b.Put(ctx, sandbox.Control, func(w *tar.Writer) error { return addFile(w, name, int64(f.Mode), content.Size(), content) }); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// executionEnv tells a box its place in a suite. Its output directory is its own, so that it reaches no other execution's.
func (j *Job) executionEnv() (env []string) {
	e := j.Order.Execution
	if e == nil {
		return nil
	}
	for _, v := range []string{"WORKSPACE=" + sandbox.Workspace, "CASE_ID=" + e.Case, "RUNNER_ID=" + e.Runner, "OUTPUT_DIR=" + sandbox.Artifacts, "ARTIFACT_DIR=" + sandbox.Artifacts} {
		env = append(env, "DRYDOCK_"+v, "SKILLGYM_"+v)
	}
	return env
}

// Witness is shown a box once a bootstrap or an agent has finished in it. Only a command's own node has one.
type Witness func(ctx context.Context, j *Job, box *sandbox.Box, snap *snapshot.Snapshot) error

// ShowToWitness lets the worker's witness see the box.
func (b *Box) ShowToWitness(ctx context.Context) error {
	if b.job.Witness == nil {
		return nil
	}
	return b.job.Witness(ctx, b.job, b.Box, b.snapshot)
}
