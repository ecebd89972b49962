package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/drydock/drydock/internal/testkit/testuser"
)

// sample makes a tree with a read-only directory and a symlink to outside.
func sample(t *testing.T) (dir, outside string) {
	dir, outside = filepath.Join(t.TempDir(), "tree"), t.TempDir()
	t.Cleanup(func() { check(t, Remove(filepath.Dir(dir))) })
	check(t,
		os.MkdirAll(dir+"/locked/deep", 0o755),
		os.WriteFile(dir+"/locked/deep/file", make([]byte, 1<<20), 0o444),
		os.WriteFile(outside+"/file", make([]byte, 1<<20), 0o644),
		os.Symlink(outside, dir+"/locked/link"),
		os.Chmod(dir+"/locked", 0o555))
	return dir, outside
}

func TestRemove(t *testing.T) {
	dir, outside := sample(t)
	check(t, os.Chmod(dir+"/locked/deep", 0), Remove(dir), Remove(dir))
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the tree is still there: %v", err)
	}
	stat(t, outside+"/file")
}

func TestSizeCountsEachFileOnce(t *testing.T) {
	dir, _ := sample(t)
	check(t, os.Link(dir+"/locked/deep/file", dir+"/again"))
	if size, err := Size(dir); err != nil || size == 0 || size >= 2<<20 {
		t.Errorf("got %d, %v; want about 1 MiB", size, err)
	}
}

func TestLink(t *testing.T) {
	dir, _ := sample(t)
	clone := dir + "-clone"
	check(t, Link(dir, clone))
	for _, name := range []string{"/locked/deep/file", "/locked/link"} {
		if !os.SameFile(stat(t, dir+name), stat(t, clone+name)) {
			t.Errorf("%s is not a hard link", name)
		}
	}
	if mode := stat(t, clone+"/locked").Mode(); mode != fs.ModeDir|0o555 {
		t.Errorf("the directory's mode is %v", mode)
	}
	check(t, Remove(clone))
	if mode := stat(t, dir+"/locked/deep/file").Mode(); mode != 0o444 {
		t.Errorf("removing the clone changed a shared file's mode to %v", mode)
	}
}

func TestAsOrdinaryUser(t *testing.T) { testuser.Rerun(t, "^Test") }

func stat(t *testing.T, path string) fs.FileInfo {
	t.Helper()
	info, err := os.Lstat(path)
	check(t, err)
	return info
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestCopyFileReplacesWhatIsThere(t *testing.T) {
	from, to := filepath.Join(t.TempDir(), "from"), filepath.Join(t.TempDir(), "to")
	check(t, os.WriteFile(from, []byte("new"), 0o644), os.WriteFile(to, []byte("older"), 0o644))
	check(t, CopyFile(from, to, 0o644))
	if got, err := os.ReadFile(to); err != nil || string(got) != "new" {
		t.Errorf("got %q, %v", got, err)
	}
}
