package ecosystem

import (
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var makefiles = []string{"GNUmakefile", "makefile", "Makefile"}

func init() {
	register(&family{rank: 21, markers: makefiles, sources: nativeSources}, &row{
		name: "make", fallback: byMake, match: atTopWith(makeCheck), check: makeCheck, runs: []string{"make"},
	})
}

// atTopWith matches the top of a workspace, if it has such a check. Further down, a file of tasks is a helper.
func atTopWith(check func(project) string) func(project) bool {
	return func(p project) bool { return p.dir == "." && check(p) != "" }
}

// rule is all that a makefile says of one target.
type rule struct {
	prerequisites []string
	recipe        string
}

var (
	makeRule    = lazyregexp.New(`(?m)^([^\s#:=][^#:=\n]*?)[ \t]*::?([^=\n][^\n]*)?((?:\n(?:\t.*|#.*|if.*|else.*|endif.*|))*)$`)
	makeInclude = lazyregexp.New(`(?m)^-?include +([\w./-]+) *$`)
	// needsEngine matches a recipe that starts containers, which no sandbox can.
	needsEngine = lazyregexp.New(`\b(docker|podman)([ -]compose| run| build)\b`)
	makesItself = lazyregexp.New(`-o *(\$@|tests?\b)[^\n;&]*\s*$`)
)

func (p project) makeRules(name string) map[string]rule {
	names := []string{name}
	for _, included := range captured(makeInclude(), p.text(name)) {
		if len(names) < 20 {
			names = append(names, path.Join(path.Dir(name), included))
		}
	}
	rules := map[string]rule{}
	for _, m := range makeRule().FindAllStringSubmatch(strings.ReplaceAll(p.text(names...), "\\\n", " "), -1) {
		prerequisites, inline, _ := strings.Cut(m[2], ";")
		prerequisites, _, _ = strings.Cut(prerequisites, "#")
		if strings.Contains(prerequisites, "=") { // It sets a variable.
			continue
		}
		for target := range strings.FieldsSeq(m[1]) {
			if target == "all" || slices.Contains(testTargets, target) {
				r := rules[target]
				rules[target] = rule{append(r.prerequisites, strings.Fields(prerequisites)...), r.recipe + inline + m[3]}
			}
		}
	}
	return rules
}

var testTargets = []string{"test", "check", "tests", "run-tests", "run_tests", "runtests"}

// testTarget prefers test, since check is often a linter, unless another goes on from it: then test may only build.
func testTarget(rules map[string]rule) (target string) {
	for _, name := range testTargets {
		r, exists := rules[name]
		isEmpty := len(r.prerequisites) == 0 && strings.TrimSpace(r.recipe) == ""
		if !exists || isEmpty || needsEngine().MatchString(r.recipe) {
			continue
		}
		if target == "" || slices.Contains(r.prerequisites, target) && r.recipe != "" && !strings.Contains(strings.Join(r.prerequisites, " "), "lint") {
			target = name
		}
	}
	return target
}

// onlyBuilds reports whether the target is a program, which make compiles and does not run.
func (r rule) onlyBuilds() bool {
	if strings.TrimSpace(r.recipe) != "" {
		return makesItself().MatchString(r.recipe)
	}
	return slices.ContainsFunc(r.prerequisites, func(name string) bool {
		return path.Ext(name) == ".o" || slices.Contains(nativeSources, path.Ext(name))
	})
}

// makeCheck has -B, so that neither a program among the files nor a directory called test passes for up to date.
func makeCheck(p project) string {
	for _, dir := range []string{".", "test", "tests", "src"} {
		in := project{p.workspace, path.Join(p.dir, dir)}
		rules := in.makeRules(in.first(makefiles...))
		target := testTarget(rules)
		if target == "" {
			continue
		}
		command := "make -B -k "
		if _, hasAll := rules["all"]; hasAll && len(rules[target].prerequisites) == 0 {
			command += "all "
		}
		command += target
		if rules[target].onlyBuilds() {
			command += " && ./" + target
		}
		if dir != "." {
			command = "cd " + dir + " && " + command
		}
		return command
	}
	return ""
}
