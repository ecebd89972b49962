package overlay

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/base/tree"
)

// Fold moves the contents of the upper layer into the lower one, which then
// holds what the overlay showed, without FIFOs, sockets and set-id bits. The
// overlay must be unmounted, and both layers on one file system. No file of the
// lower layer is written to, and no symlink followed.
func Fold(upperDir, lowerDir string) error {
	upper, err := os.OpenRoot(upperDir)
	if err != nil {
		return err
	}
	defer upper.Close()
	lower, err := os.OpenRoot(lowerDir)
	if err != nil {
		return err
	}
	defer lower.Close()
	return foldContents(upper, lower)
}

// foldContents empties upper into lower. With a nil lower it only rids upper of
// the overlay's traces, so that it can be moved whole.
func foldContents(upper, lower *os.Root) error {
	from, err := upper.Open(".")
	if err != nil {
		return err
	}
	defer from.Close()
	names, err := from.Readdirnames(-1)
	if err != nil {
		return err
	}
	var to *os.File
	if lower != nil {
		if to, err = lower.Open("."); err != nil {
			return err
		}
		defer to.Close()
	}
	for _, name := range names {
		move := func() error {
			if lower == nil {
				return nil
			}
			if err := tree.RemoveIn(lower, name); err != nil {
				return err
			}
			return os.NewSyscallError("rename", unix.Renameat(int(from.Fd()), name, int(to.Fd()), name))
		}
		if err := foldEntry(upper, lower, name, move); err != nil {
			return fmt.Errorf("%q: %w", name, err)
		}
	}
	return nil
}

func foldEntry(upper, lower *os.Root, name string, move func() error) error {
	info, err := upper.Lstat(name)
	if err != nil {
		return err
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		return foldDir(upper, lower, info, move)
	case fs.ModeSymlink:
		return move()
	case 0:
		if err := unmarkFile(upper, info); err != nil {
			return err
		}
		return move()
	}
	// A whiteout, or a FIFO or socket, which hides the lower entry just the same.
	if err := upper.Remove(name); err != nil || lower == nil {
		return err
	}
	return tree.RemoveIn(lower, name)
}

func foldDir(upperParent, lowerParent *os.Root, info fs.FileInfo, move func() error) error {
	name := info.Name()
	upper, err := unlock(upperParent, info)
	if err != nil {
		return err
	}
	defer upper.Close()
	opaque, err := Opaque(upper)
	if err != nil {
		return err
	}
	var lower *os.Root
	home := upperParent
	if lowerParent != nil {
		home = lowerParent
		if old, err := lowerParent.Lstat(name); err == nil && old.IsDir() && !opaque {
			if lower, err = unlock(lowerParent, old); err != nil {
				return err
			}
			defer lower.Close()
		}
	}
	if err := foldContents(upper, lower); err != nil {
		return err
	}
	if lower == nil {
		if err := unmark(upper, "."); err != nil {
			return err
		}
		if err := move(); err != nil {
			return err
		}
	}
	if err := home.Chtimes(name, time.Time{}, info.ModTime()); err != nil {
		return err
	}
	return home.Chmod(name, info.Mode().Perm())
}

func unmarkFile(dir *os.Root, info fs.FileInfo) error {
	const readWrite = 0o600 // What changing its attributes takes.
	mode := info.Mode().Perm()
	if info.Mode() == mode|readWrite {
		return unmark(dir, info.Name())
	}
	if err := dir.Chmod(info.Name(), mode|readWrite); err != nil {
		return err
	}
	if err := unmark(dir, info.Name()); err != nil {
		return err
	}
	return dir.Chmod(info.Name(), mode)
}

func unmark(dir *os.Root, name string) error {
	f, err := dir.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	names, err := marks(f)
	for _, name := range names {
		err = errors.Join(err, os.NewSyscallError("removexattr", unix.Fremovexattr(int(f.Fd()), name)))
	}
	return err
}

// unlock opens a directory of parent, giving its owner full access first.
func unlock(parent *os.Root, info fs.FileInfo) (*os.Root, error) {
	if info.Mode()&0o700 != 0o700 {
		if err := parent.Chmod(info.Name(), 0o700); err != nil {
			return nil, err
		}
	}
	return parent.OpenRoot(info.Name())
}
