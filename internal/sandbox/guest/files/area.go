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
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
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
	lifting      *sync.Mutex

	baseline *baseline

	passedOver *passedOver
	leftOut    *passedOver // Set only by Narrowed.
}

// Emit receives the entries of a listing.
type Emit func(wire.Entry) error

// Open opens the area at dir.
func Open(dir string) (*Area, error) {
	root, err := os.OpenRoot(dir)
	return &Area{root: root, lifting: &sync.Mutex{}, baseline: &baseline{}, passedOver: &passedOver{}}, err
}

// Close releases the area.
func (a *Area) Close() error { return a.root.Close() }

// Afresh calls use with the area as it is now found by its path. In a container that
// is an ordinary directory, which commands can lock, and root can replace.
func (a *Area) Afresh(use func(*Area) error) (err error) {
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
	f, _, err := openRegular(a.root, name)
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
		name, err := clean(name)
		if err != nil {
			return err
		}
		if name == "." {
			if err := a.clear(); err != nil {
				return err
			}
			continue
		}
		if _, err := a.lstat(name); missing(err) {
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
	parent, err := openDir(a.root, path.Dir(name))
	if err != nil {
		return err
	}
	defer parent.Close()
	parent.makeWritable()
	return tree.RemoveIn(parent.Root, path.Base(name))
}

func (a *Area) clear() error {
	entries, err := readDir(a.root)
	for _, e := range entries {
		err = errors.Join(err, tree.RemoveIn(a.root, e.Name()))
	}
	return err
}

// lstat is like Root.Lstat, but nothing exists behind a symlink.
func (a *Area) lstat(name string) (fs.FileInfo, error) {
	dir, err := openDir(a.root, path.Dir(name))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Lstat(path.Base(name))
}

// readDir lists dir by name. The entries carry their FileInfo.
func readDir(dir *os.Root) ([]fs.FileInfo, error) {
	f, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	return lstatAll(dir, names)
}

// lstatAll leaves out the names that have gone.
func lstatAll(dir *os.Root, names []string) ([]fs.FileInfo, error) {
	infos := make([]fs.FileInfo, 0, len(names))
	for _, name := range names {
		info, err := dir.Lstat(name)
		if missing(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		infos = append(infos, info)
	}
	return infos, nil
}

// visitor sees one entry of a walk, with its open parent and its full name. It
// returns fs.SkipDir to stay out of a directory.
type visitor func(parent *os.Root, name string, info fs.FileInfo) error

// walk visits an entry of parent and everything below it. Unlike fs.WalkDir it
// accepts names that are not UTF-8, and files that vanish.
func walk(parent *os.Root, name string, info fs.FileInfo, leftOut *passedOver, visit visitor) error {
	if len(name) > maxPath {
		return errTooLong(name)
	}
	if err := visit(parent, name, info); errors.Is(err, fs.SkipDir) {
		return nil
	} else if err != nil || !info.IsDir() {
		return err
	}
	dir, err := openDir(parent, path.Base(name))
	if err != nil {
		return ignoreGone(err)
	}
	defer dir.Close()
	infos, err := leftOut.readDir(dir.Root, name)
	if err != nil {
		return ignoreGone(err)
	}
	for _, info := range infos {
		if err := walk(dir.Root, path.Join(name, info.Name()), info, leftOut, visit); err != nil {
			return err
		}
	}
	return nil
}

// walkPath is walk from a path of the area, which may be missing.
func (a *Area) walkPath(name string, visit visitor) error {
	parent, err := openDir(a.root, path.Dir(name))
	if err != nil {
		return ignoreGone(err)
	}
	defer parent.Close()
	info, err := parent.Lstat(path.Base(name))
	if err != nil {
		return ignoreGone(err)
	}
	return walk(parent.Root, name, info, a.leftOut, visit)
}

// maxPath is the longest path that other programs, git among them, can use.
const maxPath = 4096

func errTooLong(name string) error {
	return fmt.Errorf("the path %.100q… is longer than %d bytes", name, maxPath)
}

func openRegular(dir *os.Root, name string) (*os.File, fs.FileInfo, error) {
	// Opening a FIFO would otherwise wait for a writer.
	const flags = os.O_RDONLY | syscall.O_NONBLOCK
	f, err := dir.OpenFile(name, flags, 0)
	if errors.Is(err, fs.ErrPermission) {
		if info, statErr := dir.Stat(name); statErr == nil && dir.Chmod(name, info.Mode()|0o400) == nil {
			f, err = dir.OpenFile(name, flags, 0)
			_ = dir.Chmod(name, info.Mode())
		}
	}
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%q is not a regular file", name)
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	return f, info, nil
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

// clean returns name as a path in an area, or as ".".
func clean(name string) (string, error) {
	cleaned := path.Clean(name)
	if name == "" || cleaned != "." && !wire.ValidPath(cleaned) {
		return "", fmt.Errorf("%q is not a path inside the root", name)
	}
	return cleaned, nil
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// ignoreGone also passes over a path whose parent is no longer a directory.
func ignoreGone(err error) error {
	if missing(err) {
		return nil
	}
	return err
}
