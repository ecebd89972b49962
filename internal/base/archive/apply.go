package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/base/sparse"
	"github.com/drydock/drydock/internal/base/tree"
)

// maxDirs bounds the memory that a layer takes.
const maxDirs = 1_000_000

// Unpack fills a directory from what Pack wrote.
func Unpack(r io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := Apply(root, r, Whole); err != nil {
		return fmt.Errorf("unpack into %s: %w", dir, err)
	}
	return nil
}

// Apply lays a tar on a directory, and reads r to its end. Only with Plain does an ExactRecord count.
func Apply(root *os.Root, r io.Reader, fidelity Fidelity) error {
	a := NewApplier(root)
	defer a.Close()
	err := Each(r, func(h *tar.Header, content io.Reader) error {
		if fidelity == Plain && h.PAXRecords[ExactRecord] != "" {
			return a.Add(h, content, Exact)
		}
		return a.Add(h, content, fidelity)
	})
	if err != nil {
		return err
	}
	return a.Finish()
}

// Applier lays members on a directory, in place of whatever is in their way.
type Applier struct {
	// Fill, if set, writes each new file, for a tar whose members hold their content in some other form.
	Fill func(f *os.File, h *tar.Header, content io.Reader) error

	root   *os.Root
	buffer []byte
	// The directories from the root down to the last member's, which the next one mostly shares.
	open  []*tree.Dir
	names []string
	// The directories whose modes and times wait until they are filled.
	unfinished []attributes
}

type attributes struct {
	name     string
	mode     fs.FileMode
	modified time.Time
}

// NewApplier returns an Applier for root. The caller closes both.
func NewApplier(root *os.Root) *Applier {
	return &Applier{root: root, buffer: make([]byte, bufferSize)}
}

// Close gives back the modes that it lent itself.
func (a *Applier) Close() { a.leave(0) }

// Add lays one member. Unless it is Plain, Finish must follow the last.
func (a *Applier) Add(h *tar.Header, content io.Reader, fidelity Fidelity) error {
	name, err := tree.Clean(h.Name)
	switch {
	case err != nil:
		return err
	case name == "." && fidelity == Plain && h.Typeflag != tar.TypeDir:
		return errors.New("the root can't be replaced")
	case name == ".":
		return nil
	case fidelity == Layer && len(name) > tree.MaxPath:
		return tree.TooLong(name)
	case fidelity == Layer && len(a.unfinished) > maxDirs:
		return errors.New("too many directories: the most is 1,000,000")
	case fidelity == Layer && h.Typeflag == Gone:
		return a.Remove(name)
	}
	parent, err := a.Enter(path.Dir(name))
	if err != nil {
		return err
	}
	base, mode := path.Base(name), fidelity.mode(h.FileInfo().Mode())
	switch {
	case h.Typeflag == tar.TypeDir && fidelity == Plain:
		if err := makeDir(parent, base, 0o755); err != nil || mode == 0 {
			return err
		}
		return parent.Chmod(base, mode)
	case h.Typeflag == tar.TypeDir:
		a.unfinished = append(a.unfinished, attributes{name, mode, h.ModTime})
		return makeDir(parent, base, mode.Perm()|0o700)
	case h.Typeflag == tar.TypeLink && fidelity >= Whole:
		return replacing(parent, base, func() error { return a.link(h.Linkname, parent, base) })
	case h.Typeflag == tar.TypeSymlink:
		if err := replacing(parent, base, func() error { return parent.Symlink(h.Linkname, base) }); err != nil || fidelity < Whole {
			return err
		}
	case h.Typeflag == tar.TypeReg:
		if err := a.writeFile(parent, base, h, content, fidelity); err != nil || fidelity == Plain && h.PAXRecords[TimeRecord] == "" {
			return err
		}
	default:
		return errors.New("only files, directories and symlinks can be imported")
	}
	return setTime(parent, base, h.ModTime)
}

func (a *Applier) writeFile(parent *os.Root, base string, h *tar.Header, content io.Reader, fidelity Fidelity) error {
	var f *os.File
	mode := fidelity.mode(h.FileInfo().Mode())
	err := replacing(parent, base, func() (err error) {
		f, err = parent.OpenFile(base, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm()|0o600)
		return err
	})
	if err != nil {
		return err
	}
	switch {
	case a.Fill != nil:
		err = a.Fill(f, h, content)
	case fidelity >= Whole:
		err = sparse.Fill(f, h, content, a.buffer)
	default:
		_, err = io.CopyBuffer(struct{ io.Writer }{f}, content, a.buffer) // ReadFrom would ignore the buffer.
	}
	if err == nil {
		err = f.Chmod(mode)
	}
	return errors.Join(err, f.Close())
}

