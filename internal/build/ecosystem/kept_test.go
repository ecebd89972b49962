package ecosystem

import (
	"path"
	"slices"
	"testing"
	"testing/fstest"
)

func keptOf(name string, pairs ...string) (ToolCache, bool) {
	files := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	kept := Detect(files, nil).Kept
	if i := slices.IndexFunc(kept, func(c ToolCache) bool { return c.Name == name }); i >= 0 {
		return kept[i], true
	}
	return ToolCache{}, false
}

func TestCargoKeepsNoProducts(t *testing.T) {
	target, _ := keptOf("Cargo's target directory", "Cargo.toml", "[package]\nname = 'top'\n[workspace]\nmembers = ['sub']\n", "sub/Cargo.toml", "[package]\nname = 'sub'\n")
	for file, want := range map[string]bool{
		"target/debug/deps/libserde-0123456789abcdef.rlib": true, "target/x86_64-unknown-linux-gnu/release/incremental/top-1/s/x.o": true,
		"target/debug/build/sub-sys-0123456789abcdef/out/lib.a": true,
		"target/debug/build/sub-0123456789abcdef/out/made.rs":   false, "target/debug/top": false, "target/tmp/left": false,
	} {
		if target.Has(file) != want {
			t.Errorf("%s: kept is %v", file, !want)
		}
	}
	if !target.Overlooks("target", true) || target.Overlooks("src/lib.rs", true) {
		t.Error("only a file in the cache's way outdates it")
	}
}

func TestJestsCacheIsKeptOnlyForFilesThatTranslateAlone(t *testing.T) {
	const manifest = `{"scripts": {"test": "jest"}}`
	for _, c := range []struct {
		file, text string
		want       bool
	}{
		{"babel.config.js", `module.exports = {presets: ["@babel/preset-env"]}`, true},
		{"babel.config.js", `module.exports = {presets: ["./ours"]}`, false},
		{".babelrc", `{"plugins": ["inline-import"]}`, false},
		{"jest.config.js", `module.exports = {preset: "ts-jest"}`, false},
		{"jest.config.json", `{"transform": {".js": "./ours.js"}}`, false},
		{"../other/jest.config.js", `module.exports = {preset: "ts-jest"}`, false},
	} {
		if _, kept := keptOf("Jest's cache", "web/package.json", manifest, path.Join("web", c.file), c.text); kept != c.want {
			t.Errorf("%s: kept is %v", c.text, kept)
		}
	}
}

func TestCargoOverlooksVendoredCrates(t *testing.T) {
	target, _ := keptOf("Cargo's target directory", "Cargo.toml", "", ".cargo/config.toml", "[source.ours]\ndirectory = './third/crates'\n")
	for _, file := range []string{"third/crates/a/src/lib.rs", "vendor/a/src/lib.rs", ".cargo/config.toml"} {
		if !target.Overlooks(file, false) {
			t.Errorf("it is kept after a change to %s", file)
		}
	}
}

func TestWithCgoAnyFileMayBecomeAHeader(t *testing.T) {
	for source, want := range map[string]bool{"import \"C\"\r\n": true, "import (\n\t\"C\" // Here.\n)\n": true, `var grades = []string{"C", "D"}`: false} {
		built, _ := keptOf("Go's build cache", "go.mod", "module m\n", "sub/a.go", "package a\n"+source)
		if built.Overlooks("config.h.in", false) != want || built.OfSetup != want || built.Overlooks("sub/a.go", false) || !built.Overlooks("a.h", false) {
			t.Errorf("%s: %+v", source, built)
		}
	}
}
