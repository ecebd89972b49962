package files

import (
	"io/fs"
	"os"
	"path"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/tree"
)

// fewToSync is how many paths are flushed one by one, which does not wait for what others have written.
const fewToSync = 100

// Sync makes these paths, as they are or as missing, outlast a power cut. With none, it does so for all of the area.
func (a *Area) Sync(paths []string) error {
	names := map[string]bool{".": true}
	for _, name := range paths {
		name, err := tree.Clean(name)
		if err != nil {
			return err
		}
		for ; !names[name]; name = path.Dir(name) {
			names[name] = true
		}
	}
	if len(paths) == 0 || len(names) > fewToSync {
		return tree.WithOpen(a.root, atomicfile.SyncDisk)
	}
	for name := range names {
		if err := tree.IgnoreGone(a.syncOne(name)); err != nil {
			return err
		}
	}
	return nil
}

func (a *Area) syncOne(name string) error {
	parent, err := tree.OpenDir(a.root, path.Dir(name))
	if err != nil {
		return err
	}
	defer parent.Close()
	info, err := parent.Lstat(path.Base(name))
	if err != nil {
		return err
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		dir, err := tree.OpenDir(parent.Root, path.Base(name))
		if err != nil {
			return err
		}
		defer dir.Close()
		return tree.WithOpen(dir.Root, (*os.File).Sync)
	case 0:
		f, _, err := tree.OpenRegular(parent.Root, path.Base(name))
		if err != nil {
			return err
		}
		defer f.Close()
		return f.Sync()
	}
	return nil // A symlink is flushed with its directory.
}
