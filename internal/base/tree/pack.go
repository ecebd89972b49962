package tree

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
	"syscall"
	"time"

	"github.com/drydock/drydock/internal/base/sparse"
)

// Pack writes a directory, which nothing is changing, as a tar for Unpack: with modes, times, holes and
// hard links, and without owners, special files, and the entries at its top that omit names.
func Pack(dir string, omit func(name string) bool, w io.Writer) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	p := packer{archive: tar.NewWriter(w), omit: omit, first: map[uint64]string{}, buffer: make([]byte, 256<<10)}
	if err := p.addDir(root, ""); err != nil {
		return fmt.Errorf("pack %s: %w", dir, err)
	}
	return p.archive.Close()
}

type packer struct {
	archive *tar.Writer
	omit    func(string) bool
	first   map[uint64]string // The first name of each inode that has several.
	buffer  []byte
}

func (p packer) addDir(dir *os.Root, prefix string) error {
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	names, err := f.Readdirnames(-1)
	_ = f.Close()
	slices.Sort(names)
	for _, name := range names {
		if err == nil && (prefix != "" || !p.omit(name)) {
			err = p.add(dir, name, prefix+name)
		}
	}
	return err
}

func (p packer) add(dir *os.Root, base, name string) (err error) {
	info, err := dir.Lstat(base)
	if err != nil {
		return err
	}
	st, perm := info.Sys().(*syscall.Stat_t), info.Mode().Perm()
	h := &tar.Header{Name: name, Mode: int64(perm), ModTime: info.ModTime(), Format: tar.FormatPAX}
	if needed := map[fs.FileMode]fs.FileMode{0: 0o400, fs.ModeDir: 0o500}[info.Mode().Type()]; perm&needed != needed {
		if err := dir.Chmod(base, perm|needed); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, dir.Chmod(base, perm)) }()
	}
	switch {
	case info.IsDir():
		h.Typeflag = tar.TypeDir
		sub, err := dir.OpenRoot(base)
		if err != nil {
			return err
		}
		defer sub.Close()
		if err := p.archive.WriteHeader(h); err != nil {
			return err
		}
		return p.addDir(sub, name+"/")
	case info.Mode().Type() == fs.ModeSymlink:
		h.Typeflag = tar.TypeSymlink
		h.Linkname, err = dir.Readlink(base)
		if err != nil {
			return err
		}
		return p.archive.WriteHeader(h)
	case !info.Mode().IsRegular():
		return nil
	case p.first[st.Ino] != "":
		h.Typeflag, h.Linkname = tar.TypeLink, p.first[st.Ino]
		return p.archive.WriteHeader(h)
	case st.Nlink > 1:
		p.first[st.Ino] = name
	}
	f, err := dir.Open(base)
	if err != nil {
		return err
	}
	defer f.Close()
	h.Typeflag, h.Size = tar.TypeReg, info.Size()
	return sparse.Add(p.archive, h, f, p.buffer)
}

// Unpack fills a directory from what Pack wrote, and reads r to its end.
func Unpack(r io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	u := unpacker{open: []*os.Root{root}, buffer: make([]byte, 256<<10)}
	defer u.leave(0)
	archive := tar.NewReader(r)
	for err == nil {
		var h *tar.Header
		if h, err = archive.Next(); err == nil {
			err = u.add(h, archive)
		}
	}
	if !errors.Is(err, io.EOF) {
		return fmt.Errorf("unpack into %s: %w", dir, err)
	}
	_, err = io.Copy(io.Discard, r)
	if err != nil {
		return err
	}
	for _, h := range slices.Backward(u.dirs) { // Only now, since a mode may lock us out.
		if err := root.Chtimes(h.Name, time.Time{}, h.ModTime); err != nil {
			return err
		}
		if err := root.Chmod(h.Name, fs.FileMode(h.Mode).Perm()); err != nil {
			return err
		}
	}
	return nil
}

type unpacker struct {
	open   []*os.Root // The directories from the top down to the last entry's.
	dirs   []*tar.Header
	buffer []byte
}

func (u *unpacker) leave(depth int) {
	for _, dir := range u.open[depth:] {
		_ = dir.Close()
	}
	u.open = u.open[:depth]
}

func (u *unpacker) add(h *tar.Header, content io.Reader) error {
	depth, base := strings.Count(h.Name, "/"), path.Base(h.Name)
	if depth >= len(u.open) {
		return fmt.Errorf("%q comes before its directory", h.Name)
	}
	u.leave(depth + 1)
	dir := u.open[depth]
	switch h.Typeflag {
	case tar.TypeDir:
		if err := dir.Mkdir(base, 0o700); err != nil {
			return err
		}
		sub, err := dir.OpenRoot(base)
		if err == nil {
			u.open, u.dirs = append(u.open, sub), append(u.dirs, h)
		}
		return err
	case tar.TypeSymlink:
		return dir.Symlink(h.Linkname, base)
	case tar.TypeLink:
		return u.open[0].Link(h.Linkname, h.Name)
	default:
		f, err := dir.OpenFile(base, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		err = sparse.Fill(f, h, content, u.buffer)
		if err == nil {
			err = f.Chmod(fs.FileMode(h.Mode).Perm())
		}
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
		return dir.Chtimes(base, time.Time{}, h.ModTime)
	}
}
