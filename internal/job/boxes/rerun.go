package boxes

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/setup"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// rerun runs a snapshot's steps again in a box that has a change.
//
// The agent worked on the files as the steps had left them, so its versions already hold what a step does
// to them. A step may then overwrite one, or refuse to run, as a patch does that is already applied.
type rerun struct {
	*Box
	change *change.Change
	files  []change.File
	doubt  string // Why what the steps made may not come from the change.
}

// step runs commands, and after each sees to it that the change is still there.
func (r *rerun) step(ctx context.Context, step setup.Step, commands []order.Command) error {
	intact, err := r.fingerprints(ctx)
	if err != nil {
		return err
	}
	if err := r.prepareGlobals(ctx, commands); err != nil {
		return err
	}
	shared := slices.DeleteFunc(slices.Clone(r.files), func(f change.File) bool { return !step.Wrote(f.Path) })
	for _, command := range commands {
		err := r.setUpOne(ctx, command)
		if _, failed := errors.AsType[*SetupError](err); failed && len(shared) > 0 {
			err = r.runOnOriginals(ctx, shared, step, command)
		}
		if err != nil {
			return r.afterFailure(ctx, err)
		}
		if err := r.restoreChangedFiles(ctx, intact); err != nil {
			return err
		}
	}
	return r.KillAll(ctx)
}

// runOnOriginals runs a command on the files that it first met in place of the shared ones.
func (r *rerun) runOnOriginals(ctx context.Context, shared []change.File, step setup.Step, command order.Command) error {
	paths := change.PathsOf(shared)
	replaced := slices.DeleteFunc(slices.Clone(paths), step.Made)
	r.job.Log.Printf("the change has its own %s, which these commands write, so that one runs again without", clip.Some(paths))
	if err := r.Remove(ctx, sandbox.Workspace, paths); err != nil {
		return err
	}
	if err := r.undo(ctx, setup.Step{Replaced: replaced}); err != nil {
		return err
	}
	before, err := r.unseenWrites(ctx)
	if err != nil {
		return err
	}
	if err := r.setUpOne(ctx, command); err != nil {
		return err
	}
	after, err := r.unseenWrites(ctx)
	if !slices.Equal(before, after) {
		r.doubt = fmt.Sprintf("`%s` fails on the change to %s, so what it built comes from the files before; make building a command of its own", command, clip.Some(paths))
	}
	return err
}

// unseenWrites lists the files that the box has written where builds go: those that git would not see.
func (r *rerun) unseenWrites(ctx context.Context) ([]sandbox.Entry, error) {
	atHome, err := r.Changed(ctx, sandbox.Home, ecosystem.Caches()...)
	if err != nil {
		return nil, err
	}
	written, err := r.Changed(ctx, sandbox.Workspace)
	if err != nil {
		return nil, err
	}
	view, err := change.Visible(ctx, r.Box.Box, r.snapshot.Base(), change.Rules{Generated: r.detected.Generated}, r.job.Scratch, slices.Clone(written))
	visible := map[string]bool{}
	for _, c := range view.Files {
		visible[c.Path] = true
	}
	return append(atHome, slices.DeleteFunc(written, func(e sandbox.Entry) bool { return visible[e.Path] || e.Kind == sandbox.Gone })...), err
}

// restoreChangedFiles writes again those of the change's files that a command has altered.
func (r *rerun) restoreChangedFiles(ctx context.Context, intact map[string]string) error {
	now, err := r.fingerprints(ctx)
	if err != nil {
		return err
	}
	altered := slices.DeleteFunc(slices.Clone(r.files), func(f change.File) bool { return now[f.Path] == intact[f.Path] })
	if len(altered) == 0 {
		return nil
	}
	r.job.Log.Printf("put back as the change has them: %s", clip.Some(change.PathsOf(altered)))
	return r.change.Apply(ctx, r.Box.Box, altered)
}

// fingerprints describes each of the change's files that exists in the box.
func (r *rerun) fingerprints(ctx context.Context) (map[string]string, error) {
	var paths []string
	for _, f := range r.files {
		if !f.New.IsSubmodule() && !f.Old.IsSubmodule() {
			paths = append(paths, f.Path)
		}
	}
	found := map[string]string{}
	if len(paths) == 0 {
		return found, nil
	}
	err := r.Each(ctx, sandbox.Workspace, paths, func(h *tar.Header, content io.Reader) error {
		digest := sha256.New()
		_, err := io.Copy(digest, io.LimitReader(content, change.MaxBytes))
		found[h.Name] = fmt.Sprintf("%o %q %x", h.Mode&0o100, h.Linkname, digest.Sum(nil))
		return err
	})
	return found, err
}

// restoreBootstrap writes again what the run's bootstrap had written over the steps' work, but for the change's files.
func (r *rerun) restoreBootstrap(ctx context.Context) error {
	s, changed := r.snapshot, set.Of(change.PathsOf(r.files))
	inWorkspace := slices.DeleteFunc(slices.Clone(s.Overlaid), func(file string) bool { return changed[file] })
	if err := r.restoreFrom(ctx, s.Workspace(), sandbox.Workspace, inWorkspace); err != nil {
		return err
	}
	return r.restoreFrom(ctx, s.Home(), sandbox.Home, s.HomeOverlaid)
}
