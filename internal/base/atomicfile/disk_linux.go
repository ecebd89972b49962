package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// SyncDisk flushes all of the file system that holds dir, which for many files is quicker than one by one.
func SyncDisk(dir *os.File) error { return os.NewSyscallError("syncfs", unix.Syncfs(int(dir.Fd()))) }
