package change

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"
)

// View returns the snapshot's files with some of the change laid over them. Only files for which
// wanted is true have their content; the others read as empty.
func (c *Change) View(snapshot fs.FS, files []File, wanted func(path string) bool) (fs.FS, error) {
	v := view{below: snapshot, above: fstest.MapFS{}, gone: map[string]bool{}}
	for _, f := range files {
		if f.isPointer() {
			continue
		}
		if v.gone[f.Path] = !f.New.Exists(); v.gone[f.Path] {
			continue
		}
		v.above[f.Path] = &fstest.MapFile{}
		if wanted(f.Path) {
			content, err := c.Read(f.New, MaxBytes)
			if err != nil {
				return nil, err
			}
			v.above[f.Path].Data = content
		}
	}
	return v, nil
}

type view struct {
	below fs.FS
	above fstest.MapFS
	gone  map[string]bool
}

func (v view) layer(name string) fs.FS {
	if _, err := v.above.Stat(name); err == nil || v.gone[name] {
		return v.above
	}
	return v.below
}

func (v view) Open(name string) (fs.File, error) { return v.layer(name).Open(name) }

// Stat does not open the file, which could be a FIFO.
func (v view) Stat(name string) (fs.FileInfo, error) { return fs.Stat(v.layer(name), name) }

func (v view) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, aboveErr := v.above.ReadDir(name)
	below, err := fs.ReadDir(v.below, name)
	if err != nil && aboveErr != nil {
		return nil, err
	}
	entries = append(entries, slices.DeleteFunc(below, func(e fs.DirEntry) bool { return v.gone[path.Join(name, e.Name())] })...)
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(entries, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }), nil
}
