package parts

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/drydock/drydock/internal/build/setup"
	"github.com/drydock/drydock/internal/sandbox"
	_ "github.com/drydock/drydock/internal/testkit/seeded"
	"github.com/drydock/drydock/pkg/order"
)

func filesOf(pairs ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return files
}

func TestWhatReachesAPart(t *testing.T) {
	workspace := filesOf(
		"pkgs/a/package.json", "", "pkgs/a/src/index.js", "", "pkgs/a/cases/1.txt", "", "pkgs/a/gen.o", "", "pkgs/a/gen.c", "",
		"pkgs/a/test.js", `require("./src/index.js"); stat("../c/dist/big.js"); exists("../c/flag")`,
		"pkgs/b/package.json", "", "pkgs/b/src/index.js", "", "pkgs/c/dist/big.js", "",
	)
	part := Part{Inputs: sandbox.Inputs{
		Whole: true, Listed: []string{"pkgs", "pkgs/a/cases"},
		Opened: []string{"pkgs/a/gen.o", "pkgs/a/package.json", "pkgs/a/src/index.js", "pkgs/a/test.js", "pkgs/b/package.json"},
	}}
	for change, want := range map[string]bool{
		"edit pkgs/a/src/index.js": true, "edit pkgs/a/cases/1.txt": true, "edit pkgs/a/gen.c": true, "edit pkgs/c/dist/big.js": true,
		"edit pkgs/b/package.json": true, "edit pkgs/b/src/index.js": false,
		"add pkgs/a/cases/more/2.txt": true, "add pkgs/a/src/index.ts": true, "add .babelrc": true, "add pkgs/d/index.js": true, "add pkgs/c/flag": true,
		"add pkgs/b/test.js": false, "add pkgs/b/src/more.js": false,
		"remove pkgs/b/src/index.js": true,
	} {
		verb, file, _ := strings.Cut(change, " ")
		touches := []setup.Touch{setup.NewTouch(workspace, file, verb != "edit")}
		if reached := len(Unreached([]Part{part}, touches, workspace)) == 0; reached != want {
			t.Errorf("%s: reached is %v", change, reached)
		}
	}
	if len(Unreached([]Part{{}}, nil, workspace)) > 0 {
		t.Error("a part that failed, or was not observed, stands")
	}
}

func TestAFileThatAPartOpenedAlwaysReachesIt(t *testing.T) {
	file := rapid.StringMatching(`([ab]/){0,3}(x|y\.js|package\.json)`)
	rapid.Check(t, func(t *rapid.T) {
		opened := rapid.SliceOfN(file, 1, 5).Draw(t, "opened")
		touches := []setup.Touch{{Path: file.Draw(t, "other")}, {Path: rapid.SampledFrom(opened).Draw(t, "touched"), Reshaped: rapid.Bool().Draw(t, "reshaped")}}
		if len(Unreached([]Part{{Inputs: sandbox.Inputs{Whole: true, Opened: opened}}}, touches, filesOf())) > 0 {
			t.Fatal("it stands")
		}
	})
}

func TestDivide(t *testing.T) {
	for _, c := range []struct{ check, manifest, npmrc, want string }{
		{"go test -json -count=1 ./...", "", "", "go test -json -count=1 ./a ./b/c"},
		{"go test -race -tags=x work", "", "", "go test -race -tags=x ./a ./b/c"},
		{"go test -coverprofile=c.out ./...", "", "", ""},
		{"go vet ./... && go test ./...", "", "", ""},
		{"pnpm test", `{"scripts": {"test": "pnpm -r test"}}`, "", "pnpm -r --stream --filter ./a --filter ./b/c run test"},
		{"pnpm -r run test", "", "workspace-concurrency=1", ""},
		{"pnpm test", `{"scripts": {"pretest": "tsc", "test": "pnpm -r test"}}`, "", ""},
		{"npm test", `{"scripts": {"test": "npm test --workspaces --if-present"}}`, "", "npm --if-present --workspace ./a --workspace ./b/c run test"},
		{"npm test", `{"scripts": {"test": "vitest"}}`, "", ""},
	} {
		var got string
		if d, divides := Divide(order.Check{Command: order.Shell(c.check)}, filesOf("package.json", c.manifest, ".npmrc", c.npmrc, "a_test.go", "", "a/a_test.go", "", "b/c/c_test.go", "")); divides {
			got = d.Command([]string{"a", "b/c"}).String()
		}
		if got != c.want {
			t.Errorf("%s, %s: %q", c.check, c.manifest, got)
		}
	}
}

