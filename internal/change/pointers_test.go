package change

import (
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/gittest"
)

var one, two = strings.Repeat("1", 40), strings.Repeat("2", 40)

// pointerPatch is git's patch for edits to two submodules and to a file that looks like one.
func pointerPatch(t testing.TB) (whole, rest string) {
	r := gittest.Init(t, t.TempDir())
	for _, name := range []string{"a \"é\"", "gone away"} {
		r.Git("update-index", "--add", "--cacheinfo", "160000,"+one+","+name)
	}
	r.Commit("file", "Subproject commit "+one+"\n")
	r.Git("update-index", "--cacheinfo", "160000,"+two+",a \"é\"")
	r.Git("update-index", "--force-remove", "gone away")
	r.Commit("file", "Subproject commit "+two+"\n")
	return r.Git("diff", "--full-index", "HEAD~", "HEAD") + "\n", r.Git("diff", "--full-index", "HEAD~", "HEAD", "--", "file") + "\n"
}

func TestSplitPointers(t *testing.T) {
	patch, wantRest := pointerPatch(t)
	var rest strings.Builder
	pointers, err := SplitPointers(strings.NewReader(patch), &rest)
	want := []File{{"a \"é\"", Entry{git.ModeGitlink, one}, Entry{git.ModeGitlink, two}}, {Path: "gone away", Old: Entry{git.ModeGitlink, one}}}
	if err != nil || !slices.Equal(pointers, want) || rest.String() != wantRest {
		t.Errorf("got %v, %v and\n%s", pointers, err, &rest)
	}
}

func FuzzSplitPointers(f *testing.F) {
	patch, _ := pointerPatch(f)
	f.Add(patch)
	f.Fuzz(func(t *testing.T, patch string) {
		var rest strings.Builder
		pointers, err := SplitPointers(strings.NewReader(patch), &rest)
		if err != nil || len(pointers) == 0 && rest.String() != patch || slices.ContainsFunc(pointers, func(f File) bool { return !Trackable(f.Path) }) {
			t.Fatalf("got %v, %v and %q", pointers, err, rest.String())
		}
	})
}
