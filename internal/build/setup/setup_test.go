package setup_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/drydock/drydock/internal/build/setup"
	"github.com/drydock/drydock/internal/sandbox"
	_ "github.com/drydock/drydock/internal/testkit/seeded"
	"github.com/drydock/drydock/pkg/order"
)

func tree(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, content := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return fsys
}

var someCommand = []order.Command{order.Shell("sh prepare.sh; test -f flag && date")}

func TestStale(t *testing.T) {
	snapshot := tree(map[string]string{
		"prepare.sh": "cat schema/*; [ -d plugins ] && make; node -r ./hooks; test old.txt -nt out", "package.json": `{"main": "index.js", "bin": "cli.js"}`,
		"schema/a.sql": "", "schema/empty": "", "schema/deep/b.sql": "", "gen.c": "", "gen.y": "", "index.js": "", "old.txt": "", "patched": "", "out/a": "", "docs/a.md": "",
	})
	for name, file := range snapshot {
		if name != "schema/empty" {
			file.Data = append(file.Data, '\n')
		}
	}
	step := setup.Step{
		Inputs:   sandbox.Inputs{Opened: []string{"gen.c", "package.json", "prepare.sh", "schema/a.sql"}, Listed: []string{"schema"}, Whole: true},
		Products: []string{"out"}, Replaced: []string{"patched"},
	}
	for touch, want := range map[string]string{ // A + marks a file that is new or gone.
		"schema/a.sql": "read", "schema/empty": "listed", "patched": "wrote", "out/a": "wrote", "+schema/c.sql": "listed", "+schema/new/c.sql": "listed", "+schema/deep/b.sql": "listed",
		"+flag": "may", "+plugins/a.js": "may", "+hooks.js": "may", "old.txt": "may", "gen.y": "may", "+cli.js": "may",
		"+.babelrc": "may", "+tsconfig.json": "may", "+GNUmakefile": "may", "+.bundle/config": "may", "+schema/deep/c.sql": "",
		"index.js": "", "docs/a.md": "", "schema/deep/b.sql": "", "+README.md": "", "+spec/a.test.js": "", "+docs/b.json": "", "+.github/workflows/ci.yml": "",
	} {
		name, reshaped := strings.CutPrefix(touch, "+")
		why := step.Stale([]setup.Touch{{Path: name, Reshaped: reshaped}}, someCommand, snapshot)
		if got, _, _ := strings.Cut(why, " "); got != want {
			t.Errorf("%s: got %q, want %q", touch, why, want)
		}
	}
}

func TestAnyDoubtMakesEveryChangeMatter(t *testing.T) {
	for name, inputs := range map[string]sandbox.Inputs{
		"no record":      {},
		"an overflow":    setup.Storable(sandbox.Inputs{Doubt: "overflow"}),
		"git":            setup.Storable(sandbox.Inputs{Opened: []string{"lib/.git/HEAD"}, Whole: true}),
		"too many":       setup.Storable(sandbox.Inputs{Opened: make([]string, 6000), Whole: true}),
		"a mangled name": setup.Storable(sandbox.Inputs{Opened: []string{"\xff"}, Whole: true}),
	} {
		step := setup.Step{Inputs: inputs}
		if step.Stale([]setup.Touch{{Path: "README"}}, someCommand, tree(nil)) == "" || step.Stale(nil, someCommand, tree(nil)) != "" {
			t.Error(name)
		}
	}
}

// entries reads words like dir/ file@stamp -gone.
func entries(text string) (list []sandbox.Entry) {
	for _, word := range strings.Fields(text) {
		name, stamp, _ := strings.Cut(word, "@")
		e := sandbox.Entry{Path: strings.Trim(name, "-/"), Kind: sandbox.File, Stamp: int64(len(stamp))}
		if strings.HasSuffix(name, "/") {
			e.Kind = sandbox.Directory
		} else if name[0] == '-' {
			e.Kind = sandbox.Gone
		}
		list = append(list, e)
	}
	return list
}

func TestEffects(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"", "out/ out/a src/ src/a.o empty/", "{[empty out src/a.o] [] false}"},
		{"", "src/ src/a.c -README", "{[] [src/a.c README] false}"},
		{"", "README/ README/a", "{[README/a] [README] false}"},
		{"", ".cache/ .cache/mine/ .cache/mine/a", "{[.cache/mine] [] false}"},
		{"deps/ deps/given", "deps/@x deps/given deps/all/ deps/all/a", "{[deps/all] [] false}"},
		{"given", "given@x", "{[] [] true}"},
		{"given", "", "{[] [] true}"},
	} {
		area := setup.Area{Lower: tree(map[string]string{"README": "", "src/a.c": ""}), Before: entries(c.before), After: entries(c.after), Caches: []string{".cache/pip"}}
		if got := fmt.Sprint(area.Effects()); got != c.want {
			t.Errorf("%q to %q: got %s, want %s", c.before, c.after, got, c.want)
		}
	}
}

func TestEveryNewPathLiesInAProductAndNoOldOneDoes(t *testing.T) {
	names := rapid.SliceOfNDistinct(rapid.StringMatching(`([ab]/){0,3}[xy]`), 0, 8, rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		lower, written := fstest.MapFS{}, names.Draw(t, "written")
		for _, name := range names.Draw(t, "checkout") {
			lower[name] = &fstest.MapFile{}
		}
		effects := setup.Area{Lower: lower, After: entries(strings.Join(written, " "))}.Effects()
		step := setup.Step{Products: effects.Products, Replaced: slices.Sorted(slices.Values(effects.Replaced))}
		for _, name := range written {
			if !step.Wrote(name) {
				t.Fatalf("%s is not in %+v", name, step)
			}
		}
		for name := range lower {
			if step.Made(name) {
				t.Fatalf("%s is in a product of %+v", name, step)
			}
		}
	})
}
