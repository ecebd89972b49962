package files_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/drydock/drydock/internal/sandbox/guest/files"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
	_ "github.com/drydock/drydock/internal/testkit/seeded"
)

// TestResolveAgreesWithTheKernel holds for any path that exists, and for the rest that the answer has no link in it.
func TestResolveAgreesWithTheKernel(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	root := filepath.Join(dir, "root")
	if err := os.MkdirAll(filepath.Join(root, "a", "b"), 0o755); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"rel": "a/b", "abs": root + "/a", "a/up": "..", "a/b/out": dir, "loop": "loop", "top": root, "a/dangling": "new/deep"} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	area, err := files.Open(root)
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "..", ".", "rel", "abs", "up", "out", "loop", "top", "dangling", "new"}), 1, 5).Draw(t, "parts"), "/")
		var got wire.Entry
		err := area.Resolve(name, true, func(e wire.Entry) error { got = e; return nil })
		if want, missing := filepath.EvalSymlinks(root + "/" + name); missing == nil && strings.HasPrefix(want, root) && (err != nil || filepath.Join(root, string(got.Path)) != want) {
			t.Fatalf("%s is %s, not %q: %v", name, want, got.Path, err)
		}
		for part := string(got.Path); err == nil && part != "."; part = filepath.Dir(part) {
			if _, err := os.Readlink(filepath.Join(root, part)); err == nil || !filepath.IsLocal(part) {
				t.Fatalf("%s resolved to %s", name, got.Path)
			}
		}
	})
}
