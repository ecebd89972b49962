package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Size returns the disk space that dir takes, as du counts it: allocated
// blocks, and a file with several links once. The tree may change meanwhile.
// Directories that the caller can't read count as empty.
func Size(dir string) (int64, error) {
	f, err := os.Open(dir)
	if err != nil {
		return 0, fmt.Errorf("measure %s: %w", dir, err)
	}
	defer f.Close()
	return SizeAt(f)
}

// SizeAt is Size for a directory that is already open.
func SizeAt(dir *os.File) (int64, error) {
	m := meter{linked: map[uint64]bool{}}
	if err := m.add(int(dir.Fd()), "."); err != nil {
		return 0, fmt.Errorf("measure %s: %w", dir.Name(), err)
	}
	return m.total, nil
}

type meter struct {
	total  int64
	linked map[uint64]bool
}

func (m *meter) add(parent int, name string) error {
	var st unix.Stat_t
	if err := unix.Fstatat(parent, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return ignoreUnreachable(err)
	}
	if !isDir(&st) && st.Nlink > 1 {
		if m.linked[st.Ino] {
			return nil
		}
		m.linked[st.Ino] = true
	}
	m.total += st.Blocks * 512
	if !isDir(&st) {
		return nil
	}
	dir, err := openAt(parent, name)
	if err != nil {
		return ignoreUnreachable(err)
	}
	defer dir.Close()
	for {
		names, err := dir.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return ignoreUnreachable(err)
		}
		for _, name := range names {
			if err := m.add(int(dir.Fd()), name); err != nil {
				return err
			}
		}
	}
}

func ignoreUnreachable(err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return nil
	}
	return IgnoreMissing(err)
}
