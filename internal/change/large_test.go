package change

import (
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/gittest"
)

func TestAFileTooLargeToHoldIsReadFromTheDisk(t *testing.T) {
	large := strings.Repeat("a line\n", maxHeld/6)
	r := gittest.Init(t, t.TempDir())
	from := r.Commit("gone", "a")
	r.Git("rm", "gone")
	to := r.Commit("dir/large", large, "other", "b")
	base := Base{GitDir: filepath.Join(r.Dir, ".git"), Commit: from, Tree: r.Git("rev-parse", from+"^{tree}")}
	c, err := Open(t.Context(), base, t.TempDir(), strings.NewReader(r.Git("diff", "--full-index", from, to)+"\n"))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()

	var used strings.Builder
	err = c.Use(c.Files[0].New, func(content *io.SectionReader) error {
		_, err := io.Copy(&used, content)
		return err
	})
	if err != nil || used.String() != large {
		t.Errorf("Use gave %d bytes: %v", used.Len(), err)
	}
	pointer, ok, err := c.LFSPointer(c.Files[0].New)
	if !ok || pointer != git.PointerTo([]byte(large)) {
		t.Errorf("the pointer is %v: %v", pointer, err)
	}

	snapshot := fstest.MapFS{"gone": {Data: []byte("a")}, "dir/kept": {Data: []byte("kept")}}
	view, err := c.View(snapshot, c.Files, func(name string) bool { return name == "dir/large" })
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"dir/large": large, "dir/kept": "kept", "other": ""} {
		if got, err := fs.ReadFile(view, name); err != nil || string(got) != want {
			t.Errorf("the view's %s has %d bytes: %v", name, len(got), err)
		}
	}
	if _, err := fs.Stat(view, "gone"); err == nil {
		t.Error("the view has a file that the change deletes")
	}
}
