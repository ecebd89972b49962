package tree

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
)

// ReadDir lists dir by name. The entries carry their FileInfo.
func ReadDir(dir *os.Root) ([]fs.FileInfo, error) {
	f, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	return LstatAll(dir, names)
}

// LstatAll leaves out the names that have gone.
func LstatAll(dir *os.Root, names []string) ([]fs.FileInfo, error) {
	infos := make([]fs.FileInfo, 0, len(names))
	for _, name := range names {
		info, err := dir.Lstat(name)
		if IsGone(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		infos = append(infos, info)
	}
	return infos, nil
}

// Visitor sees one entry of a walk, with its open parent and its full name. It
// returns fs.SkipDir to stay out of a directory.
type Visitor func(parent *os.Root, name string, info fs.FileInfo) error

// Walk visits an entry of parent and all that list finds below it. Unlike fs.WalkDir it
// accepts names that are not UTF-8, and files that vanish.
func Walk(parent *os.Root, name string, info fs.FileInfo, list func(dir *os.Root, name string) ([]fs.FileInfo, error), visit Visitor) error {
	if err := visit(parent, name, info); errors.Is(err, fs.SkipDir) {
		return nil
	} else if err != nil || !info.IsDir() {
		return err
	}
	dir, err := OpenDir(parent, path.Base(name))
	if err != nil {
		return IgnoreGone(err)
	}
	defer dir.Close()
	infos, err := list(dir.Root, name)
	if err != nil {
		return IgnoreGone(err)
	}
	for _, info := range infos {
		if err := Walk(dir.Root, path.Join(name, info.Name()), info, list, visit); err != nil {
			return err
		}
	}
	return nil
}
