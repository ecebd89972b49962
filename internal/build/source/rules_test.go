package source

import (
	"bytes"
	"encoding/hex"
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/gittest"
)

func TestMain(m *testing.M) {
	check(flag.Set("rapid.seed", "1"))
	check(flag.Set("rapid.nofailfile", "true"))
	os.Exit(m.Run())
}

func TestValidRefAgreesWithGit(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "b", "é", "/", ".", ".lock", "@", "{", "-", " ", "*", "\\", "^"})
	rapid.Check(t, func(rt *rapid.T) {
		name := "refs/" + strings.Join(rapid.SliceOfN(pieces, 1, 4).Draw(rt, "name"), "")
		if want := (git.Repo{}).Run(t.Context(), nil, nil, "check-ref-format", name) == nil; validRef(name) != want {
			rt.Fatalf("git says %v of %q", want, name)
		}
	})
}

func TestConeAgreesWithGit(t *testing.T) {
	r := gittest.Init(t, t.TempDir())
	dirs := []string{"a", "a/b", "a/b/c", "a/*", "a b", "a-b", "ab", "ab/[c]", "d"}
	for _, dir := range append(dirs, ".") {
		r.Write(dir+"/file", "")
	}
	r.Git("add", ".")
	r.Commit()
	rapid.Check(t, func(rt *rapid.T) {
		c := must(newCone(rapid.SliceOfN(rapid.SampledFrom(dirs), 1, 4).Draw(rt, "dirs")))
		r.Write(".git/info/sparse-checkout", c.patterns())
		r.Git("-c", "core.sparseCheckout=true", "-c", "core.sparseCheckoutCone=true", "read-tree", "--reset", "-u", "HEAD")
		for _, dir := range append(dirs, "") {
			if name := strings.TrimPrefix(dir+"/file", "/"); c.holds(name) != tree.Exists(r.Dir+"/"+name) {
				rt.Fatalf("%q holds %q: git says %v", c, name, !c.holds(name))
			}
		}
	})
}

func FuzzGitOutput(f *testing.F) {
	f.Add([]byte("tree x\nparent " + emptyCommit + "\n"))
	f.Add([]byte("ref: refs/heads/a\tHEAD\n" + emptyCommit + "\tHEAD\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		// These ids become git's arguments.
		for _, id := range slices.Concat(parentsOf(data), slices.Collect(maps.Values(parseRefs(data).ids))) {
			if _, err := hex.DecodeString(id); err != nil || len(id) < 40 || !bytes.Contains(data, []byte(id)) {
				t.Fatalf("%q is taken for an object's id", id)
			}
		}
	})
}
