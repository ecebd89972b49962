package testedit

import (
	"errors"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/change"
)

// A splitter is given both versions of a file that holds more than tests. If the change alters the
// test parts, it returns how, and the new file with the old parts: nil to take the whole old file.
type splitter func(s *survey, f change.File, old, now []byte) (Kind, []byte)

func splitterFor(file string) splitter {
	known := ecosystem.Known()
	switch name := path.Base(file); {
	case name == "package.json":
		return splitPackageJSON
	case name == "package-lock.json" || name == "npm-shrinkwrap.json":
		return splitPackageLock
	case name == ".npmrc":
		return splitNpmrc
	case name == "go.mod" || name == "go.work":
		return splitGoMod
	case name == "pyproject.toml":
		return splitPyproject
	case name == "setup.cfg":
		return splitSetupCfg
	case name == "Cargo.toml":
		return splitCargo
	case strings.HasSuffix(name, ".rs") && name != "build.rs":
		return splitRust
	case strings.HasSuffix(name, ".lock") || slices.Contains(known.Locks, name):
		return splitLock
	case strings.HasSuffix(name, ".txt") && (strings.Contains(file, "requirements") || strings.HasPrefix(name, "constraints")):
		return splitRequirements
	case name == "setup.py" || name == "build.rs":
		return byLines(Tool, buildScriptTricks)
	case name == "pom.xml" || strings.HasSuffix(name, ".gradle") || strings.HasSuffix(name, ".gradle.kts") || name == "gradle.properties":
		return byLines(Config, javaTestSettings)
	case name == "composer.json":
		return splitComposerJSON
	case name == "deno.json" || name == "deno.jsonc":
		return splitDenoJSON
	case name == "mix.exs":
		return byLines(Config, mixTestSettings)
	case strings.HasSuffix(name, "proj") || strings.HasSuffix(name, ".props") || strings.HasSuffix(name, ".targets"):
		return byLines(Config, dotnetTestSettings)
	case name == "CMakeLists.txt" || name == "meson.build":
		return splitBuild
	case known.ToolLines[name] != nil:
		return byLines(Tool, known.ToolLines[name])
	}
	return nil
}

// isOversizedSettings reports whether a file that people write is far longer than any would.
func isOversizedSettings(file string, content []byte) bool {
	const maxSettings = 4 << 20
	return len(content) > maxSettings && (path.Ext(file) == ".txt" || path.Ext(file) == ".cfg")
}

func (s *survey) split(e *Edit) {
	split := splitterFor(e.Path)
	if split == nil {
		return
	}
	old, now := s.read(e.Old), s.read(e.New)
	// A link, or a file too large to read, could hold anything.
	if e.New.IsSymlink() || e.New.Exists() && now == nil || isOversizedSettings(e.Path, now) {
		e.Kind = Tool
		return
	}
	e.Kind, e.Content = split(s, e.File, old, now)
	if !e.New.Exists() {
		e.Content = nil
	}
	if strings.HasSuffix(e.Path, ".rs") && e.Kind != none {
		e.additive = !removesRustTestLine(old, now)
	}
}

// table is a decoded JSON object or TOML table.
type table = map[string]any

func lookup(t table, keys ...string) any {
	var value any = t
	for _, key := range keys {
		inner, _ := value.(table)
		value = inner[key]
	}
	return value
}

func tableAt(t table, keys ...string) table {
	inner, _ := lookup(t, keys...).(table)
	return inner
}

// restorer puts old values back into a new manifest, and remembers the gravest kind that differed.
type restorer struct {
	old, now table
	kind     Kind
}

func (r *restorer) restore(kind Kind, keys ...string) {
	value := lookup(r.old, keys...)
	if reflect.DeepEqual(value, lookup(r.now, keys...)) {
		return
	}
	r.kind = max(r.kind, kind)
	t := r.now
	for _, key := range keys[:len(keys)-1] {
		if tableAt(t, key) == nil {
			t[key] = table{}
		}
		t = tableAt(t, key)
	}
	last := keys[len(keys)-1]
	if value == nil {
		delete(t, last)
	} else {
		t[last] = value
	}
}

// keys returns those of both versions of a table.
func (r *restorer) keys(at ...string) map[string]bool {
	keys := map[string]bool{}
	for _, t := range []table{tableAt(r.old, at...), tableAt(r.now, at...)} {
		for key := range t {
			keys[key] = true
		}
	}
	return keys
}

// splitTables runs a manifest's rules between decoding and encoding. One that cannot be decoded here,
// but perhaps by its own tool, goes back whole.
func splitTables(old, now []byte, decode func([]byte, any) error, encode func(any) ([]byte, error), rules func(*restorer)) (Kind, []byte) {
	r := restorer{old: table{}, now: table{}}
	if len(old) > 0 {
		err := decode(old, &r.old)
		if errors.Is(err, bounded.ErrTooComplex) {
			return Config, nil
		}
		if err != nil {
			return none, nil // It was broken, and configured nothing.
		}
	}
	if len(now) > 0 && decode(now, &r.now) != nil || r.now == nil {
		return Config, nil
	}
	rules(&r)
	if r.kind == none || reflect.DeepEqual(r.old, r.now) {
		return r.kind, nil
	}
	content, _ := encode(r.now) // Nil on an error, which is the whole old file.
	return r.kind, content
}
