package worker

import (
	"archive/tar"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/drydock/drydock/pkg/change"
	"github.com/drydock/drydock/pkg/ecosystem"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/sandbox"
	"github.com/drydock/drydock/pkg/setup"
)

// CheckOut makes a fresh box what CI would have for some or all of a change's files: they are a commit, and
// nothing is left that setup made from the files before. It reports whether setup ran again for that; its
// failure is a *SetupError.
func (b *Box) CheckOut(ctx context.Context, c *change.Change, files []change.File) (setUpAgain bool, err error) {
	s := b.snapshot
	workspace, err := os.OpenRoot(s.Workspace())
	if err != nil {
		return false, err
	}
	defer workspace.Close()
	touches, initCommands := touchesOf(files), b.job.Order.Overrides.InitCommands
	why := whySetupIsStale(s.Step, touches, b.job.setupCommands(s, s.Detected), workspace.FS())
	// The change is laid over what the init commands wrote, so their writes alone do not make them stale.
	staleInit := setup.Step{Inputs: s.Init.Inputs}.Stale(touches, initCommands, workspace.FS())
	if staleInit != "" {
		why = "the init commands " + staleInit
	}
	if why == "" {
		return false, c.Commit(ctx, b.Box, files, b.job.Log)
	}
	if err := b.undo(ctx, s.Step); err != nil {
		return true, err
	}
	if staleInit != "" || s.Entangled {
		b.job.Log.Printf("%s, so the workspace is made again from the start", why)
		if err := b.initAgain(ctx, c, files); err != nil {
			return true, err
		}
	}
	if err := c.Commit(ctx, b.Box, files, b.job.Log); err != nil {
		return true, err
	}
	return true, b.setUpAgain(ctx, c, files, why)
}

func touchesOf(files []change.File) []setup.Touch {
	touches := make([]setup.Touch, len(files))
	for i, f := range files {
		touches[i] = setup.Touch{Path: f.Path, Reshaped: f.Old.Mode != f.New.Mode || f.New.IsSymlink()}
	}
	return touches
}

// whySetupIsStale is empty if the touches cannot matter to setup.
func whySetupIsStale(step setup.Step, touches []setup.Touch, commands []order.Command, workspace fs.FS) string {
	if why := manifestChange(touches); why != "" {
		return why
	}
	if why := step.Stale(touches, commands, workspace); why != "" {
		return "setup " + why
	}
	return ""
}

// manifestChange says which manifest is touched, if any. A package manager looks for many that are not there.
func manifestChange(touches []setup.Touch) string {
	if i := slices.IndexFunc(touches, func(t setup.Touch) bool { return ecosystem.IsManifest(t.Path) }); i >= 0 {
		return touches[i].Path + " changed"
	}
	return ""
}

func (b *Box) initAgain(ctx context.Context, c *change.Change, files []change.File) error {
	if err := b.undo(ctx, b.snapshot.Init); err != nil {
		return err
	}
	if err := b.writeGiven(ctx); err != nil {
		return err
	}
	if err := c.Apply(ctx, b.Box, files); err != nil {
		return err
	}
	return b.SetUp(ctx, b.job.Order.Overrides.InitCommands)
}

// undo takes back what a step wrote, but for its caches.
func (b *Box) undo(ctx context.Context, step setup.Step) error {
	for root, products := range map[string][]string{sandbox.Workspace: step.Products, sandbox.Home: step.HomeProducts} {
		for _, product := range products {
			if err := b.Delete(ctx, root, product); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	if len(step.Replaced) == 0 {
		return nil
	}
	originals, err := os.OpenRoot(b.snapshot.Originals())
	if err != nil {
		return err
	}
	defer originals.Close()
	return b.CopyIn(ctx, originals, step.Replaced)
}

// setUpAgain runs setup as it is with these files, which the box already has, and logs why.
func (b *Box) setUpAgain(ctx context.Context, c *change.Change, files []change.File, why string) error {
	root, err := os.OpenRoot(b.snapshot.Workspace())
	if err != nil {
		return err
	}
	defer root.Close()
	view, err := c.View(root.FS(), files, ecosystem.IsManifest)
	if err != nil {
		return err
	}
	b.detected = ecosystem.Detect(view, b.job.Order.WorkspaceSource.Sparse)
	commands := b.job.setupCommands(b.snapshot, b.detected)
	if len(commands) == 0 {
		return nil
	}
	b.job.Log.Printf("%s, so setup runs again", why)
	return b.SetUp(ctx, commands)
}

// CopyIn writes files and symbolic links from a directory of the host to the same paths in the workspace.
func (b *Box) CopyIn(ctx context.Context, from *os.Root, files []string) error {
	return b.Put(ctx, sandbox.Workspace, func(w *tar.Writer) error {
		for _, file := range files {
			if err := copyFile(w, from, file); err != nil {
				return err
			}
		}
		return nil
	})
}

func copyFile(w *tar.Writer, from *os.Root, file string) error {
	if target, err := from.Readlink(file); err == nil {
		return w.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: file, Linkname: target, Mode: 0o777})
	}
	f, err := from.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return addFile(w, file, int64(info.Mode().Perm()), info.Size(), f)
}
