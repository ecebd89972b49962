package change

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing/fstest"
)

// View returns the snapshot's files with some of the change laid over them. Only files for which
// wanted is true have their content; the others read as empty. It can be read until c is closed.
func (c *Change) View(snapshot fs.FS, files []File, wanted func(path string) bool) (fs.FS, error) {
	if len(files) == 0 {
		return snapshot, nil
	}
	dir, err := os.MkdirTemp(c.bench.dir, "view-")
	if err != nil {
		return nil, err
	}
	v := view{below: snapshot, above: fstest.MapFS{}, contents: os.DirFS(dir), whole: map[string]bool{}, gone: map[string]bool{}}
	for _, f := range files {
		if f.isPointer() {
			continue
		}
		if !f.New.Exists() {
			v.gone[f.Path] = true
			continue
		}
		v.above[f.Path] = &fstest.MapFile{}
		if !wanted(f.Path) {
			continue
		}
		if err := c.copyBelow(dir, f); err != nil {
			return nil, err
		}
		v.whole[f.Path] = true
	}
	return v, nil
}

// copyBelow writes a file's new content at its path in dir, as a plain file even if it is a link.
func (c *Change) copyBelow(dir string, f File) error {
	file, err := createBelow(dir, f.Path)
	if err != nil {
		return err
	}
	_, err = c.copyTo(file, f.New)
	return errors.Join(err, file.Close())
}

type view struct {
	below    fs.FS
	above    fstest.MapFS // The change's files, all empty.
	contents fs.FS        // Those of them that are whole, on the disk.
	whole    map[string]bool
	gone     map[string]bool
}

func (v view) layer(name string) fs.FS {
	if v.whole[name] {
		return v.contents
	}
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
