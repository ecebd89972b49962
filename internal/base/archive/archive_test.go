package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/drydock/drydock/internal/base/sparse"
	"github.com/drydock/drydock/internal/base/tree"
	_ "github.com/drydock/drydock/internal/testkit/seeded"
	"github.com/drydock/drydock/internal/testkit/testuser"
)

type fataler interface{ Fatal(...any) }

func must(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func newRoot(t fataler, top string) *os.Root {
	dir, err := os.MkdirTemp(top, "")
	must(t, err)
	root, err := os.OpenRoot(dir)
	must(t, err)
	return root
}

func walk(t fataler, root *os.Root, visit tree.Visitor) {
	info, err := root.Lstat(".")
	must(t, err)
	must(t, tree.Walk(root, ".", info, func(dir *os.Root, _ string) ([]fs.FileInfo, error) { return tree.ReadDir(dir) }, visit))
}

// describe returns a line for each entry, with all that a fidelity keeps.
func describe(t fataler, root *os.Root, fidelity Fidelity) (lines []string) {
	firstNames := map[uint64]string{}
	walk(t, root, func(parent *os.Root, name string, info fs.FileInfo) error {
		mode, st := info.Mode(), info.Sys().(*syscall.Stat_t)
		if fidelity != Exact {
			mode &= fs.ModeType | fs.ModePerm
		}
		target, _ := parent.Readlink(info.Name())
		line := fmt.Sprintf("%q %v %s", name, mode, target)
		if mode.IsRegular() {
			f, _, err := tree.OpenRegular(parent, info.Name())
			must(t, err)
			defer f.Close()
			content, err := io.ReadAll(f)
			must(t, err)
			line += fmt.Sprintf("%.4x", sha256.Sum256(content))
			if firstNames[st.Ino] == "" {
				firstNames[st.Ino] = name
			}
		}
		if fidelity >= Whole {
			line += fmt.Sprint(" ", info.ModTime().UnixNano(), " ", firstNames[st.Ino])
		} else if fidelity == Layer && target == "" {
			line += fmt.Sprint(" ", info.ModTime().Unix())
		}
		lines = append(lines, line)
		return nil
	})
	return lines[1:]
}

// grow fills a tree. An edit that the tree does not allow is skipped.
func grow(t *rapid.T, root *os.Root, modes ...fs.FileMode) {
	names := rapid.Custom(func(t *rapid.T) string {
		return filepath.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a", "b", ".wh.a", ".wh..wh..opq", "\xff \n", strings.Repeat("n", 120)}), 1, 3).Draw(t, "path")...)
	})
	var made []string
	for range rapid.IntRange(0, 15).Draw(t, "edits") {
		name := names.Draw(t, "name")
		_ = root.MkdirAll(filepath.Dir(name), 0o755)
		made = append(made, name)
		switch rapid.IntRange(0, 4).Draw(t, "kind") {
		case 0:
			_ = root.Mkdir(name, 0o755)
		case 1:
			_ = root.WriteFile(name, []byte(rapid.StringN(0, 3, 9).Draw(t, "text")), 0o644)
		case 2:
			_ = root.Symlink(rapid.SampledFrom([]string{"a", "b", "../none"}).Draw(t, "target"), name)
		case 3:
			original := rapid.SampledFrom(made).Draw(t, "original")
			if info, err := root.Lstat(original); err == nil && info.Mode().IsRegular() {
				_ = root.Link(original, name)
			}
		case 4:
			if f, err := root.Create(name); err == nil {
				_, _ = f.WriteAt([]byte("after a hole"), 20_000)
				_ = f.Close()
			}
		}
	}
	for _, name := range made {
		_ = root.Chtimes(name, time.Time{}, time.Unix(1e9, rapid.Int64Range(0, 1e10).Draw(t, "time")))
		_ = root.Chmod(name, rapid.SampledFrom(modes).Draw(t, "mode"))
	}
}

func TestApplyingWhatWasPackedGivesTheTree(t *testing.T) {
	top := t.TempDir()
	t.Cleanup(func() { _ = tree.Remove(top) })
	rapid.Check(t, func(t *rapid.T) {
		from, to := newRoot(t, top), newRoot(t, top)
		defer from.Close()
		defer to.Close()
		fidelity := rapid.SampledFrom([]Fidelity{Plain, Layer, Whole, Exact}).Draw(t, "fidelity")
		modes := []fs.FileMode{0o755, 0o640, 0o500, 0o100, 0o750 | fs.ModeSetuid | fs.ModeSticky}
		if fidelity != Plain { // There, a directory without a mode gets the usual one.
			modes = append(modes, 0)
		}
		grow(t, from, modes...)
		grow(t, to, modes...)
		var packed bytes.Buffer
		p := NewPacker(&packed, fidelity)
		if fidelity == Layer {
			walk(t, to, func(_ *os.Root, name string, _ fs.FileInfo) error { return p.AddGone(name) })
		}
		walk(t, from, p.Add)
		must(t, p.Close())
		want, before := describe(t, from, fidelity), describe(t, to, Plain)
		must(t, Apply(to, &packed, fidelity))

		// Where nothing is marked as gone, what was there already may stay.
		nameOf := func(line string) string { return line[:strings.LastIndex(line, `"`)] }
		has := func(lines []string, line string) bool {
			return slices.ContainsFunc(lines, func(other string) bool { return nameOf(other) == nameOf(line) })
		}
		got := slices.DeleteFunc(describe(t, to, fidelity), func(line string) bool { return fidelity != Layer && has(before, line) && !has(want, line) })
		if !slices.Equal(got, want) {
			t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})
}

func TestAsOrdinaryUser(t *testing.T) { testuser.Rerun(t, "GivesTheTree|ComesBack") }

func TestAnEarlierReleasesSnapshotOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/earlier.tar.gz")
	must(t, err)
	packed, err := gzip.NewReader(bytes.NewReader(stored))
	must(t, err)
	root := newRoot(t, t.TempDir())
	defer root.Close()
	t.Cleanup(func() { _ = tree.Remove(root.Name()) })
	must(t, Unpack(packed, root.Name()))
	const date = " 1000000000500000000 "
	one, holes := sha256.Sum256([]byte("one\n")), sha256.Sum256(append(make([]byte, 1<<20), "end\n"...))
	got := describe(t, root, Whole)
	want := []string{
		`"d" dr-xr-xr-x ` + date,
		fmt.Sprintf(`"d/f" -rwxr-x--- %.4x%sd/f`, one, date),
		fmt.Sprintf(`"holes" -rw-r--r-- %.4x%sholes`, holes, date),
		`"link" Lrwxrwxrwx d/f` + date,
		fmt.Sprintf(`"same" -rwxr-x--- %.4x%sd/f`, one, date),
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func tarOf(t fataler, headers ...tar.Header) io.Reader {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, h := range headers {
		must(t, w.WriteHeader(&h))
	}
	must(t, w.Close())
	return &packed
}

func TestALayerGetsNoMoreThanALayerMay(t *testing.T) {
	root := newRoot(t, t.TempDir())
	defer root.Close()
	records := map[string]string{ExactRecord: "1", sparse.Record: "1000000"}
	must(t, Apply(root, tarOf(t, tar.Header{Name: "a", Mode: 0o6755, PAXRecords: records}), Layer))
	if info, err := root.Lstat("a"); err != nil || info.Mode() != 0o755 || info.Size() != 0 {
		t.Errorf("got %v, %v", info, err)
	}
	for _, h := range []tar.Header{{Typeflag: tar.TypeLink, Name: "b", Linkname: "a"}, {Name: strings.Repeat("d/", tree.MaxPath/2) + "f"}} {
		if Apply(root, tarOf(t, h), Layer) == nil {
			t.Errorf("it took %.20s", h.Name)
		}
	}
	if Apply(root, tarOf(t, *GoneHeader("a")), Plain) == nil || !tree.Exists(filepath.Join(root.Name(), "a")) {
		t.Error("a plain tar removed a file")
	}
}

func TestNoMemberReachesOutside(t *testing.T) {
	top := t.TempDir()
	outside := newRoot(t, top)
	defer outside.Close()
	must(t, outside.WriteFile("victim", []byte("whole"), 0o600))
	want := describe(t, outside, Exact)
	names := rapid.SampledFrom([]string{"out", "out/victim", "a", outside.Name(), outside.Name() + "/victim", "../" + filepath.Base(outside.Name()) + "/victim"})
	members := rapid.Custom(func(t *rapid.T) tar.Header {
		kind := rapid.SampledFrom([]byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeLink, Gone}).Draw(t, "kind")
		return tar.Header{Typeflag: kind, Name: names.Draw(t, "name"), Linkname: names.Draw(t, "target"), Mode: 0o4777}
	})
	rapid.Check(t, func(t *rapid.T) {
		root := newRoot(t, top)
		defer root.Close()
		must(t, root.Symlink(outside.Name(), "out"))
		a, fidelity := NewApplier(root), Fidelity(rapid.IntRange(0, int(Exact)).Draw(t, "fidelity"))
		defer a.Close()
		for _, h := range rapid.SliceOfN(members, 1, 8).Draw(t, "members") {
			_ = a.Add(&h, strings.NewReader("changed"), fidelity)
		}
		must(t, a.Finish())
		victim, err := outside.Lstat("victim")
		must(t, err)
		if got := describe(t, outside, Exact); !slices.Equal(got, want) || victim.Sys().(*syscall.Stat_t).Nlink != 1 {
			t.Fatalf("the outside is now %v", got)
		}
	})
}
