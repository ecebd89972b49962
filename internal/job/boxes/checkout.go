package boxes

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/setup"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// Need is what a fresh box needs, to go from its snapshot to some or all of a change's files.
type Need struct {
	snapshot.Difference
	files    []change.File
	why      string // Why setup has to run again.
	withInit bool
}

// NeedOf works that out from the snapshot's record of setup.
func NeedOf(j *job.Job, s *snapshot.Snapshot, files []change.File) (Need, error) {
	workspace, err := os.OpenRoot(s.Workspace())
	if err != nil {
		return Need{}, err
	}
	defer workspace.Close()
	touches := touchesOf(workspace.FS(), files)
	why := s.WhyRunAgain(touches, j.SetupCommands(s, s.Detected), workspace.FS())
	staleInit := s.Init.Stale(touches, j.Order.Overrides.InitCommands, workspace.FS())
	const served = "used a service, and each sandbox's services start empty"
	if len(s.Served) > 0 {
		why = cmp.Or(why, "setup "+served)
	}
	if len(s.Init.Served) > 0 {
		staleInit = cmp.Or(staleInit, served)
	}
	if staleInit != "" {
		why = "the init commands " + staleInit
	}
	difference := snapshot.Difference{Touches: touches, SetUpAgain: why != ""}
	return Need{Difference: difference, files: files, why: why, withInit: staleInit != "" || s.Entangled}, nil
}

// CheckOut makes a fresh box what CI would have for those files: they are a commit, and nothing is left that setup
// made from the files before. If setup runs again for that, its failure is a *SetupError. doubt says why what
// setup built may not come from the change.
func (b *Box) CheckOut(ctx context.Context, c *change.Change, need Need) (doubt string, err error) {
	if err := b.dropOutdated(ctx, need.Difference); err != nil {
		return "", err
	}
	if !need.SetUpAgain {
		return "", c.Commit(ctx, b.Box, need.files, b.job.Log)
	}
	r := &rerun{Box: b, change: c, files: need.files}
	err = r.all(ctx, need.why, need.withInit)
	return r.doubt, err
}

// dropOutdated removes what setup compiled, if its tool could take that for the changed files' too.
func (b *Box) dropOutdated(ctx context.Context, difference snapshot.Difference) error {
	outdated, err := b.snapshot.Outdated(difference)
	if err != nil || len(outdated) == 0 {
		return err
	}
	return b.Remove(ctx, sandbox.Home, outdated)
}

// all undoes setup, commits the change and runs setup again. withInit does so for the init commands too.
func (r *rerun) all(ctx context.Context, why string, withInit bool) error {
	if err := r.undo(ctx, r.snapshot.Step); err != nil {
		return err
	}
	if withInit {
		r.job.Log.Printf("%s, so the workspace is made again from the start", why)
		if err := r.init(ctx); err != nil {
			return err
		}
	}
	if err := r.change.Commit(ctx, r.Box.Box, r.files, r.job.Log); err != nil {
		return err
	}
	commands, err := r.setupWith(r.change, r.files, why)
	if err != nil {
		return err
	}
	if err := r.step(ctx, r.snapshot.Step, commands); err != nil {
		return err
	}
	return r.restoreBootstrap(ctx)
}

func (r *rerun) init(ctx context.Context) error {
	if err := r.undo(ctx, r.snapshot.Init); err != nil {
		return err
	}
	if err := r.WriteOrderFiles(ctx); err != nil {
		return err
	}
	if err := r.change.Apply(ctx, r.Box.Box, r.files); err != nil {
		return err
	}
	return r.step(ctx, r.snapshot.Init, r.job.Order.Overrides.InitCommands)
}

func touchesOf(before fs.FS, files []change.File) []setup.Touch {
	touches := make([]setup.Touch, len(files))
	for i, f := range files {
		touches[i] = setup.NewTouch(before, f.Path, f.Old.Mode != f.New.Mode || f.New.IsSymlink())
	}
	return touches
}

// undo takes back what a step wrote, but for its caches.
func (b *Box) undo(ctx context.Context, step setup.Step) error {
	if err := b.deleteAll(ctx, sandbox.Workspace, step.Products); err != nil {
		return err
	}
	if err := b.deleteAll(ctx, sandbox.Home, step.HomeProducts); err != nil {
		return err
	}
	return b.restoreFrom(ctx, b.snapshot.Originals(), sandbox.Workspace, step.Replaced)
}

// deleteAll leaves the paths' directories, which a command may expect to write in.
func (b *Box) deleteAll(ctx context.Context, root string, paths []string) error {
	for _, name := range paths {
		if err := b.Delete(ctx, root, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// setupWith returns setup as it is with these files, which the box is then ready for, and logs why it runs again.
func (b *Box) setupWith(c *change.Change, files []change.File, why string) ([]order.Command, error) {
	root, err := os.OpenRoot(b.snapshot.Workspace())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	view, err := c.View(root.FS(), files, ecosystem.IsManifest)
	if err != nil {
		return nil, err
	}
	b.detected = ecosystem.Detect(view, b.job.Order.WorkspaceSource.Sparse)
	commands := b.job.SetupCommands(b.snapshot, b.detected)
	if len(commands) > 0 {
		b.job.Log.Printf("%s, so setup runs again", why)
	}
	return commands, nil
}
