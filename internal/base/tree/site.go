package tree

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// Site tells a file or directory from every copy of it, without its path. A rename keeps it. Device may
// be another after the machine has restarted.
type Site struct {
	Device uint64 `json:"device"`
	Inode  uint64 `json:"inode"`
}

// SiteOf returns the site of what path leads to.
func SiteOf(path string) (Site, error) {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		return Site{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return Site{uint64(st.Dev), st.Ino}, nil //nolint:unconvert // Its type depends on the system.
}
