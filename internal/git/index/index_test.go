package index

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/gittest"
)

// sample has names that sort differently as files and as directories, and entries with extended flags.
func sample(t testing.TB, options ...string) (gittest.Repo, git.Format) {
	r := gittest.Init(t, t.TempDir(), options...)
	head := r.Commit("a.b", "1", "a/b", "2", "a/c/d", "3", "a0", "4", "é x", "5", "skipped", "6")
	r.Git("update-index", "--add", "--cacheinfo", "160000,"+head+",lib")
	r.Git("update-index", "--skip-worktree", "skipped")
	r.Write("later/file", "7")
	r.Git("add", "--intent-to-add", "later/file")
	return r, git.FormatOf(head)
}

func fileOf(t testing.TB, r gittest.Repo) []byte {
	data, err := os.ReadFile(filepath.Join(r.Dir, ".git", "index"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func parse(t testing.TB, r gittest.Repo, format git.Format) *Index {
	x, err := Parse(fileOf(t, r), format)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func TestGitReadsWhatWasEdited(t *testing.T) {
	for _, hash := range []string{"sha1", "sha256"} {
		for _, version := range []string{"3", "4"} {
			r, format := sample(t, "--object-format="+hash)
			r.Git("update-index", "--index-version", version)
			x, blob := parse(t, r, format), r.Git("rev-parse", "HEAD:a0")
			id, _ := hex.DecodeString(blob)
			x.Update([]Entry{{Path: "a/b"}, {Path: "a/new", Mode: 0o100755, ID: id}})

			r.Git("update-index", "--force-remove", "a/b")
			r.Git("update-index", "--add", "--cacheinfo", "100755,"+blob+",a/new")
			want := r.Git("ls-files", "--stage", "-v")
			top, _ := x.WriteTree()
			if got, want := top, r.Git("write-tree"); got != want {
				t.Errorf("%s, version %s: the tree is %s, want %s", hash, version, got, want)
			}
			r.Write(".git/index", string(x.Bytes()))
			r.Git("fsck", "--no-dangling")
			if got := r.Git("ls-files", "--stage", "-v"); got != want {
				t.Errorf("%s, version %s: git reads\n%s\nwant\n%s", hash, version, got, want)
			}
		}
	}
}

func TestOnlyTheTreesAboveAnEditAreMade(t *testing.T) {
	r := gittest.Init(t, t.TempDir())
	format := git.FormatOf(r.Commit("a/b/c", "1", "a/d/e", "2", "a.b/f", "3", "long/g", "4", "z/h", "5"))
	r.Write("z/h", "staged")
	r.Git("add", "z/h")
	x := parse(t, r, format)
	if !bytes.Equal(x.Bytes(), fileOf(t, r)) {
		t.Error("an index that was not edited lost its cache")
	}
	x.Update([]Entry{{Path: "a/d/e"}})
	top, made := x.WriteTree()
	r.Git("update-index", "--force-remove", "a/d/e")
	if want := r.Git("write-tree"); top != want || len(made) != 3 { // The top, a and z.
		t.Errorf("made %d trees for %s, want 3 for %s", len(made), top, want)
	}
}

func TestCompare(t *testing.T) {
	r, format := sample(t)
	before := parse(t, r, format)
	r.Write("a0", "edited", "z", "new")
	r.Git("add", "a0", "z")
	r.Git("rm", "-q", "--cached", "a.b")
	added, removed := Compare(before, parse(t, r, format))
	if len(added) != 1 || added[0].Path != "z" || len(removed) != 1 || removed[0].Path != "a.b" {
		t.Errorf("added %v, removed %v", added, removed)
	}
}

func TestAnIndexThatListsOnlySomeFilesIsRefused(t *testing.T) {
	for _, command := range [][]string{{"update-index", "--split-index"}, {"sparse-checkout", "set", "--cone", "--sparse-index", "later"}} {
		r, format := sample(t)
		r.Git(command...)
		if _, err := Parse(fileOf(t, r), format); err == nil {
			t.Errorf("after git %s, it was read", command)
		}
	}
}

func FuzzParse(f *testing.F) {
	r, format := sample(f)
	f.Add(fileOf(f, r))
	r.Git("update-index", "--index-version", "4")
	f.Add(fileOf(f, r))
	f.Fuzz(func(t *testing.T, data []byte) {
		x, err := Parse(data, format)
		if err != nil {
			return
		}
		x.WriteTree()
		again, err := Parse(x.Bytes(), format)
		if err != nil || !slices.EqualFunc(x.Entries, again.Entries, func(a, b Entry) bool { return a.Path == b.Path && a.Mode == b.Mode && bytes.Equal(a.ID, b.ID) }) {
			t.Fatalf("it does not read back: %v", err)
		}
	})
}

// BenchmarkCommit is the most that a commit in a sandbox asks of an index of 10,000 files: no tree is cached.
func BenchmarkCommit(b *testing.B) {
	id := make([]byte, 20)
	large := &Index{Format: 20}
	for i := range 10_000 {
		large.Entries = append(large.Entries, Entry{Path: fmt.Sprintf("pkg%03d/file%05d.go", i/50, i), Mode: 0o100644, ID: id})
	}
	data := large.Bytes()
	for b.Loop() {
		x, err := Parse(data, large.Format)
		if err != nil {
			b.Fatal(err)
		}
		x.Update([]Entry{{Path: "pkg001/new.go", Mode: 0o100644, ID: id}})
		x.WriteTree()
		x.Bytes()
	}
}
