// Package overlay reads the upper layer of an overlay file system that was
// mounted with userxattr. There a deleted name is a whiteout (a device), and a directory
// that replaced another is marked opaque; all else is an ordinary file tree.
package overlay

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const attributePrefix = "user.overlay."

// Opaque reports whether dir hides the lower layer's directory of that name.
func Opaque(dir *os.Root) (bool, error) {
	f, err := dir.Open(".")
	if err != nil {
		return false, err
	}
	defer f.Close()
	var value [1]byte
	_, err = unix.Fgetxattr(int(f.Fd()), attributePrefix+"opaque", value[:])
	if err != nil && !errors.Is(err, unix.ENODATA) {
		return false, os.NewSyscallError("getxattr", err)
	}
	return value[0] == 'y', nil
}

// marks lists the overlay's own extended attributes on f.
func marks(f *os.File) (names []string, err error) {
	size, err := unix.Flistxattr(int(f.Fd()), nil)
	if err != nil || size == 0 {
		return nil, os.NewSyscallError("listxattr", err)
	}
	list := make([]byte, size)
	if size, err = unix.Flistxattr(int(f.Fd()), list); err != nil {
		return nil, os.NewSyscallError("listxattr", err)
	}
	for name := range strings.SplitSeq(string(list[:size]), "\x00") {
		if strings.HasPrefix(name, attributePrefix) {
			names = append(names, name)
		}
	}
	return names, nil
}
