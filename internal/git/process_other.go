//go:build !linux

package git

import "syscall"

// dieWithParent has no equivalent here: an orphaned git ends when it finds its pipes closed.
func dieWithParent(*syscall.SysProcAttr) {}
