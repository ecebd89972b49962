package testedit

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/drydock/drydock/internal/base/bounded/manifests"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/change"
)

func splitPyproject(s *survey, f change.File, old, now []byte) (Kind, []byte) {
	return splitTables(old, now, manifests.TOML, toml.Marshal, func(r *restorer) {
		for tool := range r.keys("tool") {
			isInstaller := slices.Contains([]string{"uv", "poetry", "pdm", "hatch"}, tool)
			if tool == "pytest" || tool == "coverage" || s.reach.programs[tool] && !isInstaller {
				r.restore(Config, "tool", tool)
			}
		}
		r.restore(Config, "tool", "hatch", "envs")
		r.restore(Config, "tool", "pdm", "scripts")
		r.restore(Tool, "project", "entry-points", "pytest11")
		r.restore(Tool, "tool", "poetry", "plugins", "pytest11")
		r.restore(Tool, "build-system", "backend-path")
		r.restore(Tool, "tool", "hatch", "build", "hooks")
		for _, at := range [][]string{{"project", "scripts"}, {"tool", "poetry", "scripts"}} {
			for name := range r.keys(at...) {
				if slices.Contains(pythonRunners, name) || strings.HasPrefix(name, "python") {
					r.restore(Tool, append(slices.Clone(at), name)...)
				}
			}
		}
		wasThere := func(name string) bool {
			return slices.Contains(pythonRunners, name) || bytes.Contains(old, []byte(`"`+name)) || bytes.Contains(old, []byte("\n"+name+" ="))
		}
		for name := range r.keys("tool", "uv", "sources") {
			if wasThere(name) {
				r.restore(Tool, "tool", "uv", "sources", name)
			}
		}
		for name := range r.keys("tool", "poetry", "dependencies") {
			if source := tableAt(r.now, "tool", "poetry", "dependencies", name); wasThere(name) && (source["path"] != nil || source["git"] != nil || source["url"] != nil) {
				r.restore(Tool, "tool", "poetry", "dependencies", name)
			}
		}
		for _, m := range directReference().FindAllSubmatch(now, -1) {
			if !bytes.Contains(old, m[0]) && wasThere(string(m[1])) {
				r.restore(Tool, "project", "dependencies")
				r.restore(Tool, "project", "optional-dependencies")
				r.restore(Tool, "dependency-groups")
			}
		}
		if name := fmt.Sprint(lookup(r.now, "project", "name")); !f.Old.Exists() && slices.Contains(pythonRunners, name) {
			r.restore(Tool, "project", "name")
		}
	})
}

var directReference = lazyregexp.New(`["']([\w.-]+)(?:\[[^\]]*\])? *@ *[\w+]+:[^"']+`)

// splitSetupCfg puts back the sections of pytest, of coverage and of the programs that the checks run.
func splitSetupCfg(s *survey, _ change.File, old, now []byte) (Kind, []byte) {
	divide := func(content []byte) (tests, rest []byte) {
		into := &rest
		for line := range bytes.Lines(content) {
			if header, ok := bytes.CutPrefix(line, []byte("[")); ok {
				words := strings.FieldsFunc(strings.TrimPrefix(string(header), "tool:"), func(r rune) bool { return strings.ContainsRune(":-.]\r\n", r) })
				into = &rest
				if len(words) > 0 && (words[0] == "pytest" || words[0] == "coverage" || s.reach.programs[words[0]]) {
					into = &tests
				}
			}
			*into = append(append(*into, bytes.TrimRight(line, "\r\n")...), '\n')
		}
		return tests, rest
	}
	before, _ := divide(old)
	after, rest := divide(now)
	switch {
	case addsLine(old, now, func(line string) bool { return strings.Contains(line, "pytest11") }):
		return Tool, nil
	case bytes.Equal(bytes.TrimSpace(before), bytes.TrimSpace(after)):
		return none, nil
	}
	return Config, slices.Concat(rest, []byte("\n"), before)
}
