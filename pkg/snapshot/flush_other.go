//go:build !linux

package snapshot

import (
	"os"
	"syscall"
)

func flush(*os.File) error { return syscall.Sync() }
