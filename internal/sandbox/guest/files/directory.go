package files

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// directory is an open directory. A runtime without capabilities owns every file of its areas, but
// is bound by their modes, so it lends itself what it lacks until Close.
type directory struct {
	*os.Root
	lent bool
	mode fs.FileMode // From before the loan.
}

// openDir opens a directory that is reached without a symlink.
func openDir(root *os.Root, name string) (dir *directory, err error) {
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

func openChild(parent *os.Root, name string) (*directory, error) {
	info, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fs.ErrNotExist
	}
	dir := &directory{mode: info.Mode()}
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

func (d *directory) makeWritable() {
	if !d.lent && d.mode&0o700 != 0o700 {
		d.lent = d.Chmod(".", d.mode|0o700) == nil
	}
}

// Close gives the mode back, unless a command has set another meanwhile.
func (d *directory) Close() error {
	if d.lent {
		if info, err := d.Lstat("."); err == nil && info.Mode() == d.mode|0o700 {
			_ = d.Chmod(".", d.mode)
		}
	}
	return d.Root.Close()
}
