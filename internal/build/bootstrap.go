package build

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// bootstrapped returns a snapshot that is one run's alone: the shared one, by hard links, with what the
// order's bootstrap wrote. So the agent, the baseline and the checks all start from the very same files.
func (b *Builder) bootstrapped(ctx context.Context, key string, shared func() (*snapshot.Snapshot, error)) (*snapshot.Snapshot, error) {
	snap, err := b.Snapshots.Ensure(ctx, key, func(s *snapshot.Snapshot) error {
		base, err := shared()
		if err != nil {
			return err
		}
		s.Meta = base.Meta
		s.Origin, s.Line, s.Recipe, s.Intact = "run "+b.Run, "", "", false // No other snapshot may take anything from it.
		s.Forebears = nil                                                  // What sets it apart from them is no longer known.
		if err := linkAll(base, s); err != nil {
			return err
		}
		if err := b.Provider.Adopt(s.Dir); err != nil {
			return err
		}
		return b.bootstrap(ctx, s)
	}, b.Provider.Adopt)
	if err == nil {
		b.Defer(snap.Close)
	}
	return snap, err
}

// linkAll gives a snapshot the files of another, by hard links.
func linkAll(from, to *snapshot.Snapshot) error {
	dirs := map[string]string{from.Workspace(): to.Workspace(), from.Home(): to.Home(), from.Base().GitDir: to.Base().GitDir}
	if len(from.Replaced)+len(from.Init.Replaced) > 0 {
		dirs[from.Originals()] = to.Originals()
	}
	for source, target := range dirs {
		if err := tree.Link(source, target); err != nil {
			return err
		}
	}
	return nil
}

func (b *Builder) bootstrap(ctx context.Context, s *snapshot.Snapshot) error {
	box, err := boxes.Open(ctx, b.Job, "bootstrap", s, boxes.Access{ForSnapshot: true})
	if err != nil {
		return err
	}
	defer box.Close()
	if err := box.PrepareBootstrap(ctx); err != nil {
		return err
	}
	command, timeout := b.Order.Bootstrap.Command, time.Duration(b.Order.Bootstrap.Timeout)
	limited, cancel := context.WithTimeoutCause(ctx, timeout, run.Abort(run.ReasonSetup, "the bootstrap took longer than its timeout, %s", timeout))
	defer cancel()
	served, err := box.SetUpNoting(limited, []order.Command{command})
	if len(served) > 0 {
		b.Log.Printf("what the bootstrap stored in a service is not kept: each sandbox's services start empty")
	}
	if failed, ok := errors.AsType[*boxes.SetupError](err); ok {
		err = run.Abort(run.ReasonSetup, "the bootstrap `%s` exited with %d:\n%s", command, failed.ExitCode, failed.Output)
	}
	keepErr := box.KeepArtifactDir(ctx)
	b.Result.Logs, b.Result.Files = append(b.Result.Logs, b.Result.Files...), nil // Only logs outlast the stage.
	if err := cmp.Or(err, keepErr); err != nil {
		return err
	}
	if err := b.absorb(ctx, box, s); err != nil {
		return err
	}
	if b.Stage == run.Materialize { // And not a later stage that lost the snapshot.
		if err := box.ShowToWitness(ctx); err != nil {
			return err
		}
	}
	return commitOverSetup(ctx, box, s)
}

// commitOverSetup commits the box, and notes what it wrote over the work of setup and the init commands.
// A verifier that runs those again can then put it back.
func commitOverSetup(ctx context.Context, box *boxes.Box, s *snapshot.Snapshot) error {
	inWorkspace, err := box.Written(ctx, sandbox.Workspace)
	if err != nil {
		return err
	}
	atHome, err := box.Written(ctx, sandbox.Home, ecosystem.Caches()...)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(sandbox.Paths(inWorkspace), sandbox.InGit) { // Its history may build on theirs, and the change's commit builds on it.
		s.Step, s.Init = s.OutsideGit(), s.Init.OutsideGit()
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
	return box.Commit(ctx)
}

// absorb makes what the box has written part of the tree that changes are made against.
func (b *Builder) absorb(ctx context.Context, box *boxes.Box, s *snapshot.Snapshot) error {
	patch, err := b.Temp()
	if err != nil {
		return err
	}
	report, err := change.Capture(ctx, box.Box, s.Base(), change.Rules{Generated: s.Detected.Generated, Secrets: b.Secrets, FilesOnly: true}, b.Scratch, patch)
	switch {
	case err != nil:
		return err
	case len(report.TooLarge) > 0:
		return run.Abort(run.ReasonSetup, "the bootstrap wrote more than %d MiB that git would track; add these to .gitignore: %s", change.MaxBytes>>20, clip.Some(report.TooLarge))
	case len(report.Files) == 0:
		return nil
	}
	if _, err = patch.Seek(0, io.SeekStart); err == nil {
		s.Tree, err = change.Absorb(ctx, s.Base(), b.Scratch, patch)
	}
	return err
}
