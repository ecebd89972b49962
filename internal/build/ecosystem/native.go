package ecosystem

import (
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

const (
	// buildDir is where a check builds, from nothing each time. Tests often expect it just below the sources.
	buildDir = ".drydock-build"
	// jobs is the default of limits.cpu. A sandbox may see all of the machine's cores, but not its memory.
	jobs = "-j2"
)

var nativeSources = []string{".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".f90"}

// These have no setup: what it built would be stale after a change, and an order with a check of its own
// may well use another of the project's build systems.
func init() {
	register(&family{
		rank: 20, markers: []string{"CMakeLists.txt", "meson.build", "configure.ac", "configure.in", "Makefile.in"}, sources: nativeSources,
		anywhere: []string{buildDir, "autom4te.cache"},
		env:      []string{"CMAKE_POLICY_VERSION_MINIMUM=3.5"}, // CMake 4 refuses a project that asks for an older one.
		Traits:   Traits{Programs: []string{"make", "c++"}},
	}, &row{
		name: "cmake", fallback: byCMake, match: hasCMakeTests, check: cmakeCheck, runs: []string{"cmake", "ctest"},
		Traits: Traits{Programs: []string{"cmake"}, Checks: []string{`cmake|ctest`}},
	}, &row{
		name: "meson", fallback: byMeson, match: hasMesonTests, check: mesonCheck, runs: []string{"meson"},
		Traits: Traits{Programs: []string{"meson", "ninja"}, Hosts: []string{"wrapdb.mesonbuild.com"}, Checks: []string{`meson|ninja`}},
	}, &row{
		name: "autotools", fallback: byAutotools, match: func(p project) bool { return autotoolsCheck(p) != "" }, check: autotoolsCheck, runs: []string{"make"},
		Traits: Traits{Programs: []string{"autoreconf"}, Checks: []string{`autoreconf|autogen\.sh|configure`}},
	})
}

var (
	cmakeProject = lazyregexp.New(`(?im)^\s*project\s*\(`)
	cmakeTest    = lazyregexp.New(`(?im)^\s*(add_test|enable_testing|\w+_(discover|add)_tests?)\s*\(`)
	cmakeOption  = lazyregexp.New(`(?im)^\s*(?:cmake_dependent_)?option\s*\(\s*(\w+)`)
	cmakeOwnRun  = lazyregexp.New(`(?im)^\s*add_custom_target\s*\(\s*check\s`)
	// testSwitch is an option that turns on the ordinary tests, and not those that need more, like FOO_FUZZ_TESTS.
	testSwitch  = lazyregexp.New(`(?i)^([a-z0-9]+[_-]){0,2}?((build|enable|with)[_-]?)?(unit[_-]?)?test(s|ing)?$`)
	otherSwitch = lazyregexp.New(`(?i)(^|[_-])(no|without|disable|skip|install|use|system|fuzz\w*|perf\w*|bench\w*|stress|long|slow|large|extra|valgrind|` +
		`cuda|gpu|mpi|network|online|integration|coverage|external)[_-]`)

	mesonProject = lazyregexp.New(`(?m)^\s*project\s*\(`)
	mesonTest    = lazyregexp.New(`(?m)^\s*test\s*\(`)
	mesonOption  = lazyregexp.New(`option\s*\(\s*'([\w-]+)'\s*,[^)]*?type\s*:\s*'(boolean|feature)'`)

	automakeTests = lazyregexp.New(`(?m)^\s*(TESTS\s*\+?=|check-local\s*:)`)
)

func turnsOnTests(option string) bool {
	return testSwitch().MatchString(option) && !otherSwitch().MatchString(option)
}

func hasCMakeTests(p project) bool {
	return cmakeProject().Match(p.read("CMakeLists.txt")) && p.mentions(cmakeTest(), "CMakeLists.txt", "*.cmake")
}

func cmakeCheck(p project) string {
	var options []string
	for _, name := range captured(cmakeOption(), p.text(append(p.matching("cmake/*.cmake", "test*/CMakeLists.txt"), "CMakeLists.txt")...)) {
		if turnsOnTests(name) {
			options = appendNew(options, []string{name + "=ON"})
		}
	}
	build := "rm -rf " + buildDir + " && cmake -S . -B " + buildDir + flags("-D", options) + " && cd " + buildDir + " && cmake --build . " + jobs
	// Test programs that the default target leaves out are built by the project's own, which runs them too.
	if text := p.text(append(p.matching("test*/CMakeLists.txt"), "CMakeLists.txt")...); cmakeOwnRun().MatchString(text) && strings.Contains(text, "EXCLUDE_FROM_ALL") {
		return build + " && CTEST_OUTPUT_ON_FAILURE=1 cmake --build . --target check"
	}
	return build + " && ctest --output-on-failure --no-tests=error"
}

func hasMesonTests(p project) bool {
	return mesonProject().Match(p.read("meson.build")) && p.mentions(mesonTest(), "meson.build")
}

func mesonCheck(p project) string {
	var options string
	for _, m := range mesonOption().FindAllStringSubmatch(p.text("meson.options", "meson_options.txt"), -1) {
		if turnsOnTests(m[1]) {
			options += " -D" + m[1] + "=" + map[string]string{"boolean": "true", "feature": "enabled"}[m[2]]
		}
	}
	return strings.Join([]string{
		"rm -rf " + buildDir, "meson setup " + buildDir + options, "cd " + buildDir, "meson compile " + jobs,
		`{ meson introspect --tests | grep -q name || ! echo 'Meson has no tests to run'; }`, // It would exit with 0.
		"meson test --print-errorlogs --num-processes 2",
	}, " && ")
}

func autotoolsCheck(p project) string {
	if !p.has("configure", "configure.ac", "configure.in") {
		return ""
	}
	target := testTarget(p.makeRules("Makefile.in"))
	if p.has("Makefile.am") && p.mentions(automakeTests(), "*.am") {
		target = "check VERBOSE=1"
	}
	if target == "" {
		return ""
	}
	steps := []string{"./configure", "{ make clean >/dev/null 2>&1; make " + jobs + "; }", "make -k " + target}
	if !p.has("configure") {
		steps = slices.Insert(steps, 0, p.autogen())
	}
	return strings.Join(steps, " && ")
}

func (p project) autogen() string {
	for _, name := range []string{"autogen.sh", "bootstrap.sh", "bootstrap", "buildconf"} {
		if first, _, _ := strings.Cut(p.text(name), "\n"); strings.HasPrefix(first, "#!") {
			return "NOCONFIGURE=1 " + shellquote.Join(append(strings.Fields(first[2:]), "./"+name)...)
		}
	}
	return "autoreconf -fi"
}
