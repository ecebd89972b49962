package build

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// resolve pins a source. A template's files are written to a directory, and taken from there as any
// directory's are.
func (b *Builder) resolve(ctx context.Context, from order.Source) (source.Resolved, error) {
	limit := int64(b.Order.Limits.Disk)
	if from.Type == order.SourceDirectory {
		return resolveDirectory(from), nil
	}
	if from.Type != order.SourceTemplate {
		return b.Fetcher.Resolve(ctx, from, limit, b.Log)
	}
	site, err := os.MkdirTemp(b.Scratch, "template-")
	if err != nil {
		return source.Resolved{}, err
	}
	// The empty repository keeps git from looking above, where the data directory may be in another.
	dir := filepath.Join(site, "files")
	if err := (git.Repo{}).Run(ctx, nil, nil, "init", "--quiet", dir); err != nil {
		return source.Resolved{}, err
	}
	for _, f := range from.Rendered() {
		content, err := b.Content(ctx, f)
		if err != nil {
			return source.Resolved{}, err
		}
		if err := writeFile(filepath.Join(dir, f.Path), content, fs.FileMode(f.Mode)); err != nil {
			return source.Resolved{}, run.Abort(run.ReasonSource, "the template's file %s cannot be written: %v", f.Path, errors.Unwrap(err))
		}
	}
	// What the template ignores is part of it all the same.
	if err := (git.Repo{WorkTree: dir}).Run(ctx, nil, nil, "add", "--all", "--force", "--intent-to-add"); err != nil {
		return source.Resolved{}, err
	}
	uploaded, err := source.Upload(ctx, filepath.Join(site, "cache"), b.Blobs, order.Source{Type: order.SourceLocal, Path: dir, Depth: 1}, limit)
	if err != nil {
		return source.Resolved{}, err
	}
	resolved, err := b.Fetcher.Resolve(ctx, uploaded, limit, b.Log)
	resolved.Origin = "template " + from.TemplateID
	return resolved, err
}

func writeFile(name string, content io.Reader, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

// keepModes gives a template's checkout the files' own modes, of which git has kept only who may run them.
func keepModes(s *snapshot.Snapshot, from order.Source) error {
	root, err := os.OpenRoot(s.Workspace())
	if err != nil {
		return err
	}
	defer root.Close()
	for _, f := range from.Rendered() {
		info, err := root.Lstat(f.Path)
		if err != nil {
			return err
		}
		if info.Mode().Perm() == fs.FileMode(f.Mode) {
			continue
		}
		// It may be a hard link into an earlier snapshot, so it is replaced and not changed.
		content, err := root.ReadFile(f.Path)
		if err != nil {
			return err
		}
		if err := atomicfile.WriteIn(root, f.Path, 0o600, atomicfile.Bytes(content)); err != nil {
			return err
		}
		if err := root.Chmod(f.Path, fs.FileMode(f.Mode)); err != nil {
			return err
		}
	}
	return nil
}

// prepareTemplate is Prepare for a template, whose files are known without writing them.
func (b *Builder) prepareTemplate(ctx context.Context, from order.Source) (*snapshot.Snapshot, error) {
	files, err := b.digestFiles(ctx, from.Rendered())
	if err != nil {
		return nil, err
	}
	key, err := b.snapshotKey(ctx, "template "+files)
	if err != nil {
		return nil, err
	}
	return b.ensure(ctx, key, from)
}

// borrowSetup gives a template's checkout what setup made for the same template with its sample values,
// so that dependencies are installed once for all the values of its cosmetic variables. It reports
// false if this is that sample.
func (b *Builder) borrowSetup(ctx context.Context, s *snapshot.Snapshot, from order.Source) (bool, error) {
	if from.Type != order.SourceTemplate || reflect.DeepEqual(from.Sample().Rendered(), from.Rendered()) {
		return false, nil
	}
	sample, err := b.prepareTemplate(ctx, from.Sample())
	if err != nil {
		return false, err
	}
	s.Step, s.Init, s.Tools, s.Intact = sample.Step, sample.Init, sample.Tools, false
	s.Replaced, s.Init.Replaced = nil, nil // The checkout is laid over them.
	samePath := func(a, b order.File) bool { return a.Path == b.Path }
	if !slices.EqualFunc(from.Sample().Rendered(), from.Rendered(), samePath) {
		s.Inputs = sandbox.Inputs{Doubt: "ran on files with other names"}
	}
	checkout := filepath.Join(s.Dir, "checkout")
	if err := os.Rename(s.Workspace(), checkout); err != nil {
		return false, err
	}
	if err := tree.Link(sample.Workspace(), s.Workspace()); err != nil {
		return false, err
	}
	if err := tree.Link(sample.Home(), s.Home()); err != nil {
		return false, err
	}
	// Setup may have left symlinks anywhere, so only a root is safe to work through.
	root, err := os.OpenRoot(s.Workspace())
	if err != nil {
		return false, err
	}
	defer root.Close()
	err = root.RemoveAll(".git")
	for _, f := range from.Sample().Rendered() {
		for name := path.Clean(f.Path); name != "." && root.Remove(name) == nil; {
			name = path.Dir(name)
		}
	}
	whole, openErr := os.OpenRoot(s.Dir)
	if err := errors.Join(err, openErr); err != nil {
		return false, err
	}
	defer whole.Close()
	for _, f := range append(from.Rendered(), order.File{Path: ".git"}) {
		if err := root.MkdirAll(path.Dir(f.Path), 0o755); err != nil {
			return false, fmt.Errorf("lay the template's files over its dependencies: %w", err)
		}
		if err := whole.Rename(path.Join("checkout", f.Path), path.Join("workspace", f.Path)); err != nil {
			return false, fmt.Errorf("lay the template's files over its dependencies: %w", err)
		}
	}
	if err := tree.Remove(checkout); err != nil {
		return true, err
	}
	return true, b.Provider.Adopt(s.Dir)
}
