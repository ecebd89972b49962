// Package tree walks, removes, measures and clones directory trees that a sandbox
// has written to. Such a tree can hold anything: read-only and unreadable
// directories, symlinks to the host's files, paths longer than PATH_MAX. So
// every walk goes from one directory descriptor to the next, and none follows
// a symlink.
package tree

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// openAt opens the directory name in parent, unless it is a symlink.
func openAt(parent int, name string) (*os.File, error) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}

// eachAt calls visit for each entry of the directory name in parent, with that directory's descriptor.
func eachAt(parent int, name string, visit func(dir int, name string) error) error {
	dir, err := openAt(parent, name)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := visit(int(dir.Fd()), name); err != nil {
			return err
		}
	}
	return nil
}

func isDir(st *unix.Stat_t) bool { return st.Mode&unix.S_IFMT == unix.S_IFDIR }

// Exists reports whether anything has this name, be it a symlink that leads nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IgnoreMissing returns err, unless it says that a file does not exist.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
