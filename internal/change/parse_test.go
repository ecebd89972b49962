package change

import (
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/drydock/drydock/internal/testkit/seeded"
)

func TestATrackablePathStaysInsideAndOutOfGit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "..", ".", "", ".git", ".GIT", "git~1", ".git ", ".github", "\xff"}), 1, 4).Draw(t, "parts")
		name, want := strings.Join(parts, "/"), true
		for _, part := range parts {
			want = want && (part == "a" || part == ".github" || part == "\xff")
		}
		if Trackable(name) != want || want && !filepath.IsLocal(name) {
			t.Fatalf("Trackable(%q) is %v", name, !want)
		}
	})
}

func FuzzParseTree(f *testing.F) {
	f.Add([]byte("100644 a b\x00" + strings.Repeat("\x00", 20) + "40000 dir\x00" + strings.Repeat(" ", 20)))
	f.Fuzz(func(t *testing.T, content []byte) {
		listing, _ := parseTree(content, 20)
		for name, e := range listing {
			if len(e.ID) != 40 || strings.Contains(name, "\x00") {
				t.Fatalf("%q is %+v", name, e)
			}
		}
	})
}
