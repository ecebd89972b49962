package archive

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"

	"github.com/drydock/drydock/internal/base/sparse"
	"github.com/drydock/drydock/internal/base/tree"
)

// Pack writes a directory Whole, but for the entries at its top that omit names.
func Pack(dir string, omit func(name string) bool, w io.Writer) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	top, err := tree.ReadDir(root)
	if err != nil {
		return err
	}
	p := NewPacker(w, Whole)
	list := func(dir *os.Root, _ string) ([]fs.FileInfo, error) { return tree.ReadDir(dir) }
	for _, info := range top {
		if omit(info.Name()) {
			continue
		}
		if err := tree.Walk(root, info.Name(), info, list, p.Add); err != nil {
			return fmt.Errorf("pack %s: %w", dir, err)
		}
	}
	return p.Close()
}

// Packer writes entries of a tree as a tar.
type Packer struct {
	// NoChmod makes an error of a file that its owner may not read. Otherwise its mode changes for a moment.
	NoChmod bool

	fidelity   Fidelity
	buffered   *bufio.Writer
	tar        *tar.Writer
	buffer     []byte
	firstNames map[string]string // By Member.Inode.
}

// NewPacker returns a Packer that writes to w.
func NewPacker(w io.Writer, fidelity Fidelity) *Packer {
	buffered := bufio.NewWriterSize(w, bufferSize)
	return &Packer{fidelity: fidelity, buffered: buffered, tar: tar.NewWriter(buffered), buffer: make([]byte, bufferSize), firstNames: map[string]string{}}
}

// Close ends the tar.
func (p *Packer) Close() error {
	if err := p.tar.Close(); err != nil {
		return err
	}
	return p.buffered.Flush()
}

// Member is an entry that is about to be written.
type Member struct {
	*tar.Header
	File  *os.File    // Of a regular file.
	Info  fs.FileInfo // Of File, if there is one.
	Inode string      // The same for all names of a file that has several.
}

// Inode names the file that st describes, if it has several names. A number alone can be used again.
func Inode(st *syscall.Stat_t, info fs.FileInfo) string {
	if st.Nlink <= 1 {
		return ""
	}
	return fmt.Sprint(st.Dev, st.Ino, info.Size(), info.ModTime().UnixNano())
}

// Add writes an entry of parent under its full name, and nothing below it.
func (p *Packer) Add(parent *os.Root, name string, info fs.FileInfo) error {
	return p.With(parent, name, info, p.Write)
}

// With is Add, but leaves it to use to amend the member and to Write it. An entry that is special or has
// vanished has no member, and nor has the root.
func (p *Packer) With(parent *os.Root, name string, info fs.FileInfo, use func(Member) error) (err error) {
	m := Member{Header: p.header(name, info), Info: info}
	switch {
	case name == ".":
		return nil
	case info.IsDir():
		m.Typeflag = tar.TypeDir
		if p.fidelity < Whole {
			m.Name += "/"
		}
	case info.Mode().Type() == fs.ModeSymlink:
		m.Typeflag = tar.TypeSymlink
		if m.Linkname, err = parent.Readlink(path.Base(name)); err != nil {
			return tree.IgnoreGone(err)
		}
	case info.Mode().IsRegular():
		open := tree.OpenRegular
		if p.NoChmod {
			open = tree.OpenReadable
		}
		if m.File, m.Info, err = open(parent, path.Base(name)); err != nil {
			return tree.IgnoreGone(err)
		}
		defer m.File.Close()
		m.Typeflag, m.Size, m.Inode = tar.TypeReg, m.Info.Size(), Inode(m.Info.Sys().(*syscall.Stat_t), m.Info)
	default:
		return nil
	}
	return use(m)
}

func (p *Packer) header(name string, info fs.FileInfo) *tar.Header {
	h := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime().Truncate(time.Second)}
	if p.fidelity >= Whole {
		h.Format, h.ModTime = tar.FormatPAX, info.ModTime()
	}
	if p.fidelity == Exact {
		h.Mode = int64(info.Sys().(*syscall.Stat_t).Mode & 0o7777)
	}
	return h
}

// Write writes a member that With gave.
func (p *Packer) Write(m Member) error {
	if first, seen := p.firstNames[m.Inode]; seen {
		m.Typeflag, m.Linkname, m.Size = tar.TypeLink, first, 0
	} else if m.Inode != "" && p.fidelity >= Whole {
		p.firstNames[m.Inode] = m.Name
	}
	if m.Typeflag != tar.TypeReg {
		return p.tar.WriteHeader(m.Header)
	}
	if err := p.writeFile(m); err != nil {
		return fmt.Errorf("read %q: %w", m.Name, err)
	}
	return nil
}

func (p *Packer) writeFile(m Member) error {
	if p.fidelity >= Whole {
		return sparse.Add(p.tar, m.Header, m.File, p.buffer)
	}
	if err := p.tar.WriteHeader(m.Header); err != nil {
		return err
	}
	n, err := io.CopyBuffer(p.tar, io.NewSectionReader(m.File, 0, m.Size), p.buffer)
	if err == nil && n < m.Size {
		return errors.New("it shrank meanwhile")
	}
	return err
}

// AddGone writes that a path is gone.
func (p *Packer) AddGone(name string) error { return p.tar.WriteHeader(GoneHeader(name)) }

// WriteMember writes a header and its content.
func WriteMember(w *tar.Writer, h *tar.Header, content io.Reader) error {
	if err := w.WriteHeader(h); err != nil {
		return err
	}
	_, err := io.Copy(w, content)
	return err
}

// WriteFile is WriteMember for the file at path, whose size it puts in the header.
func WriteFile(w *tar.Writer, h *tar.Header, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	h.Size = info.Size()
	return WriteMember(w, h, f)
}
