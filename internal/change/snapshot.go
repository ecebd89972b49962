package change

import (
	"os"
	"path"
)

// snapshotFiles reads a snapshot's workspace, where setup may have left anything.
type snapshotFiles struct{ *os.Root }

// stat describes a path, or returns nil. A path that leads through a symbolic link is another
// file's, and does not count.
func (s snapshotFiles) stat(name string) os.FileInfo {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := s.Lstat(dir); err != nil || !info.IsDir() {
			return nil
		}
	}
	info, _ := s.Lstat(name)
	return info
}

// read returns a regular file's content, and nil for anything else.
func (s snapshotFiles) read(name string, limit int64) []byte {
	if info := s.stat(name); info == nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil
	}
	content, _ := s.ReadFile(name)
	return content
}
