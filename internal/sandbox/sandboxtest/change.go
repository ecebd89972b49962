//go:build linux

package sandboxtest

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/drydock/drydock/internal/sandbox"
)

var changeTests = []func(*Fixture){changedListsFiles, writtenListsGitAndDirectories, changedSeesThroughDisguises, changedMatchesRandomEdits}

func changedListsFiles(f *Fixture) {
	b := f.openOn(Files{
		"gone": "", "tree/a/b": "", "tree/.git/HEAD": "", "anew/old": "", "was-dir/a": "", "was-file": "", "fifo": "",
		"mode": "", ".git/HEAD": "",
	})
	b.Sh(`rm -r gone tree anew was-dir was-file fifo; mkdir -p anew was-file sub/.git; mkfifo fifo; chmod +x mode
		touch anew/new was-dir was-file/a sub/.git/x .git/index; printf abc >"$1"; ln -s mode link; chmod 000 anew`, "\xff\n")
	got, err := b.Changed(f.Context(), sandbox.Workspace)
	f.Must(err)
	f.Equal(unstamped(f, got), []sandbox.Entry{
		{Path: "anew/new", Kind: sandbox.File}, {Path: "anew/old", Kind: sandbox.Gone},
		{Path: "fifo", Kind: sandbox.Gone}, {Path: "gone", Kind: sandbox.Gone},
		{Path: "link", Kind: sandbox.Symlink, Size: 4}, {Path: "mode", Kind: sandbox.File, Executable: true},
		{Path: "tree/a/b", Kind: sandbox.Gone},
		{Path: "was-dir", Kind: sandbox.File}, {Path: "was-dir/a", Kind: sandbox.Gone},
		{Path: "was-file", Kind: sandbox.Gone}, {Path: "was-file/a", Kind: sandbox.File},
		{Path: "\xff\n", Kind: sandbox.File, Size: 3},
	})
}

// A workspace's checkpoints depend on this.
func writtenListsGitAndDirectories(f *Fixture) {
	b := f.openOn(Files{".git/HEAD": "", ".git/old": "", ".git/same": "", "was-file": ""})
	b.Sh(`echo x >.git/HEAD; rm .git/old was-file; mkdir -p was-file sub/.git/refs skipped/a`)
	got, err := b.Written(f.Context(), sandbox.Workspace, "skipped")
	f.Must(err)
	f.Equal(unstamped(f, got), []sandbox.Entry{
		{Path: ".git", Kind: sandbox.Directory}, {Path: ".git/HEAD", Kind: sandbox.File, Size: 2}, {Path: ".git/old", Kind: sandbox.Gone},
		{Path: "sub", Kind: sandbox.Directory}, {Path: "sub/.git", Kind: sandbox.Directory}, {Path: "sub/.git/refs", Kind: sandbox.Directory},
		{Path: "was-file", Kind: sandbox.Directory},
	})
}

func changedSeesThroughDisguises(f *Fixture) {
	b := f.openOn(Files{"same": "1", "a/x": "a", "b/x": "b", "linked": "1", "untouched": "1"})
	b.Sh(`touch -r same /tmp/time; printf 2 >same; touch -r /tmp/time same
		$PROBE exchange a b; ln linked alias; printf 2 1<>alias; touch -r /tmp/time alias; rm alias; cat untouched`)
	got, err := b.Changed(f.Context(), sandbox.Workspace)
	f.Must(err)
	f.Equal(unstamped(f, got), []sandbox.Entry{
		{Path: "a/x", Kind: sandbox.File, Size: 1}, {Path: "b/x", Kind: sandbox.File, Size: 1},
		{Path: "linked", Kind: sandbox.File, Size: 1}, {Path: "same", Kind: sandbox.File, Size: 1},
	})
}

// changedMatchesRandomEdits makes the same edits in a box and in a plain
// directory. The box must end up the same, and so must the snapshot with what
// Changed lists applied to it, and the snapshot after Commit.
func changedMatchesRandomEdits(outer *Fixture) {
	paths := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "\xff c"}), 1, 3).Draw(t, "names"), "/")
	})
	edits := rapid.SampledFrom([]string{
		`echo x >>"$1"`, `rm -r "$1"`, `mkdir -p "$1"`, `rm -rf "$1"; mkdir "$1"`, `rm -rf "$1"; echo y >"$1"`,
		`rm -rf "$1"; ln -s /nowhere "$1"`, `$PROBE rename "$1" "$2"`, `$PROBE exchange "$1" "$2"`,
	})
	rapid.Check(outer.TB.(*testing.T), func(t *rapid.T) {
		f := &Fixture{TB: propertyTB{outer.TB, t}, Provider: outer.Provider, Dir: outer.Dir}
		base := Files{}
		for _, path := range rapid.SliceOfN(paths, 2, 10).Draw(t, "snapshot") {
			if !slices.ContainsFunc(slices.Collect(maps.Keys(base)), func(other string) bool {
				return strings.HasPrefix(path, other+"/") || strings.HasPrefix(other, path+"/")
			}) {
				base[path] = path
			}
		}
		snapshot := f.Snapshot(base)
		b := f.Open(sandbox.Spec{Snapshot: snapshot})
		b.Sh(`cp -a /workspace/. /artifacts`)
		for range rapid.IntRange(1, 8).Draw(t, "edits") {
			edit, from, to := edits.Draw(t, "edit"), paths.Draw(t, "from"), paths.Draw(t, "to")
			b.Sh(`set +e; for d in /workspace /artifacts; do (cd $d; `+edit+`); done; true`, from, to)
		}
		want := b.export(sandbox.Artifacts, ".")
		f.Equal(b.export(sandbox.Workspace, "."), want)

		changed, err := b.Changed(f.Context(), sandbox.Workspace)
		f.Must(err)
		for _, e := range changed {
			_, was := base[e.Path]
			if e.Kind == sandbox.Gone {
				f.Equal(was, true)
				delete(base, e.Path)
			} else {
				maps.Copy(base, b.export(sandbox.Workspace, e.Path))
			}
		}
		f.Equal(base, want)
		f.Must(b.Commit(f.Context()))
		f.Equal(f.ReadTree(filepath.Join(snapshot, "workspace")), want)
	})
}

// propertyTB sends failures and clean-ups to one case of a property test.
type propertyTB struct {
	testing.TB
	t *rapid.T
}

func (p propertyTB) Fatal(args ...any)                 { p.t.Fatal(args...) }
func (p propertyTB) Fatalf(format string, args ...any) { p.t.Fatalf(format, args...) }
func (p propertyTB) Cleanup(f func())                  { p.t.Cleanup(f) }

// unstamped checks that what exists has a stamp, and clears it, since no test can know its value.
func unstamped(f *Fixture, entries []sandbox.Entry) []sandbox.Entry {
	for i, e := range entries {
		f.Equal(e.Stamp != 0, e.Kind != sandbox.Gone)
		entries[i].Stamp = 0
	}
	return entries
}
