package change

import (
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/git"
)

func reading(files map[string]string) reader {
	return func(name string, _ int64) []byte { return []byte(files[name]) }
}

func TestFindCheckout(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"detached":         {map[string]string{"lib/.git/HEAD": one + "\n"}, "lib/.git/HEAD " + one},
		"on a branch":      {map[string]string{"lib/.git/HEAD": "ref: refs/heads/a\n", "lib/.git/refs/heads/a": one}, "lib/.git/refs/heads/a " + one},
		"packed":           {map[string]string{"lib/.git/HEAD": "ref: refs/heads/a\n", "lib/.git/packed-refs": two + " refs/heads/ab\n" + one + " refs/heads/a\n"}, "lib/.git/refs/heads/a " + one},
		"with no commit":   {map[string]string{"lib/.git/HEAD": "ref: refs/heads/a\n"}, "lib/.git/refs/heads/a "},
		"absorbed":         {map[string]string{"lib/.git": "gitdir: ../.git/modules/lib\n", ".git/modules/lib/HEAD": one}, ".git/modules/lib/HEAD " + one},
		"among the files":  {map[string]string{"lib/.git": "gitdir: ../src\n", "src/HEAD": one}, ""},
		"a ref outside it": {map[string]string{"lib/.git/HEAD": "ref: refs/../../a\n"}, ""},
		"none":             {nil, ""},
	} {
		got := ""
		if found := findCheckout(reading(c.files), "lib"); found != nil {
			got = found.path(found.ref) + " " + found.head
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func FuzzCheckout(f *testing.F) {
	f.Add("gitdir: .git/modules/a", "ref: refs/heads/a", one+" refs/heads/a\n", one+" "+two+" A <a> 1 +0000\tcommit: b\n")
	f.Fuzz(func(t *testing.T, link, head, packed, log string) {
		c := findCheckout(func(name string, _ int64) []byte {
			for suffix, content := range map[string]string{".git": link, "/logs/HEAD": log, "/packed-refs": packed} {
				if strings.HasSuffix(name, suffix) {
					return []byte(content)
				}
			}
			if strings.HasSuffix(name, "/HEAD") {
				return []byte(head)
			}
			return nil
		}, ".")
		if c == nil || c.head == "" {
			return
		}
		earlier := &checkout{read: reading(nil), gitDir: ".git", head: one}
		c.buildsOn(earlier)
		if ref := c.path(c.ref); !isPlainPath(ref) || Trackable(ref) || !git.IsID(c.beforeOwnCommits(earlier)) {
			t.Fatalf("found %+v", c)
		}
	})
}
