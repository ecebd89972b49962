package patch

import (
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/drydock/drydock/internal/testkit/seeded"
)

type failer interface{ Fatal(...any) }

// made returns git's own patch from one set of files to another.
func made(t failer, dir string, before, after map[string]string) []byte {
	git := func(args ...string) []byte {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(args, err)
		}
		return out
	}
	git("init", "-q")
	var trees []string
	for _, files := range []map[string]string{before, after} {
		for name, content := range files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		git("add", "-A")
		trees = append(trees, strings.TrimSpace(string(git("write-tree"))))
		for name := range files {
			_ = os.Remove(filepath.Join(dir, name))
		}
	}
	return git("diff-tree", "--patch", "--binary", "-M", trees[0], trees[1])
}

func readAll(t failer, patch []byte, limit int, containing string) (files []File) {
	for cursor := int64(0); ; {
		page, err := Read(bytes.NewReader(patch[cursor:]), cursor, limit, containing)
		if err != nil || len(page.Files) > limit || page.Next != 0 && page.Next <= cursor {
			t.Fatal(page, err)
		}
		if files, cursor = append(files, page.Files...), page.Next; cursor == 0 {
			return files
		}
	}
}

func TestEveryKindOfChange(t *testing.T) {
	patch := made(t, t.TempDir(),
		map[string]string{"edited": "one\n-- two\n", "gone": "bye\n", "old näme": "the same\ntext\n"},
		map[string]string{"edited": "one\n++ two\nthree", "new näme": "the same\ntext\n", "binary": "\x00\x01", "empty": "", "long": strings.Repeat("+", 300<<10) + "\nshort\n"})
	want := []File{
		{Path: "binary", Status: "added", Binary: true},
		{Path: "edited", Status: "modified", Added: 2, Deleted: 1, Hunks: "@@ -1,2 +1,3 @@\n one\n--- two\n+++ two\n+three\n\\ No newline at end of file\n"},
		{Path: "empty", Status: "added"},
		{Path: "gone", Status: "deleted", Deleted: 1, Hunks: "@@ -1 +0,0 @@\n-bye\n"},
		{Path: "long", Status: "added", Added: 2, Truncated: true},
		{Path: "new näme", From: "old näme", Status: "renamed"},
	}
	got := readAll(t, patch, 2, "")
	if len(got) == len(want) && len(got[4].Hunks) <= maxFileBytes {
		got[4].Hunks = ""
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if got := readAll(t, patch, 1, "OLD N"); !reflect.DeepEqual(got, want[5:]) {
		t.Errorf("the filter left %+v", got)
	}
}

func TestNoNameOrContentPassesForAnotherFile(t *testing.T) {
	pieces := func(from ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(from), 1, 4), func(parts []string) string { return strings.Join(parts, "") })
	}
	names := pieces("a", " b", " ", `"`, `\`, "\n", "\t", "é", "`", "'", "diff --git ")
	contents := pieces("diff --git a/x b/x\n", "@@ -1 +1 @@\n", "rename to y\n", "GIT binary patch\n", "+", "\r", "\n")
	rapid.Check(t, func(r *rapid.T) {
		files := rapid.MapOfN(names, contents, 1, 5).Draw(r, "files")
		var paths []string
		for _, f := range readAll(r, made(r, t.TempDir(), nil, files), rapid.IntRange(1, 3).Draw(r, "limit"), "") {
			if paths = append(paths, f.Path); f.Status != "added" || f.Binary || f.Added != len(slices.Collect(strings.Lines(files[f.Path]))) {
				r.Fatalf("%+v", f)
			}
		}
		if want := slices.Sorted(maps.Keys(files)); !slices.Equal(paths, want) {
			r.Fatalf("got %q, want %q", paths, want)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("diff --git \"a/\\303\" \"b/\\303\"\nnew file mode 100755\n@@ -0,0 +1 @@\n+x\ndiff --git \nrename from \nrename to \""))
	f.Fuzz(func(t *testing.T, patch []byte) {
		if one, many := readAll(t, patch, 1, ""), readAll(t, patch, 100, ""); !reflect.DeepEqual(one, many) {
			t.Errorf("by ones %+v, and at once %+v", one, many)
		}
	})
}
