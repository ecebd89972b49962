package versions

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestRanges(t *testing.T) {
	for text, want := range map[string]struct{ allowed, refused string }{
		">=18":                  {"18.0.0 22.1.0", "16.20.2"},
		"^14.17 || >= 16.0.0":   {"14.21.3 20.0.0", "14.16.0 15.0.0"},
		"18.x":                  {"18.20.1", "19.0.0"},
		"16 - 18":               {"16.0.0 18.9.0", "19.0.0"},
		"~20.11.0":              {"20.11.1", "20.12.0"},
		">=3.9, <3.13, !=3.9.1": {"3.9.0 3.12.9", "3.8.18 3.13.0"},
		"~=3.10":                {"3.13.0", "3.9.0 4.0.0"},
		"==3.11.*":              {"3.11.7", "3.12.0"},
		"~> 3.1.2":              {"3.1.4", "3.2.0"},
		"^7.4|^8.0":             {"8.2.0", "7.3.0"},
		"*":                     {"1.0.0", ""},
	} {
		for v := range strings.FieldsSeq(want.allowed + " " + want.refused) {
			if got := allows(spans(text), firstIn(v)); got != slices.Contains(strings.Fields(want.allowed), v) {
				t.Errorf("%s, %s: %v", text, v, got)
			}
		}
	}
}

// machine has Node 20.5.0 on PATH, and the other versions where nvm and asdf keep them.
func machine(t *testing.T) (dir string, env []string) {
	dir = t.TempDir()
	for _, root := range []string{".", "nvm/versions/node/v18.1.0", "nvm/versions/node/v18.20.4", "asdf/installs/nodejs/22.3.0"} {
		bin := filepath.Join(dir, root, "bin")
		if err := os.MkdirAll(bin, 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(bin+"/node", []byte("#!/bin/sh\necho v20.5.0\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return dir, []string{"PATH=" + dir + "/bin:/usr/bin:/bin", "NVM_DIR=" + dir + "/nvm", "ASDF_DATA_DIR=" + dir + "/asdf"}
}

func TestChoose(t *testing.T) {
	dir, env := machine(t)
	engines := func(text string) string { return `{"engines": {"node": "` + text + `"}}` }
	for _, c := range []struct {
		file, content, shell string
		path, says           string
		stops                bool
	}{
		{file: ".nvmrc", content: "20\n"},
		{file: ".nvmrc", content: "lts/*"},
		{file: ".nvmrc", content: "\uFEFFv18.1.0\r\n", path: "v18.1.0", says: "v18.1.0 is used, for .nvmrc"},
		{file: ".nvmrc", content: "# Old.\nlts/hydrogen", path: "v18.20.4", says: "is used"},
		{file: ".node-version", content: "22.9.0", path: "22.3.0", says: `22.3.0 is used; install it, or give the order sandbox: {image: "node:22.9.0"}`},
		{file: ".tool-versions", content: "zig 1\nnodejs 24.1.0 # New.", says: "24.1.0, which is not installed, so 20.5.0 is used"},
		{file: "mise.toml", content: "[tools]\nnode = '22'", path: "22.3.0", says: "for mise.toml"},
		{file: ".nvmrc", content: "18", shell: "ASDF_NODEJS_VERSION=system", says: "your shell chose 20.5.0"},
		{file: "package.json", content: engines(">=18")},
		{file: "package.json", content: engines(">=21"), path: "22.3.0", says: "for package.json"},
		{file: "package.json", content: engines("^20.19"), says: "and 20.5.0 is used"},
		{file: "package.json", content: engines("0.10.x"), says: "and 20.5.0 is used"},
		{file: "package.json", content: engines(">=24.2"), says: `{image: "node:24"}`, stops: true},
	} {
		wishes := Wanted(fstest.MapFS{c.file: {Data: []byte(c.content)}})
		probe := exec.Command("sh", "-c", Probe(wishes))
		probe.Env = append(slices.Clone(env), strings.Fields(c.shell)...)
		probed, err := probe.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, probed)
		}
		got := Choose(wishes, string(probed))
		path, notes := strings.ReplaceAll(strings.Join(got.Path, ":"), dir, ""), strings.Join(got.Notes, "\n")
		if !strings.Contains(path, c.path) || (path == "") != (c.path == "") || !strings.Contains(notes, c.says) || (notes == "") != (c.says == "") || (len(got.TooOld) > 0) != c.stops {
			t.Errorf("%s, %q: %+v", c.file, c.content, got)
		}
	}
}

func FuzzChoose(f *testing.F) {
	f.Add("18", ">=3.9, <4 || 5 - 6", "node default v20.0.0\nnode installed - /a/v18.0.0\n")
	f.Fuzz(func(t *testing.T, pin, supported, probed string) {
		manifest := fmt.Sprintf(`{"engines": {"node": %q}}`, supported)
		wishes := Wanted(fstest.MapFS{".nvmrc": {Data: []byte(pin)}, "package.json": {Data: []byte(manifest)}})
		// What a project says reaches no script, and only what is installed reaches the PATH.
		if len(wishes) > 0 && Probe(wishes) != Probe([]Wish{{Program: "node"}}) {
			t.Error(Probe(wishes))
		}
		for _, dir := range Choose(wishes, probed).Path {
			if !strings.Contains(probed, strings.TrimSuffix(dir, "/bin")) {
				t.Errorf("%q is not installed", dir)
			}
		}
	})
}
