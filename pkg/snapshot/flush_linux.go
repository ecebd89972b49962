package snapshot

import (
	"os"

	"golang.org/x/sys/unix"
)

// flush writes out the file system that holds dir.
func flush(dir *os.File) error { return unix.Syncfs(int(dir.Fd())) }
