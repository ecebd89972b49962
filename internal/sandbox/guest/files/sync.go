package files

import (
	"io/fs"
	"os"
	"path"

	"github.com/drydock/drydock/internal/base/atomicfile"
)

// fewToSync is how many paths are flushed one by one, which does not wait for what others have written.
const fewToSync = 100

// Sync makes these paths, as they are or as missing, outlast a power cut. With none, it does so for all of the area.
func (a *Area) Sync(paths []string) error {
	names := map[string]bool{".": true}
	for _, name := range paths {
		name, err := clean(name)
		if err != nil {
			return err
		}
		for ; !names[name]; name = path.Dir(name) {
			names[name] = true
		}
	}
	if len(paths) == 0 || len(names) > fewToSync {
		return withOpen(a.root, atomicfile.SyncDisk)
	}
	for name := range names {
		if err := ignoreGone(a.syncOne(name)); err != nil {
			return err
		}
	}
	return nil
}

func (a *Area) syncOne(name string) error {
	parent, err := openDir(a.root, path.Dir(name))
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
		dir, err := openDir(parent.Root, path.Base(name))
		if err != nil {
			return err
		}
		defer dir.Close()
		return withOpen(dir.Root, (*os.File).Sync)
	case 0:
		f, _, err := openRegular(parent.Root, path.Base(name))
		if err != nil {
			return err
		}
		defer f.Close()
		return f.Sync()
	}
	return nil // A symlink is flushed with its directory.
}

// withOpen calls use with a directory as a file.
func withOpen(dir *os.Root, use func(*os.File) error) error {
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer f.Close()
	return use(f)
}
