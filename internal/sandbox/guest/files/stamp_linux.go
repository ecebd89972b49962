package files

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// stamp is the inode's change time, which no command can set. A little of its number tells apart two
// files of one age whose directories were swapped.
func stamp(info fs.FileInfo) int64 {
	st := info.Sys().(*syscall.Stat_t)
	return st.Ctim.Nano() + int64(st.Ino%1_000_000)
}

func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }

func onOverlay(path string) bool {
	var st unix.Statfs_t
	return unix.Statfs(path, &st) == nil && st.Type == unix.OVERLAYFS_SUPER_MAGIC
}
