//go:build !linux

package atomicfile

import (
	"os"
	"syscall"
)

// SyncDisk flushes every file system, since there is no call for only that of dir.
func SyncDisk(*os.File) error { return syscall.Sync() }
