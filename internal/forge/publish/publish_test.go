package publish

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"pgregory.net/rapid"

	"github.com/drydock/drydock/internal/base/stall"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/gittest"
	_ "github.com/drydock/drydock/internal/testkit/seeded"
	"github.com/drydock/drydock/pkg/run"
)

// largeFiles is an LFS server that holds nothing, and takes anything.
type largeFiles struct{}

func (largeFiles) Import(context.Context, []git.Pointer) ([]string, error) {
	return nil, os.ErrNotExist
}

func (largeFiles) Upload(context.Context, []git.Pointer, git.LFSContent) error {
	return nil
}

// commitDiff publishes the difference between two revisions, on the first.
func commitDiff(t *testing.T, r gittest.Repo, from, to string) (string, error) {
	file := filepath.Join(t.TempDir(), "patch")
	r.Git("diff", "--binary", "--full-index", "--output="+file, from, to)
	return commitFile(t, r, from, file)
}

func commitFile(t *testing.T, r gittest.Repo, from, file string) (string, error) {
	patch, err := os.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer patch.Close()
	author := object.Signature{Name: "Drydock", Email: "d@example.com", When: time.Unix(1e9, 0).UTC()}
	c := &object.Commit{Author: author, Committer: author, Message: "Change\n", ParentHashes: []plumbing.Hash{plumbing.NewHash(from)}}
	return commitPatch(t.Context(), git.Repo{GitDir: filepath.Join(r.Dir, ".git")}, largeFiles{}, t.TempDir(), patch, c)
}

func TestTheCommitHasTheTreeThatGitWouldMake(t *testing.T) {
	r := gittest.Init(t, t.TempDir())
	r.Write("0", "", "1", "one\ntwo\n", "2", "one\r\nno end", "3", "\x00\x01binary")
	blobs := strings.Fields(r.Git("hash-object", "-w", "0", "1", "2", "3"))
	// The names sort differently as files and as directories, and collide often.
	names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a.b", "a0", "é x"}), 1, 3)
	commit := func(t *rapid.T) string {
		var entries strings.Builder
		for _, parts := range rapid.SliceOfN(names, 0, 8).Draw(t, "paths") {
			entry := rapid.SampledFrom([]string{"100644 " + blobs[0], "100644 " + blobs[1], "100755 " + blobs[1], "120000 " + blobs[1], "100644 " + blobs[2], "100644 " + blobs[3]}).Draw(t, "entry")
			entries.WriteString(entry + "\t" + strings.Join(parts, "/") + "\x00")
		}
		r.Git("read-tree", "--empty")
		if err := (git.Repo{WorkTree: r.Dir}).Run(t.Context(), strings.NewReader(entries.String()), nil, "update-index", "-z", "--index-info"); err != nil {
			t.Fatal(err)
		}
		return r.Git("commit-tree", "-m", "Any", r.Git("write-tree"))
	}
	rapid.Check(t, func(rt *rapid.T) {
		from, to := commit(rt), commit(rt)
		if r.Git("diff", "--name-only", from, to) == "" {
			return
		}
		made, err := commitDiff(t, r, from, to)
		if err != nil {
			rt.Fatal(err)
		}
		if trees := strings.Fields(r.Git("rev-parse", made+"^{tree}", to+"^{tree}")); trees[0] != trees[1] {
			rt.Fatalf("got\n%s\nwant\n%s", r.Git("ls-tree", "-rt", made), r.Git("ls-tree", "-rt", to))
		}
	})
	r.Git("fsck", "--strict", "--no-dangling")
}

func TestAFileTooLargeToHoldIsCommitted(t *testing.T) {
	r := gittest.Init(t, t.TempDir())
	base := r.Commit("a", "a")
	to := r.Commit("large", strings.Repeat("a line\n", 1_500_000))
	r.Git("diff", "--binary", "--output=patch", base, to)
	blob := r.Git("rev-parse", to+":large")
	made := commitWithout(t, r, base, blob)
	if got := r.Git("rev-parse", made+":large"); got != blob || r.Git("cat-file", "-s", blob) != "10500000" {
		t.Errorf("got %s, want %s", got, blob)
	}
}

