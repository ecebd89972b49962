// Package atomicfile writes a file whole or not at all.
//
// The content goes to a temporary name beside the file, is flushed to the disk, and then takes the file's
// name. After an error, a kill or a power cut, the name therefore leads to all of the old content or all of
// the new. A kill can leave the temporary file, whose name starts with ".partial-".
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Content writes what a file is to hold.
type Content func(io.Writer) error

// Bytes is content that is in memory.
func Bytes(data []byte) Content {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Reader is content that is read from r.
func Reader(r io.Reader) Content {
	return func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	}
}

// Write replaces the file at path, or makes it. The umask applies to perm.
func Write(path string, perm fs.FileMode, content Content) error {
	return at(path, perm, content, (*os.Root).Rename)
}

// Create is Write, but fails with fs.ErrExist if the path is taken. Of several at once, one wins.
func Create(path string, perm fs.FileMode, content Content) error {
	return at(path, perm, content, (*os.Root).Link)
}

// WriteIn is Write for a name below root. A symbolic link by that name is replaced, and not followed.
func WriteIn(root *os.Root, name string, perm fs.FileMode, content Content) error {
	dir, err := root.OpenRoot(filepath.Dir(name))
	if err != nil {
		return err
	}
	defer dir.Close()
	return write(dir, filepath.Base(name), perm, content, (*os.Root).Rename)
}

// naming gives a finished file its name.
type naming func(dir *os.Root, temporary, name string) error

func at(path string, perm fs.FileMode, content Content, give naming) error {
	dir, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return write(dir, filepath.Base(path), perm, content, give)
}

func write(dir *os.Root, name string, perm fs.FileMode, content Content, give naming) error {
	temporary := ".partial-" + rand.Text()
	f, err := dir.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return fmt.Errorf("write %s: %w", filepath.Join(dir.Name(), name), err)
	}
	defer func() { _ = dir.Remove(temporary) }() // After a rename it is gone.
	err = fill(f, content)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := give(dir, temporary, name); err != nil {
		return err
	}
	return flush(dir.Open("."))
}

func fill(f *os.File, content Content) error {
	buffered := bufio.NewWriter(f)
	if err := content(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return f.Sync()
}

// SyncDir makes the names in a directory outlast a power cut.
func SyncDir(path string) error { return flush(os.Open(path)) }

func flush(dir *os.File, err error) error {
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
