package files

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/drydock/drydock/internal/base/archive"
)

// Pack writes a layer: a tar of every directory and of what differs from the baseline, .git
// included, and then each path that is gone. Without a baseline it holds everything.
// A limit other than zero bounds the files' lengths, in which the holes of a sparse one count.
func (a *Area) Pack(w io.Writer, limit int64) error {
	p := archive.NewPacker(w, archive.Layer)
	i := cmp.Or(a.baseline.load(), &index{})
	var total int64
	written := map[string]bool{} // These replace whatever was there, and so does a path that is gone.
	err := a.differences(i, func(parent *os.Root, name string, info fs.FileInfo) error {
		if _, listed := entry(name, info); listed || info.IsDir() {
			written[name] = info.IsDir()
		}
		if info.Mode().IsRegular() && limit > 0 {
			if total += info.Size(); total > limit {
				return fmt.Errorf("with %q, holes included, the files are larger than the disk limit", name)
			}
		}
		return p.Add(parent, name, info)
	}, func(r *Record) error {
		if _, replaced := written[r.Path]; replaced || path.Dir(r.Path) != "." && !written[path.Dir(r.Path)] {
			return nil
		}
		return p.AddGone(r.Path)
	})
	if err != nil {
		return err
	}
	return p.Close()
}

// Unpack applies a layer.
func (a *Area) Unpack(r io.Reader) error { return archive.Apply(a.root, r, archive.Layer) }
