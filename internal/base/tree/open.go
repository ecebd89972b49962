package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// Dir is an open directory. A process without capabilities is bound by the modes of files that it owns,
// so it lends itself what it lacks until Close.
type Dir struct {
	*os.Root
	lent bool
	mode fs.FileMode // From before the loan.
}

// OpenDir opens a directory that is reached without a symlink.
func OpenDir(root *os.Root, name string) (dir *Dir, err error) {
	for part := range strings.SplitSeq(name, "/") {
		parent := dir
		dir, err = openChild(root, part)
		if parent != nil {
			_ = parent.Close()
		}
		if err != nil {
			return nil, err
		}
		root = dir.Root
	}
	return dir, nil
}

func openChild(parent *os.Root, name string) (*Dir, error) {
	info, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fs.ErrNotExist
	}
	dir := &Dir{mode: info.Mode()}
	dir.Root, err = parent.OpenRoot(name + "/.") // The suffix refuses a FIFO swapped in.
	if err == nil && dir.mode&0o500 != 0o500 {
		if _, err = dir.Lstat("."); err != nil { // It can be listed, but not entered.
			_ = dir.Close()
		}
	}
	if errors.Is(err, fs.ErrPermission) && parent.Chmod(name, dir.mode|0o700) == nil {
		dir.lent = true
		dir.Root, err = parent.OpenRoot(name + "/.")
	}
	return dir, err
}

// MakeWritable lends the right to change its entries.
func (d *Dir) MakeWritable() {
	if !d.lent && d.mode&0o700 != 0o700 {
		d.lent = d.Chmod(".", d.mode|0o700) == nil
	}
}

// Close gives the mode back, unless a command has set another meanwhile.
func (d *Dir) Close() error {
	if d.lent {
		if info, err := d.Lstat("."); err == nil && info.Mode() == d.mode|0o700 {
			_ = d.Chmod(".", d.mode)
		}
	}
	return d.Root.Close()
}

// OpenRegular is OpenReadable, but lends itself the right to read.
func OpenRegular(dir *os.Root, name string) (*os.File, fs.FileInfo, error) {
	f, info, err := OpenReadable(dir, name)
	if !errors.Is(err, fs.ErrPermission) {
		return f, info, err
	}
	locked, statErr := dir.Stat(name)
	if statErr != nil || dir.Chmod(name, locked.Mode()|0o400) != nil {
		return nil, nil, err
	}
	defer func() { _ = dir.Chmod(name, locked.Mode()) }()
	return OpenReadable(dir, name)
}

// OpenReadable opens a file for reading, unless it is not a regular one.
func OpenReadable(dir *os.Root, name string) (*os.File, fs.FileInfo, error) {
	f, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // A FIFO would otherwise wait for a writer.
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%q is not a regular file", name)
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

// WithOpen calls use with a directory as a file.
func WithOpen(dir *os.Root, use func(*os.File) error) error {
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer f.Close()
	return use(f)
}

// WithDescriptor is WithOpen, for system calls.
func WithDescriptor(dir *os.Root, use func(int) error) error {
	return WithOpen(dir, func(f *os.File) error { return use(int(f.Fd())) })
}
