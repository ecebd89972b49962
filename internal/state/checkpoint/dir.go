package checkpoint

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/state/blob"
)

// A large file, which is a pack of the history, is a blob of its own. All workspaces on a snapshot have
// the same first one, and a history holds no secret.
const (
	large      = 1 << 20
	blobRecord = "DRYDOCK.blob"
)

// version tells a file's contents apart. The directory's files are replaced, not written into.
type version struct {
	inode          uint64
	size, modified int64
	mode           fs.FileMode
}

func survey(dir string, omit []string) (map[string]version, error) {
	files := map[string]version{}
	return files, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case errors.Is(err, fs.ErrNotExist): // A file on its way to another name.
			return nil
		case err != nil:
			return err
		case slices.Contains(omit, name) && info.IsDir():
			return fs.SkipDir
		case slices.Contains(omit, name) || name == ".":
		case info.IsDir():
			files[name] = version{mode: info.Mode()}
		case info.Mode().IsRegular():
			files[name] = version{info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano(), info.Mode()}
		}
		return nil
	})
}

// SaveDir adds what has changed in a directory, less the entries in omit.
func (c *Copier) SaveDir(ctx context.Context, dir string, omit ...string) error {
	now, err := survey(dir, omit)
	if err != nil || maps.Equal(now, c.dir) {
		return err
	}
	var changed []string
	held, live := c.DirBytes, int64(0)
	for name, v := range now {
		live += v.size
		if v != c.dir[name] {
			changed, held = append(changed, name), held+v.size
		}
	}
	gone, chain, larges, known := goneFrom(c.dir, now), c.Dir, slices.Clone(c.Large), c.dirPieces
	if c.dir == nil || outgrown(chain, held, live) {
		gone, chain, larges, known = nil, nil, nil, nil
		changed, held = slices.Collect(maps.Keys(now)), live
	}
	slices.Sort(changed)
	step, pieces, err := c.writeStep(ctx, func(w stepWriter) error {
		if err := w.addGone(gone); err != nil {
			return err
		}
		for _, name := range changed {
			if err := c.addFile(ctx, w, dir, name, &larges); err != nil {
				return fmt.Errorf("save %s: %w", name, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.Dir, c.DirBytes, c.Large = append(slices.Clip(chain), step), held, larges
	c.dir, c.dirPieces = now, known.with(pieces)
	return nil
}

func (c *Copier) addFile(ctx context.Context, w stepWriter, dir, name string, larges *[]string) error {
	f, err := os.Open(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	h := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(info.Mode().Perm())}
	switch {
	case info.IsDir():
		h.Typeflag = tar.TypeDir
	case isLargeObject(name, info):
		return w.addInflated(h, f)
	case info.Size() >= large && path.Base(path.Dir(name)) == "pack":
		ref, err := blob.Save(ctx, c.Store, f)
		if err != nil {
			return err
		}
		h.PAXRecords, *larges = map[string]string{blobRecord: ref.SHA256}, append(*larges, ref.SHA256)
	default:
		h.Size = info.Size()
	}
	return w.add(h, "", f)
}

// RestoreDir fills an empty directory.
func (c *Copier) RestoreDir(ctx context.Context, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	applier := archive.NewApplier(root)
	defer applier.Close()
	applier.Fill = func(f *os.File, h *tar.Header, content io.Reader) error { return c.fill(ctx, f, h, content) }
	restore := func(h *tar.Header, content io.Reader) error {
		if archive.IsGone(h) {
			return applier.Remove(h.Name)
		}
		return applier.Add(h, content, archive.Plain)
	}
	var all []string
	for _, step := range c.Dir {
		pieces, err := c.readStep(ctx, step, func(r io.Reader) error { return archive.Each(r, restore) })
		if err != nil {
			return err
		}
		all = append(all, pieces...)
	}
	c.dirPieces = c.dirPieces.with(all)
	c.dir, err = survey(dir, nil)
	return err
}

// fill undoes the form in which addFile stored a file's content.
func (c *Copier) fill(ctx context.Context, f *os.File, h *tar.Header, content io.Reader) error {
	switch {
	case h.PAXRecords[blobRecord] != "":
		return blob.Copy(ctx, c.Store, h.PAXRecords[blobRecord], f)
	case h.PAXRecords[inflatedRecord] != "":
		return deflate(f, content)
	}
	_, err := io.Copy(f, content)
	return err
}
