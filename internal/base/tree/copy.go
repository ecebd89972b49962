package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Copy is Link, but regular files get inodes of their own, so either tree can be written to afterwards.
// Holes stay holes, and files that were hard links of each other stay so. Directories keep their
// user.* attributes, in which an overlay marks those that hide a lower layer's.
func Copy(src, dst string) error {
	root, err := os.OpenRoot(src)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := Link(src, dst); err != nil {
		return err
	}
	clone, err := os.OpenRoot(dst)
	if err != nil {
		return err
	}
	defer clone.Close()
	copies := map[uint64]string{} // By the original's inode.
	// The clone is ours alone, so nothing can be swapped under this walk.
	err = fs.WalkDir(clone.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return copyAttributes(root, clone, name)
		case entry.Type().IsRegular():
			return unshare(clone, name, copies)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("copy %s: %w", src, err)
	}
	return nil
}

func copyAttributes(from, to *os.Root, name string) error {
	src, err := from.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer src.Close()
	names, value := make([]byte, 4096), make([]byte, 4096)
	n, err := unix.Flistxattr(int(src.Fd()), names)
	if err != nil || n == 0 {
		return err
	}
	return writable(to, name, func(dst *os.File) error {
		for attribute := range strings.SplitSeq(string(names[:n]), "\x00") {
			if !strings.HasPrefix(attribute, "user.") {
				continue
			}
			size, err := unix.Fgetxattr(int(src.Fd()), attribute, value)
			if err == nil {
				err = unix.Fsetxattr(int(dst.Fd()), attribute, value[:size], 0)
			}
			if err != nil {
				return fmt.Errorf("copy the attribute %s of %s: %w", attribute, name, err)
			}
		}
		return nil
	})
}

// writable lets f change a directory, whatever its mode.
func writable(root *os.Root, name string, f func(*os.File) error) error {
	dir, err := root.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	info, err := dir.Stat()
	if err != nil {
		return err
	}
	if info.Mode()&0o200 != 0 {
		return f(dir)
	}
	if err := dir.Chmod(info.Mode() | 0o200); err != nil {
		return err
	}
	err = f(dir)
	return errors.Join(err, dir.Chmod(info.Mode()))
}

// unshare replaces a hard link with a copy.
func unshare(root *os.Root, name string, copies map[uint64]string) error {
	shared, err := root.Open(name)
	if err != nil {
		return err
	}
	defer shared.Close()
	var st unix.Stat_t
	if err := unix.Fstat(int(shared.Fd()), &st); err != nil {
		return err
	}
	return writable(root, path.Dir(name), func(*os.File) error {
		if err := root.Remove(name); err != nil {
			return err
		}
		if first, ok := copies[st.Ino]; ok {
			return root.Link(first, name)
		}
		copies[st.Ino] = name
		own, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		err = copyData(own, shared, st.Size)
		if err == nil {
			err = copyAccess(own, st.Uid, st.Gid, fs.FileMode(st.Mode))
		}
		if err := errors.Join(err, own.Close()); err != nil {
			return err
		}
		modified := time.Unix(st.Mtim.Unix())
		return root.Chtimes(name, modified, modified)
	})
}

func copyData(dst, src *os.File, size int64) error {
	for end := int64(0); end < size; {
		start, err := src.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) { // Only a hole is left.
			break
		} else if err != nil {
			return err
		}
		if end, err = src.Seek(start, unix.SEEK_HOLE); err != nil {
			return err
		}
		if _, err := io.Copy(io.NewOffsetWriter(dst, start), io.NewSectionReader(src, start, end-start)); err != nil {
			return err
		}
	}
	return dst.Truncate(size)
}

// copyAccess gives a copy the permissions of its original, and its owner too if we may.
func copyAccess(f *os.File, uid, gid uint32, mode fs.FileMode) error {
	if os.Geteuid() == 0 {
		if err := f.Chown(int(uid), int(gid)); err != nil {
			return err
		}
	}
	return f.Chmod(mode.Perm())
}

// CopyFile copies one file, and shares its blocks where the file system can. The umask applies to perm.
func CopyFile(from, to string, perm fs.FileMode) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
