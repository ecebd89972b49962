package files

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/base/sparse"
	"github.com/drydock/drydock/internal/base/tree"
)

// An exact copy keeps what a plain one does not: every mode bit, times, holes and hard links.
const (
	// InodeRecord is the same PAX record in all names of one file. Only the first has the content.
	InodeRecord = "DRYDOCK.inode"
	// ExactRecord is the PAX record of a member that Import is to copy exactly.
	ExactRecord = "DRYDOCK.exact"
)

// ExportExactly is Export for an exact copy. It has nothing of what is below a directory.
func (a *Area) ExportExactly(paths []string, w io.Writer) error {
	return a.export(paths, w, func(e exporter) visitor { return exactExporter{e, a, map[string]bool{}}.add })
}

type exactExporter struct {
	exporter
	area *Area
	sent map[string]bool // By InodeRecord.
}

func (e exactExporter) add(parent *os.Root, name string, info fs.FileInfo) error {
	h, err := tar.FileInfoHeader(withoutOwner{info}, "")
	if err != nil {
		return nil //nolint:nilerr // A socket is of no use without its process.
	}
	h = &tar.Header{Format: tar.FormatPAX, Typeflag: h.Typeflag, Name: name, Mode: h.Mode, ModTime: h.ModTime}
	switch h.Typeflag {
	case tar.TypeDir:
		if err := e.archive.WriteHeader(h); err != nil {
			return err
		}
		return fs.SkipDir
	case tar.TypeSymlink:
		h.Linkname, err = parent.Readlink(path.Base(name))
		if err != nil {
			return ignoreGone(err)
		}
		return e.archive.WriteHeader(h)
	case tar.TypeReg:
		return e.addFile(parent, h)
	}
	return nil
}

// withoutOwner keeps tar from looking up users' names.
type withoutOwner struct{ fs.FileInfo }

func (withoutOwner) Sys() any { return nil }

func (e exactExporter) addFile(parent *os.Root, h *tar.Header) error {
	f, info, err := openRegular(parent, path.Base(h.Name))
	if err != nil {
		return ignoreGone(err)
	}
	defer f.Close()
	if st := e.area.inodeOf(h.Name, info); st.Nlink > 1 {
		inode := fmt.Sprint(st.Dev, st.Ino, info.Size(), info.ModTime().UnixNano()) // A number can be used again.
		h.PAXRecords = map[string]string{InodeRecord: inode}
		if e.sent[inode] {
			return e.archive.WriteHeader(h)
		}
		e.sent[inode] = true
	}
	h.Size = info.Size()
	if err := sparse.Add(e.archive, h, f, e.buf); err != nil {
		return fmt.Errorf("read %q: %w", h.Name, err)
	}
	return nil
}

// inodeOf asks the upper layer, since an overlay gives a file that it copied up another number than its new links.
func (a *Area) inodeOf(name string, info fs.FileInfo) *syscall.Stat_t {
	if st := info.Sys().(*syscall.Stat_t); st.Nlink <= 1 || a.upper == nil {
		return st
	}
	if upper, err := a.upper.Lstat(path.Join(a.layerDir, name)); err == nil {
		info = upper
	}
	return info.Sys().(*syscall.Stat_t)
}

// exactImporter writes files in place, since a box that was restored in part is thrown away.
type exactImporter struct {
	*importer
	dirs []*tar.Header
}

func (i *exactImporter) add(h *tar.Header, content io.Reader) error {
	name, err := clean(h.Name)
	if err != nil || name == "." {
		return err
	}
	if err := i.enter(path.Dir(name)); err != nil {
		return err
	}
	base := path.Base(name)
	if h.Typeflag == tar.TypeDir {
		i.dirs = append(i.dirs, h)
		return makeDir(i.dir.Root, base)
	}
	if err := tree.RemoveIn(i.dir.Root, base); err != nil {
		return err
	}
	switch h.Typeflag {
	case tar.TypeLink:
		return i.link(h.Linkname, base)
	case tar.TypeSymlink:
		err = i.dir.Symlink(h.Linkname, base)
	case tar.TypeReg:
		err = i.write(base, h, content)
	default:
		err = errors.New("only files, directories and links can be imported")
	}
	if err != nil {
		return err
	}
	return date(i.dir.Root, base, h)
}

func (i *exactImporter) write(base string, h *tar.Header, content io.Reader) error {
	f, err := i.dir.OpenFile(base, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = sparse.Fill(f, h, content, i.buf)
	if err == nil {
		err = f.Chmod(h.FileInfo().Mode())
	}
	return errors.Join(err, f.Close())
}

// link gives the file at target the name base in the current directory.
func (i *exactImporter) link(target, base string) error {
	target, err := clean(target)
	if err != nil {
		return err
	}
	parent, err := openDir(i.root, path.Dir(target)) // Its mode, or one above it, may shut us out.
	if err != nil {
		return err
	}
	defer parent.Close()
	return withDescriptor(parent.Root, func(from int) error {
		return withDescriptor(i.dir.Root, func(to int) error { return unix.Linkat(from, path.Base(target), to, base, 0) })
	})
}

// finish gives the directories their modes and times, which filling them would have changed.
func (i *exactImporter) finish() error {
	i.leave()
	for _, h := range slices.Backward(i.dirs) {
		if err := i.finishDir(path.Clean(h.Name), h); err != nil {
			return fmt.Errorf("write %q: %w", h.Name, err)
		}
	}
	return nil
}

func (i *exactImporter) finishDir(name string, h *tar.Header) error {
	parent, err := openDir(i.root, path.Dir(name))
	if err != nil {
		return err
	}
	defer parent.Close()
	if err := parent.Chmod(path.Base(name), h.FileInfo().Mode()); err != nil {
		return err
	}
	return date(parent.Root, path.Base(name), h)
}

// date sets an entry's times. Unlike Root.Chtimes, it does not follow a symlink.
func date(parent *os.Root, base string, h *tar.Header) error {
	t, err := unix.TimeToTimespec(h.ModTime)
	if err != nil {
		return err
	}
	return withDescriptor(parent, func(dir int) error {
		return unix.UtimesNanoAt(dir, base, []unix.Timespec{t, t}, unix.AT_SYMLINK_NOFOLLOW)
	})
}

func withDescriptor(dir *os.Root, use func(int) error) error {
	return withOpen(dir, func(f *os.File) error { return use(int(f.Fd())) })
}
