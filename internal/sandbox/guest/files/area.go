// Package files is the runtime's access to the writable areas of a box.
//
// Commands control every name in an area, and may be running meanwhile. So each
// path is opened through os.Root, which keeps a race inside the area, and each
// parent is checked not to be a symlink, which keeps the result what was asked.
//
// An area on an overlay also knows its two layers. The upper one holds exactly
// what was written, which makes listing a change as cheap as the change is small.
// An area in a container has a baseline instead, which a walk is compared with.
package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Area is one of a box's roots.
type Area struct {
	root *os.Root

	// The overlay's layers, or nil, and the area's directory in both.
	upper, lower *os.Root
	layerDir     string
	copyingUp    *sync.Mutex

	baseline *baseline

	passedOver *passedOver
	leftOut    *passedOver // Set only by Narrowed.
}

// Emit receives the entries of a listing.
type Emit func(wire.Entry) error

// Open opens the area at dir.
func Open(dir string) (*Area, error) {
	root, err := os.OpenRoot(dir)
	return &Area{root: root, copyingUp: &sync.Mutex{}, baseline: &baseline{}, passedOver: &passedOver{}}, err
}

// Close releases the area.
func (a *Area) Close() error { return a.root.Close() }

// WithReopened calls use with the area as it is now found by its path. In a container that
// is an ordinary directory, which commands can lock, and root can replace.
func (a *Area) WithReopened(use func(*Area) error) (err error) {
	now, dir := *a, a.root.Name()
	if info, err := os.Stat(dir); err == nil && info.Mode()&0o700 != 0o700 && os.Chmod(dir, info.Mode()|0o700) == nil {
		defer func() { _ = os.Chmod(dir, info.Mode()) }()
	}
	if now.root, err = os.OpenRoot(dir); err != nil {
		return err
	}
	defer now.Close()
	return use(&now)
}

// SetLayers says that the area is dir of an overlay with these layers.
func (a *Area) SetLayers(upper, lower *os.Root, dir string) {
	a.upper, a.lower, a.layerDir = upper, lower, dir
}

// Name returns the name in the area of an absolute path, if it lies below it.
func (a *Area) Name(absolute string) (string, bool) {
	return strings.CutPrefix(absolute, a.root.Name()+"/")
}

// Read copies up to limit bytes of a regular file to w, from an offset.
func (a *Area) Read(name string, offset, limit int64, w io.Writer) error {
	f, _, err := tree.OpenRegular(a.root, name)
	if errors.Is(err, syscall.ENOTDIR) {
		return fs.ErrNotExist
	} else if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(w, io.NewSectionReader(f, offset, limit))
	return err
}

// Remove deletes paths, and then the parents that this left empty.
func (a *Area) Remove(paths []string) error {
	for _, name := range paths {
		name, err := tree.Clean(name)
		if err != nil {
			return err
		}
		if name == "." {
			if err := a.clear(); err != nil {
				return err
			}
			continue
		}
		if _, err := a.lstat(name); tree.IsGone(err) {
			continue
		} else if err != nil {
			return err
		}
		if err := a.remove(name); err != nil {
			return err
		}
		for dir := path.Dir(name); dir != "." && a.root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
	}
	return nil
}

func (a *Area) remove(name string) error {
	parent, err := tree.OpenDir(a.root, path.Dir(name))
	if err != nil {
		return err
	}
	defer parent.Close()
	parent.MakeWritable()
	return tree.RemoveIn(parent.Root, path.Base(name))
}

func (a *Area) clear() error {
	entries, err := tree.ReadDir(a.root)
	for _, e := range entries {
		err = errors.Join(err, tree.RemoveIn(a.root, e.Name()))
	}
	return err
}

// lstat is like Root.Lstat, but nothing exists behind a symlink.
func (a *Area) lstat(name string) (fs.FileInfo, error) {
	dir, err := tree.OpenDir(a.root, path.Dir(name))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Lstat(path.Base(name))
}

// walk is tree.Walk without what is left out. It refuses a path that other programs could not use.
func walk(parent *os.Root, name string, info fs.FileInfo, leftOut *passedOver, visit tree.Visitor) error {
	return tree.Walk(parent, name, info, leftOut.readDir, func(parent *os.Root, name string, info fs.FileInfo) error {
		if len(name) > tree.MaxPath {
			return tree.TooLong(name)
		}
		return visit(parent, name, info)
	})
}

// walkPath is walk from a path of the area, which may be missing.
func (a *Area) walkPath(name string, visit tree.Visitor) error {
	parent, err := tree.OpenDir(a.root, path.Dir(name))
	if err != nil {
		return tree.IgnoreGone(err)
	}
	defer parent.Close()
	info, err := parent.Lstat(path.Base(name))
	if err != nil {
		return tree.IgnoreGone(err)
	}
	return walk(parent.Root, name, info, a.leftOut, visit)
}

// entry describes a file or symlink; anything else is not listed.
func entry(name string, info fs.FileInfo) (e wire.Entry, listed bool) {
	e = wire.Entry{Path: wire.Raw(name), Size: info.Size(), Stamp: stamp(info)}
	switch info.Mode().Type() {
	case 0:
		e.Kind, e.Executable = wire.File, info.Mode()&0o100 != 0
	case fs.ModeSymlink:
		e.Kind = wire.Symlink
	}
	return e, e.Kind != 0
}
