package tree

import (
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"
)

// Own gives dir and everything in it to a user and to the group of the same number. It takes root.
func Own(dir string, id uint32) error {
	if err := own(unix.AT_FDCWD, dir, id); err != nil {
		return fmt.Errorf("give %s to uid %d: %w", dir, id, err)
	}
	return nil
}

func own(parent int, name string, id uint32) error {
	var st unix.Stat_t
	err := unix.Fstatat(parent, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	if err == nil && (st.Uid != id || st.Gid != id) {
		err = unix.Fchownat(parent, name, int(id), int(id), unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return &fs.PathError{Op: "chown", Path: name, Err: err}
	}
	if !isDir(&st) {
		return nil
	}
	return eachAt(parent, name, func(dir int, name string) error { return own(dir, name, id) })
}
