package files

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox/guest/overlay"
)

// CopyUp puts the directory name wholly into the upper layer, where it can be
// renamed. An overlay mounted in a user namespace refuses to rename one that
// the lower layer has a part in.
func (a *Area) CopyUp(name string) error {
	if !a.merged(name) {
		return nil
	}
	a.copyingUp.Lock()
	defer a.copyingUp.Unlock()
	if !a.merged(name) {
		return nil
	}
	parent, err := tree.OpenDir(a.root, path.Dir(name))
	if err != nil {
		return err
	}
	defer parent.Close()
	parent.MakeWritable()
	return tree.WithDescriptor(parent.Root, func(fd int) error { return copyUp(parent.Root, fd, path.Base(name)) })
}

// merged reports whether the lower layer shows through in the directory name.
func (a *Area) merged(name string) bool {
	if a.upper == nil {
		return a.inImage(name)
	}
	lower, err := tree.OpenDir(a.lower, a.layerDir+"/"+name)
	if err != nil {
		return false
	}
	_ = lower.Close()
	prefix := a.layerDir
	for part := range strings.SplitSeq(name, "/") {
		prefix += "/" + part
		upper, err := tree.OpenDir(a.upper, prefix)
		if err != nil {
			break
		}
		opaque, _ := overlay.Opaque(upper.Root)
		_ = upper.Close()
		if opaque {
			return false
		}
	}
	return true
}

// copyUp replaces the directory name with a new one that has the same contents.
func copyUp(parent *os.Root, parentFD int, name string) error {
	info, err := parent.Lstat(name)
	if err != nil {
		return err
	}
	temp := ".drydock-" + rand.Text()
	if err := parent.Mkdir(temp, 0o700); err != nil {
		return err
	}
	if err = moveContents(parent, name, temp); err == nil {
		// Not Root.Rename, which refuses to replace a directory.
		err = unix.Renameat(parentFD, temp, parentFD, name)
	}
	if err != nil {
		undoErr := moveContents(parent, temp, name)
		return errors.Join(err, undoErr, parent.Remove(temp))
	}
	const modeBits = fs.ModePerm | fs.ModeSetgid | fs.ModeSticky
	if err := parent.Chmod(name, info.Mode()&modeBits); err != nil {
		return err
	}
	return parent.Chtimes(name, time.Time{}, info.ModTime())
}

// moveContents moves every entry of one directory in parent to another.
func moveContents(parent *os.Root, fromName, toName string) error {
	from, err := tree.OpenDir(parent, fromName)
	if err != nil {
		return err
	}
	defer from.Close()
	from.MakeWritable()
	src, err := from.Open(".")
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := parent.OpenFile(toName, unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dst.Close()
	names, err := src.Readdirnames(-1)
	if err != nil {
		return err
	}
	srcFD, dstFD := int(src.Fd()), int(dst.Fd())
	for _, name := range names {
		// Moving a directory writes to it, which takes a capability or its mode's consent.
		info, err := from.Lstat(name)
		lent := err == nil && info.IsDir() && info.Mode()&0o700 != 0o700 && from.Chmod(name, info.Mode()|0o700) == nil
		err = unix.Renameat(srcFD, name, dstFD, name)
		if errors.Is(err, unix.EXDEV) {
			if err = copyUp(from.Root, srcFD, name); err == nil {
				err = unix.Renameat(srcFD, name, dstFD, name)
			}
		}
		if lent && err == nil {
			err = parent.Chmod(path.Join(toName, name), info.Mode())
		}
		if tree.IgnoreGone(err) != nil {
			return err
		}
	}
	return nil
}
