package files

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// whiteout is the type of a layer's entry for a path that is gone.
const whiteout = tar.TypeChar

// Pack writes a layer: a tar of every directory and of what differs from the baseline, .git
// included, and then a whiteout for each path that is gone. Without a baseline it holds everything.
// A limit other than zero bounds the files' lengths, in which the holes of a sparse one count.
func (a *Area) Pack(w io.Writer, limit int64) error {
	buffered := bufio.NewWriterSize(w, wire.Chunk)
	e := exporter{archive: tar.NewWriter(buffered), buf: make([]byte, wire.Chunk)}
	i := a.baseline.load()
	if i == nil {
		i = &index{}
	}
	var total int64
	written := map[string]bool{} // These replace whatever was there, and so does a whiteout.
	err := a.differences(i, func(parent *os.Root, name string, info fs.FileInfo) error {
		if _, listed := entry(name, info); listed || info.IsDir() {
			written[name] = info.IsDir()
		}
		if info.Mode().IsRegular() && limit > 0 {
			if total += info.Size(); total > limit {
				return fmt.Errorf("with %q, holes included, the files are larger than the disk limit", name)
			}
		}
		return e.add(parent, name, info)
	}, func(r *Record) error {
		if _, replaced := written[r.Path]; replaced || path.Dir(r.Path) != "." && !written[path.Dir(r.Path)] {
			return nil
		}
		return e.archive.WriteHeader(&tar.Header{Typeflag: whiteout, Name: r.Path})
	})
	if err != nil {
		return err
	}
	if err := e.archive.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// Unpack applies a layer, and unlike Import keeps its times. Like Import it replaces files and never
// writes to one, follows no symlink, and sets no set-id bit.
func (a *Area) Unpack(r io.Reader) error {
	i := importer{root: a.root, buf: make([]byte, wire.Chunk)}
	defer i.leave()
	type attributes struct {
		name     string
		mode     fs.FileMode
		modified time.Time
	}
	var dirs []attributes
	err := eachHeader(r, func(h *tar.Header, content io.Reader) error {
		name, err := clean(h.Name)
		switch {
		case err != nil || name == ".":
			return err
		case len(name) > maxPath:
			return errTooLong(name)
		case h.Typeflag == whiteout:
			i.leave()
			return ignoreGone(a.remove(name))
		case h.Typeflag == tar.TypeDir:
			if dirs = append(dirs, attributes{name, fs.FileMode(h.Mode).Perm(), h.ModTime}); len(dirs) > wire.MaxEntries {
				return errors.New("too many directories: the most is 1,000,000")
			}
			h.Mode |= 0o700 // Until it is filled.
		}
		if err := i.add(h, content); err != nil || h.Typeflag != tar.TypeReg {
			return err
		}
		return i.dir.Chtimes(path.Base(name), time.Time{}, h.ModTime)
	})
	for _, d := range slices.Backward(dirs) {
		if info, statErr := a.lstat(d.name); err == nil && statErr == nil && info.IsDir() {
			err = a.root.Chtimes(d.name, time.Time{}, d.modified)
			if err == nil {
				err = a.root.Chmod(d.name, d.mode)
			}
		}
	}
	return err
}