func TestAFewGoPackagesAreNotDivided(t *testing.T) {
	few := filesOf("a_test.go", "", "b_test.go", "", "doc/a_test.go", "", "testdata/a_test.go", "", "_examples/a_test.go", "")
	if _, divides := Divide(order.Check{Command: order.Shell("go test ./...")}, few); divides {
		t.Error("they are")
	}
}

func TestGroups(t *testing.T) {
	const three = "/workspace/b\n/workspace\n/workspace/a\n"
	for listed, want := range map[string]string{
		three:                                    "[[.] [a] [b]]",
		three + "-/workspace/z\n-/workspace/y\n": "[[.] [a] [b] [y z]]",
		"/workspace/a\n/workspace/b\n-/workspace\n": "[]",
		three + "/workspace/$(id)\n":                "[]",
		three + "/workspace/../etc\n":               "[]",
		three + "/workspace2\n":                     "[]",
		three + "a warning\n":                       "[]",
	} {
		if got := fmt.Sprint(Divider{}.Groups(listed)); got != want {
			t.Errorf("%q: %s", listed, got)
		}
	}
}

func FuzzGroups(f *testing.F) {
	f.Add("/workspace/b\n/workspace\n-/workspace/a/c\n/workspace/d\n")
	f.Fuzz(func(t *testing.T, listed string) {
		groups := Divider{}.Groups(listed)
		for _, dirs := range groups {
			if text := strings.Join(dirs, "/"); len(groups) > maxParts+1 || strings.ContainsAny(text, " $;&|`'\"\n*") || strings.Contains("/"+text+"/", "/../") {
				t.Errorf("%d groups, with %q", len(groups), dirs)
			}
		}
	})
}

func TestAPackageManagersOwnListingsCountOnlyForNewFiles(t *testing.T) {
	p := Part{Dirs: []string{"a"}, Inputs: sandbox.Inputs{Whole: true, Listed: []string{"a", "b", "c"}}}
	p.SetApart([]string{"a", "b"})
	for touch, stands := range map[setup.Touch]bool{{Path: "b/x"}: true, {Path: "a/x"}: false, {Path: "c/x"}: false, {Path: "b/x", Added: "b/x"}: false} {
		if got := len(Unreached([]Part{p}, []setup.Touch{touch}, filesOf())) == 1; got != stands {
			t.Errorf("%+v: it stands is %v", touch, got)
		}
	}
}

func TestNoteWritten(t *testing.T) {
	for _, c := range []struct {
		written, opened string
		want            string // Whether a and b may stand, and what was written elsewhere.
	}{{"a/dist/x", "a/package.json", "false true []"}, {"a/dist/x", "a/src/x", "false false []"}, {"ab/x", "b/x", "true true [ab/x]"}} {
		a := &Part{Dirs: []string{"a"}, Inputs: sandbox.Inputs{Whole: true, Opened: []string{"a/src/x"}}}
		b := &Part{Dirs: []string{"b"}, Inputs: sandbox.Inputs{Whole: true, Opened: []string{c.opened}}}
		elsewhere := NoteWritten([]*Part{a, b}, []string{c.written})
		if got := fmt.Sprint(a.Inputs.Whole, b.Inputs.Whole, elsewhere); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}
