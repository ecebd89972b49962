package layer

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/sandbox"
)

// ErrTooLarge is returned by Capture for files that are larger than its limit, as sparse ones can be.
var ErrTooLarge = errors.New("the workspace's files are larger than limits.disk")

// Capture writes all that a box wrote in its workspace, ignored files and .git too, but for the files in
// omit. snapshot is the directory that the workspace started as.
func Capture(ctx context.Context, box *sandbox.Box, snapshot string, omit []string, limit int64, w io.Writer) error {
	entries, err := box.Written(ctx, sandbox.Workspace)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(snapshot)
	if err != nil {
		return err
	}
	defer root.Close()
	out, dirs, sizes := tar.NewWriter(w), []string{"."}, map[string]int64{}
	var paths []string
	for _, e := range entries {
		switch {
		case e.Kind == sandbox.Directory:
			dirs = append(dirs, e.Path)
		case e.Kind != sandbox.Gone && !slices.Contains(omit, e.Path):
			if limit -= e.Size; limit < 0 {
				return ErrTooLarge
			}
			paths, sizes[e.Path] = append(paths, e.Path), e.Size
		}
	}
	wasDir := map[string]bool{".": true}
	for _, dir := range dirs {
		if err := compareDir(ctx, box, root, dir, wasDir, out); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(paths, 10_000) {
		err := box.Each(ctx, sandbox.Workspace, batch, func(h *tar.Header, content io.Reader) error {
			if size, asked := sizes[h.Name]; !asked || h.Size > size {
				return errors.New("the workspace changed while it was being read")
			}
			return archive.WriteMember(out, h, content)
		})
		if err != nil {
			return err
		}
	}
	return out.Close()
}

// compareDir records which entries of a directory are gone, and which of its directories are new or have another mode.
func compareDir(ctx context.Context, box *sandbox.Box, snapshot *os.Root, dir string, wasDir map[string]bool, out *tar.Writer) error {
	now, err := box.List(ctx, sandbox.Workspace, dir)
	if err != nil {
		return err
	}
	present := map[string]bool{}
	for _, e := range now {
		present[e.Path] = true
		if e.Kind != sandbox.Directory {
			continue
		}
		old, err := snapshot.Lstat(e.Path)
		wasDir[e.Path] = wasDir[dir] && err == nil && old.IsDir()
		if !wasDir[e.Path] || old.Mode().Perm() != fs.FileMode(e.Perm) {
			if err := out.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: e.Path, Mode: e.Perm, ModTime: time.Now()}); err != nil {
				return err
			}
		}
	}
	if !wasDir[dir] {
		return nil
	}
	f, err := snapshot.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	names, err := f.Readdirnames(-1)
	for _, name := range names {
		if name = path.Join(dir, name); err == nil && !present[name] {
			err = out.WriteHeader(archive.GoneHeader(name))
		}
	}
	return err
}
