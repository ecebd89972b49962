package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Remove deletes dir and everything in it, whatever the directories' modes.
// A dir that doesn't exist is not an error. No sandbox may still be using it.
func Remove(dir string) error {
	err := os.RemoveAll(dir)
	if errors.Is(err, fs.ErrPermission) {
		if err = unlock(unix.AT_FDCWD, dir); err == nil {
			err = os.RemoveAll(dir)
		}
	}
	if err != nil {
		return fmt.Errorf("remove %s: %w", dir, err)
	}
	return nil
}

// RemoveIn is Remove for an entry of parent.
func RemoveIn(parent *os.Root, name string) error {
	if err := parent.RemoveAll(name); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if err := WithDescriptor(parent, func(dir int) error { return unlock(dir, name) }); err != nil {
		return err
	}
	return parent.RemoveAll(name)
}

// unlock gives the owner full access to every directory from name down. Files
// keep their modes: they may be hard links that another tree shares.
func unlock(parent int, name string) error {
	var st unix.Stat_t
	if err := unix.Fstatat(parent, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil || !isDir(&st) {
		return IgnoreMissing(err)
	}
	if st.Mode&0o700 != 0o700 {
		if err := unix.Fchmodat(parent, name, 0o700, 0); err != nil {
			return IgnoreMissing(&fs.PathError{Op: "chmod", Path: name, Err: err})
		}
	}
	return IgnoreMissing(eachAt(parent, name, unlock))
}