// link gives the file at target another name.
func (a *Applier) link(target string, parent *os.Root, base string) error {
	target, err := tree.Clean(target)
	if err != nil {
		return err
	}
	dir, err := tree.OpenDir(a.root, path.Dir(target))
	if err != nil {
		return err
	}
	defer dir.Close()
	return tree.WithDescriptor(dir.Root, func(from int) error {
		return tree.WithDescriptor(parent, func(to int) error { return unix.Linkat(from, path.Base(target), to, base, 0) })
	})
}

// Remove deletes a path, unless it is missing or lies behind a symlink.
func (a *Applier) Remove(name string) error {
	name, err := tree.Clean(name)
	if err != nil || name == "." {
		return err
	}
	parent, err := a.descend(path.Dir(name), false)
	if err != nil {
		return tree.IgnoreGone(err)
	}
	parent.MakeWritable()
	return tree.RemoveIn(parent.Root, path.Base(name))
}

// Finish gives the directories their modes, which could have locked it out, and their times.
func (a *Applier) Finish() error {
	for _, dir := range slices.Backward(a.unfinished) {
		if err := tree.IgnoreGone(a.finishDir(dir)); err != nil {
			return fmt.Errorf("write %q: %w", dir.name, err)
		}
	}
	return nil
}

func (a *Applier) finishDir(dir attributes) error {
	parent, err := a.descend(path.Dir(dir.name), false)
	if err != nil {
		return err
	}
	base := path.Base(dir.name)
	if info, err := parent.Lstat(base); err != nil || !info.IsDir() { // A later member took its place.
		return err
	}
	if err := parent.Chmod(base, dir.mode); err != nil {
		return err
	}
	return setTime(parent.Root, base, dir.modified)
}

// Enter makes a clean name a directory, and returns it. It is open and writable until the Applier's next call.
func (a *Applier) Enter(name string) (*os.Root, error) {
	dir, err := a.descend(name, true)
	if err != nil {
		return nil, err
	}
	dir.MakeWritable()
	return dir.Root, nil
}

func (a *Applier) descend(name string, create bool) (*tree.Dir, error) {
	parts := []string{"."}
	if name != "." {
		parts = append(parts, strings.Split(name, "/")...)
	}
	shared := 0
	for shared < min(len(parts), len(a.names)) && parts[shared] == a.names[shared] {
		shared++
	}
	a.leave(shared)
	for _, part := range parts[shared:] {
		dir, err := a.openChild(part, create)
		if err != nil {
			return nil, err
		}
		a.open, a.names = append(a.open, dir), append(a.names, part)
	}
	return a.open[len(a.open)-1], nil
}

func (a *Applier) openChild(name string, create bool) (*tree.Dir, error) {
	if len(a.open) == 0 {
		return tree.OpenDir(a.root, name)
	}
	parent := a.open[len(a.open)-1]
	dir, err := tree.OpenDir(parent.Root, name)
	if !create || !tree.IsGone(err) {
		return dir, err
	}
	parent.MakeWritable()
	if err := makeDir(parent.Root, name, 0o755); err != nil {
		return nil, err
	}
	return tree.OpenDir(parent.Root, name)
}

func (a *Applier) leave(depth int) {
	for _, dir := range slices.Backward(a.open[depth:]) {
		_ = dir.Close()
	}
	a.open, a.names = a.open[:depth], a.names[:depth]
}

// replacing calls create, and if its name is taken, frees that and calls it again.
func replacing(parent *os.Root, name string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := tree.RemoveIn(parent, name); err != nil {
		return err
	}
	return create()
}

// makeDir makes an entry of parent a directory, unless it is one.
func makeDir(parent *os.Root, name string, mode fs.FileMode) error {
	if info, err := parent.Lstat(name); err == nil {
		if info.IsDir() {
			return nil
		}
		if err := parent.Remove(name); err != nil {
			return err
		}
	}
	// Another Applier may be making it too.
	if err := parent.Mkdir(name, mode); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// setTime, unlike Root.Chtimes, does not follow a symlink.
func setTime(parent *os.Root, name string, modified time.Time) error {
	t, err := unix.TimeToTimespec(modified)
	if err != nil {
		return err
	}
	return tree.WithDescriptor(parent, func(dir int) error {
		return unix.UtimesNanoAt(dir, name, []unix.Timespec{t, t}, unix.AT_SYMLINK_NOFOLLOW)
	})
}
