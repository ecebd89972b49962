package layer

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/drydock/drydock/internal/testkit/seeded"
)

// edit makes and removes a few paths. Those that the directory does not allow are skipped.
func edit(t *rapid.T, dir string) {
	root, _ := os.OpenRoot(dir)
	defer root.Close()
	for range rapid.IntRange(0, 12).Draw(t, "edits") {
		name := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 1, 3).Draw(t, "path"), "/")
		switch _ = root.RemoveAll(name); rapid.IntRange(0, 3).Draw(t, "kind") {
		case 0:
			_ = root.MkdirAll(name, 0o750)
		case 1:
			_ = root.WriteFile(name, []byte(rapid.StringN(0, 1, 4).Draw(t, "text")), rapid.SampledFrom([]fs.FileMode{0o600, 0o755}).Draw(t, "mode"))
		case 2:
			_ = root.Symlink(rapid.SampledFrom([]string{"a", "b", ".."}).Draw(t, "target"), name)
		}
	}
}

func TestALayerSparesWhatWasEditedMeanwhile(t *testing.T) {
	top := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var users, agents Directory
		users.Path, _ = os.MkdirTemp(top, "")
		agents.Path, _ = os.MkdirTemp(top, "")
		pack := func(d Directory, earlier Index) (*bytes.Buffer, Index) {
			layer, seen := &bytes.Buffer{}, Index{}
			if err := d.Pack(layer, seen, earlier); err != nil {
				t.Fatal(err)
			}
			return layer, seen
		}
		edit(t, users.Path)
		whole, start := pack(users, nil)
		if err := agents.Add(whole); err != nil {
			t.Fatal(err)
		}
		edit(t, agents.Path)
		edit(t, users.Path)
		work, _ := pack(agents, start)
		_, before := pack(users, nil)
		edited, err := users.Edited(start)
		if _, applyErr := users.Apply(work, edited); err != nil || applyErr != nil {
			t.Fatal(err, applyErr)
		}
		_, after := pack(users, nil)
		for name, s := range before {
			if !s.mode.IsDir() && s != start[name] && s != after[name] {
				t.Fatalf("the edit to %s is lost", name)
			}
		}
	})
}

func TestALayerAndItsDifferenceGiveTheDirectory(t *testing.T) {
	top := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		site, _ := os.MkdirTemp(top, "")
		from, to := Directory{Path: filepath.Join(site, "from")}, Directory{Path: filepath.Join(site, "to")}
		_, _ = os.Mkdir(from.Path, 0o755), os.Mkdir(to.Path, 0o755)
		var earlier Index
		for range 2 {
			edit(t, from.Path)
			var layer bytes.Buffer
			want, got := Index{}, Index{}
			for _, step := range []func() error{
				func() error { return from.Pack(&layer, want, earlier) }, func() error { _, err := to.Apply(&layer, nil); return err }, func() error { return to.Pack(io.Discard, got, nil) },
			} {
				if err := step(); err != nil {
					t.Fatal(err)
				}
			}
			if entries, _ := os.ReadDir(site); !maps.Equal(got, want) || len(entries) != 2 {
				t.Fatalf("got %v, want %v, beside %v", got, want, entries)
			}
			earlier = want
		}
	})
}
