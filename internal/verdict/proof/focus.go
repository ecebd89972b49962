package proof

import (
	"encoding/json"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/pkg/order"
)

// maxFocus is how many files or names are worth passing to a runner.
const maxFocus = 50

var (
	plainGoTest    = lazyregexp.New(`^(go test(?: -[\w.=-]+)*) \./\.\.\.$`)
	goTestName     = lazyregexp.New(`\.((?:Test|Example|Fuzz)\w*)(?:/|$)`)
	pythonTestFile = lazyregexp.New(`^(test_\w+|\w+_test)\.py$`)
	plainCargoTest = lazyregexp.New(`^cargo test(?: --(?:locked|offline|frozen|no-fail-fast|all-features|release))*$`)
	cargoTestFile  = lazyregexp.New(`^tests/([\w-]+)\.rs$`)
	nodeScript     = lazyregexp.New(`^(?:npm|pnpm|yarn)(?: run)? test$`)
	// takesFiles matches a runner with flags alone, to which a path can be added.
	takesFiles   = lazyregexp.New(`^(?:[^#'"]*&& )?(?:npx )?(?:jest|vitest(?: run)?)(?: --(?:coverage|verbose|ci|run|runInBand|typecheck|[\w.-]+=\S+))*$`)
	endsInMocha  = lazyregexp.New(`^(?:[^#'"]*&& )?(?:npx )?mocha(?: [^#;&|<>]*)?$`)
	mochaFilter  = lazyregexp.New(`grep|invert|\s-[gfi]\b|\s--\s`)
	nodeTestFile = lazyregexp.New(`^[\w/.-]+\.(?:test|spec)\.[cm]?[jt]sx?$`)
)

// Focus is the tests that a run is about.
type Focus struct {
	Files []string // The change's test files. Empty if it is about more than those.
	Tests []string // If known, by the names in a report.
}

// Narrowed is a check that runs fewer tests.
type Narrowed struct {
	Command         order.Command
	GoFlags, Pytest string // To go before the order's own, in GOFLAGS and PYTEST_ADDOPTS.
}

// Narrow leaves out what it can of the tests that are not in focus, and reports whether it could. It may leave in any.
func (f Focus) Narrow(c order.Check, workspace fs.FS) (n Narrowed, narrowed bool) {
	n.Command = c.Command
	command := c.Command.String()
	switch {
	case len(f.Files) == 0 || len(f.Files) > maxFocus:
	case f.all(func(file string) bool { return strings.HasSuffix(file, "_test.go") }):
		n.GoFlags = f.goRun()
		if plain := plainGoTest().FindStringSubmatch(command); plain != nil && f.all(inTopModule(workspace)) {
			n.Command = order.Shell(plain[1] + " " + f.quoted(func(file string) string { return "./" + path.Dir(file) }))
		}
	case f.all(func(file string) bool { return pythonTestFile().MatchString(path.Base(file)) }):
		n.Pytest = "-k '" + strings.Join(f.mapped(path.Base), " or ") + "'"
	case f.all(cargoTestFile().MatchString) && plainCargoTest().MatchString(command) && hasOnlyUsualTargets(workspace):
		n.Command = order.Shell(command + " --test " + strings.Join(f.mapped(func(file string) string { return cargoTestFile().FindStringSubmatch(file)[1] }), " --test "))
	default:
		if arguments := f.nodeArguments(command, workspace); arguments != "" {
			n.Command = order.Shell(command + " " + arguments)
		}
	}
	return n, n.GoFlags+n.Pytest != "" || n.Command.String() != c.Command.String()
}

// nodeArguments returns what to add to a command that ends in a Node runner, or in a script that does.
func (f Focus) nodeArguments(command string, workspace fs.FS) string {
	separator := ""
	if nodeScript().MatchString(command) {
		if strings.HasPrefix(command, "npm") {
			separator = "-- "
		}
		command = testScript(workspace)
	}
	switch {
	case takesFiles().MatchString(command) && f.all(nodeTestFile().MatchString):
		return separator + f.quoted(path.Clean)
	case endsInMocha().MatchString(command) && len(f.Tests) > 0 && len(f.Tests) <= maxFocus && !mochaFilter().MatchString(command+mochaSettings(workspace)):
		var titles []string // Mocha adds a file to those that it has, so only names can narrow it.
		for _, test := range f.Tests {
			titles = append(titles, regexp.QuoteMeta(test))
		}
		return separator + shellquote.Join("--grep", "("+strings.Join(titles, "|")+")$")
	}
	return ""
}

func mochaSettings(workspace fs.FS) (text string) {
	files, _ := fs.Glob(workspace, ".mocharc*")
	for _, file := range files {
		text += string(bounded.ReadFile(workspace, file, MaxSource))
	}
	return text
}

func (f Focus) all(match func(string) bool) bool {
	return !slices.ContainsFunc(f.Files, func(file string) bool { return !match(file) || strings.HasPrefix(file, "-") })
}

func (f Focus) mapped(to func(string) string) (words []string) {
	for _, file := range f.Files {
		words = append(words, to(file))
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func (f Focus) quoted(to func(string) string) string { return shellquote.Join(f.mapped(to)...) }

// goRun picks top-level tests, since a subtest may need those before it.
func (f Focus) goRun() string {
	var names []string
	for _, test := range f.Tests {
		name := goTestName().FindStringSubmatch(test)
		if name == nil {
			return ""
		}
		names = append(names, regexp.QuoteMeta(name[1]))
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) == 0 || len(names) > maxFocus {
		return ""
	}
	return "-test.run=^(" + strings.Join(names, "|") + ")$"
}

// inTopModule tells the files that ./... covers.
func inTopModule(workspace fs.FS) func(string) bool {
	return func(file string) bool {
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			_, err := fs.Stat(workspace, dir+"/go.mod")
			if name := path.Base(dir); err == nil || name == "testdata" || name[0] == '_' || name[0] == '.' {
				return false
			}
		}
		return true
	}
}

func hasOnlyUsualTargets(workspace fs.FS) bool {
	manifest := string(bounded.ReadFile(workspace, "Cargo.toml", MaxSource))
	return !strings.Contains(manifest, "[[test]]") && !strings.Contains(manifest, "autotests")
}

func testScript(workspace fs.FS) string {
	var manifest struct{ Scripts struct{ Test string } }
	_ = json.Unmarshal(bounded.ReadFile(workspace, "package.json", MaxSource), &manifest) // Then it has none that is known.
	return manifest.Scripts.Test
}
