package atomicfile_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/base/atomicfile"
)

func wantOnly(t *testing.T, path, content string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != content {
		t.Errorf("the file holds %.40q (%v), want %q", got, err, content)
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the directory holds %v", entries)
	}
}

func text(s string) atomicfile.Content { return atomicfile.Reader(strings.NewReader(s)) }

func TestAWriteThatFailsLeavesTheOldContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	if err := atomicfile.Write(path, 0o600, text("old")); err != nil {
		t.Fatal(err)
	}
	full := errors.New("no space left")
	err := atomicfile.Write(path, 0o600, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		return full
	})
	if !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	wantOnly(t, path, "old")
}

func TestCreateKeepsTheFirst(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	if err := atomicfile.Create(path, 0o600, text("first")); err != nil {
		t.Fatal(err)
	}
	if err := atomicfile.Create(path, 0o600, text("second")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
	wantOnly(t, path, "first")
}

func TestWriteInReplacesALink(t *testing.T) {
	target, dir := filepath.Join(t.TempDir(), "target"), t.TempDir()
	if err := os.WriteFile(target, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	if err := atomicfile.WriteIn(root, "link", 0o644, atomicfile.Bytes([]byte("new"))); err != nil {
		t.Fatal(err)
	}
	wantOnly(t, target, "mine")
	wantOnly(t, filepath.Join(dir, "link"), "new")
}
