package files

import (
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/base/tree"
)

// InodeRecord is the same PAX record in all names of one file, so that a caller can link them across exports.
const InodeRecord = "DRYDOCK.inode"

// Import unpacks a tar, replacing whatever is in the way.
func (a *Area) Import(r io.Reader) error { return archive.Apply(a.root, r, archive.Plain) }

// Export writes paths, and everything below them, to w as a tar.
func (a *Area) Export(paths []string, w io.Writer) error {
	p := archive.NewPacker(w, archive.Plain)
	return a.export(paths, p, p.Add)
}

// ExportExactly is Export for an exact copy. It has nothing of what is below a directory.
func (a *Area) ExportExactly(paths []string, w io.Writer) error {
	p := archive.NewPacker(w, archive.Exact)
	return a.export(paths, p, func(parent *os.Root, name string, info fs.FileInfo) error {
		err := p.With(parent, name, info, func(m archive.Member) error {
			if m.Inode != "" {
				m.Inode = archive.Inode(a.inodeOf(name, m.Info), m.Info)
			}
			if m.Inode != "" {
				m.PAXRecords = map[string]string{InodeRecord: m.Inode}
			}
			return p.Write(m)
		})
		if err != nil {
			return err
		}
		return fs.SkipDir
	})
}

func (a *Area) export(paths []string, p *archive.Packer, add tree.Visitor) error {
	for _, name := range paths {
		name, err := tree.Clean(name)
		if err != nil {
			return err
		}
		if err := a.walkPath(name, add); err != nil {
			return err
		}
	}
	return p.Close()
}

// inodeOf asks the upper layer, since an overlay gives a file that it copied up another number than its new links.
func (a *Area) inodeOf(name string, info fs.FileInfo) *syscall.Stat_t {
	if a.upper != nil {
		if upper, err := a.upper.Lstat(path.Join(a.layerDir, name)); err == nil {
			info = upper
		}
	}
	return info.Sys().(*syscall.Stat_t)
}
