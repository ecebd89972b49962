package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

const maxLinks = 40

// Resolve emits the one entry that a path leads to, under its name without symlinks. What is missing
// is Gone. The last component is followed only with follow.
func (a *Area) Resolve(name string, follow bool, emit Emit) error {
	actual, rest := ".", name
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(actual, part)
		if next == ".." {
			return fmt.Errorf("%q leads outside %s", name, a.root.Name())
		}
		target, err := a.root.Readlink(next)
		if err != nil || rest == "" && !follow {
			actual = next
			continue
		}
		if links++; links > maxLinks {
			return fmt.Errorf("%q has too many levels of symbolic links", name)
		}
		if path.IsAbs(target) {
			inside, ok := a.Name(target + "/")
			actual, target = ".", inside
			if !ok {
				return fmt.Errorf("%q leads outside %s", name, a.root.Name())
			}
		}
		rest = strings.TrimSuffix(strings.TrimLeft(target, "/")+"/"+rest, "/")
	}
	info, err := a.root.Lstat(actual)
	if errors.Is(err, fs.ErrNotExist) {
		return emit(wire.Entry{Path: wire.Raw(actual), Kind: wire.Gone})
	} else if err != nil {
		return err
	}
	return emit(anyEntry(actual, info))
}

// List emits what is directly in a directory.
func (a *Area) List(name string, emit Emit) error {
	return a.walkPath(name, func(_ *os.Root, found string, info fs.FileInfo) error {
		if found == name {
			return nil
		}
		if err := emit(anyEntry(found, info)); err != nil {
			return err
		}
		return fs.SkipDir
	})
}

func anyEntry(name string, info fs.FileInfo) wire.Entry {
	e, listed := entry(name, info)
	e.Perm = int64(info.Mode().Perm())
	if info.IsDir() {
		e.Kind, e.Size = wire.Directory, 0
	} else if !listed {
		e.Kind = wire.Special
	}
	return e
}

// Move renames a file or directory, and makes the directories that its new name needs. No symlink on
// the way to either is followed.
func (a *Area) Move(from, to string) error {
	info, err := a.lstat(from)
	if err == nil && info.IsDir() {
		err = a.CopyUp(from)
	}
	if err != nil {
		return err
	}
	if err := a.root.MkdirAll(path.Dir(to), 0o755); err != nil {
		return err
	}
	parent, err := tree.OpenDir(a.root, path.Dir(to))
	if err != nil {
		return err
	}
	if err := parent.Close(); err != nil {
		return err
	}
	return a.root.Rename(from, to)
}

// Delete removes a file or a directory with all that is in it, and leaves its parent.
func (a *Area) Delete(name string) error {
	if _, err := a.lstat(name); err != nil {
		return err
	}
	return a.remove(name)
}
