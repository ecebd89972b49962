package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Link clones the directory src at dst, which must be on the same file system
// and missing or empty. Directories are made anew with the same modes, times
// and (for root) owners; everything else is a hard link, so whoever changes a
// file of the clone must replace it, not write to it.
func Link(src, dst string) error {
	var st unix.Stat_t
	err := unix.Lstat(src, &st)
	if err == nil {
		err = linkDir(unix.AT_FDCWD, src, unix.AT_FDCWD, dst, &st)
	}
	if err != nil {
		return fmt.Errorf("link %s to %s: %w", src, dst, err)
	}
	return nil
}

func linkDir(srcParent int, srcName string, dstParent int, dstName string, st *unix.Stat_t) error {
	if err := unix.Mkdirat(dstParent, dstName, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return &fs.PathError{Op: "mkdir", Path: dstName, Err: err}
	}
	dst, err := openAt(dstParent, dstName)
	if err != nil {
		return err
	}
	defer dst.Close()
	err = eachAt(srcParent, srcName, func(src int, name string) error { return linkEntry(src, int(dst.Fd()), name) })
	if err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		if err := dst.Chown(int(st.Uid), int(st.Gid)); err != nil {
			return err
		}
	}
	if err := unix.Fchmod(int(dst.Fd()), uint32(st.Mode)&0o7777); err != nil { //nolint:unconvert // Mode is 16 bits on macOS.
		return &fs.PathError{Op: "chmod", Path: dstName, Err: err}
	}
	return unix.UtimesNanoAt(dstParent, dstName, []unix.Timespec{st.Atim, st.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
}

func linkEntry(src, dst int, name string) error {
	var st unix.Stat_t
	if err := unix.Fstatat(src, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	if isDir(&st) {
		return linkDir(src, name, dst, name, &st)
	}
	err := unix.Linkat(src, name, dst, name, 0)
	if errors.Is(err, unix.EMLINK) && st.Mode&unix.S_IFMT == unix.S_IFREG {
		err = copyFile(src, dst, name, &st)
	}
	if err != nil {
		return &fs.PathError{Op: "link", Path: name, Err: err}
	}
	return nil
}

// copyFile stands in for a link to a file that has as many as it can have.
func copyFile(src, dst int, name string, st *unix.Stat_t) error {
	fd, err := unix.Openat(src, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	in := os.NewFile(uintptr(fd), name)
	defer in.Close()
	if fd, err = unix.Openat(dst, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600); err != nil {
		return err
	}
	out := os.NewFile(uintptr(fd), name)
	_, err = io.Copy(out, in)
	if err == nil {
		err = copyAccess(out, st.Uid, st.Gid, fs.FileMode(st.Mode))
	}
	if err := errors.Join(err, out.Close()); err != nil {
		return err
	}
	return unix.UtimesNanoAt(dst, name, []unix.Timespec{st.Atim, st.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
}
