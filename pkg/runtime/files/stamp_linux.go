package files

import (
	"io/fs"
	"syscall"
)

// stamp is the inode's change time, which no command can set. A little of its number tells apart two
// files of one age whose directories were swapped.
func stamp(info fs.FileInfo) int64 {
	st := info.Sys().(*syscall.Stat_t)
	return st.Ctim.Nano() + int64(st.Ino%1_000_000)
}