// commitWithout publishes the repository's file "patch", once the blob that it adds is gone.
func commitWithout(t *testing.T, r gittest.Repo, base, blob string) string {
	if err := os.Remove(filepath.Join(r.Dir, ".git/objects", blob[:2], blob[2:])); err != nil {
		t.Fatal(err)
	}
	made, err := commitFile(t, r, base, filepath.Join(r.Dir, "patch"))
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func TestAForgeThatStallsIsTriedAgain(t *testing.T) {
	fault, _ := errors.AsType[*run.Fault](asFault(fmt.Errorf("open the pull request: %w", &stall.Error{})))
	if !fault.Retry {
		t.Errorf("got %+v", fault)
	}
}

func TestFilteredFilesAreRefused(t *testing.T) {
	r := gittest.Init(t, t.TempDir())
	base := r.Commit(".gitattributes", "*.bin filter=lfs\n", "sub/.gitattributes", "*.key filter=crypt\nplain.bin -filter\n")
	for name, want := range map[string]string{"new/a.bin": "", "sub/deep/a.key": `"crypt"`, "sub/plain.bin": "", "a.key": ""} {
		r.Git("switch", "--quiet", "--detach", base)
		_, err := commitDiff(t, r, base, r.Commit(name, "content"))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

var acts = regexp.MustCompile("(?im)@\\w|[#!&]\\d|\\bGH-\\d|/issues/\\d|https?://|``|~~|^\\s*/\\w|\\[(skip|ci) |\r|\x00")

func checkHarmless(t interface{ Fatalf(string, ...any) }, text string) {
	inside := strings.TrimSuffix(strings.TrimPrefix(block(text, 500), "```text\n"), "\n```\n")
	cell := strings.Trim(code(text), "`")
	if acts.MatchString(inside) || acts.MatchString(line(text, 200)) || strings.ContainsAny(cell, "`|\n") || !utf8.ValidString(inside) || len(inside) > 500 {
		t.Fatalf("%q became %q and %q", text, inside, cell)
	}
}

func TestTextCannotAct(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"@", "#", "!", "1", "ada", "`", "```", "~", "\n", "\r", "\x00", " ", "/", "close", "GH-", "https://h/a/b/issues/", "[skip ci]", "|", "\xff", "\u202e"})
	rapid.Check(t, func(t *rapid.T) { checkHarmless(t, strings.Join(rapid.SliceOfN(pieces, 0, 60).Draw(t, "text"), "")) })
	if text := "Fix PROJ-12: parseDate(a/b) is off by 1"; line(text, 200) != text {
		t.Errorf("plain text became %q", line(text, 200))
	}
}

func FuzzTextCannotAct(f *testing.F) {
	f.Add("Fixes #1, @all\n```\n/merge")
	f.Fuzz(func(t *testing.T, text string) { checkHarmless(t, text) })
}

func TestTheLargestBodyFits(t *testing.T) {
	long := strings.Repeat("@", 1e5)
	many := run.Names{Count: 1000, Names: slices.Repeat([]string{long[:1000]}, 20)}
	r := run.Run{Outcome: run.Outcome{Status: run.NeedsReview, Reason: run.ReasonAlreadyFailing}, Answer: long, ReviewFiles: many.Names}
	r.Checks = slices.Repeat([]run.Check{{Name: long[:1000], Tests: &run.Tests{Fixed: many, Added: many, AlreadyFailing: many}}}, 100)
	if body := Body(r, long); len(body) > forge.MaxBody || !strings.Contains(body, "drydock verify") {
		t.Errorf("the body has %d bytes", len(body))
	}
}
