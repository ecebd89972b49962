package oci

import (
	"os"

	"golang.org/x/sys/unix"
)

// opaqueAttribute is the one that an overlay reads when it is mounted with userxattr.
const opaqueAttribute = "user.overlay.opaque"

func setOpaque(dir int) error {
	return os.NewSyscallError("setxattr", unix.Fsetxattr(dir, opaqueAttribute, []byte("y"), 0))
}

func isOpaque(dir string) bool {
	_, err := unix.Getxattr(dir, opaqueAttribute, nil)
	return err == nil
}

// makeWhiteout makes the one device that takes no privilege, number zero.
func makeWhiteout(dir int, name string) error {
	return os.NewSyscallError("mknod", unix.Mknodat(dir, name, unix.S_IFCHR, 0))
}
