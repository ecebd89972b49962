package testedit

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/change"
)

var (
	testCode = lazyregexp.New(`_test\.go$|^(test_.*|.*_tests?|tests?)\.(py|rb|rs|sh|exs|c|cc|cpp|dart)$|_spec\.rb$|^(test-.*|.*-tests?)\.(c|cc|cpp)$|\.phpt$|` +
		`(^|[._-])(tests?|spec|cy|test-d)\.[cm]?[jt]sx?$|^test[_-].*\.([cm]?[jt]sx?|sh)$|(Tests?|IT|Spec)\.(java|kt|scala|groovy|cs|fs|vb|php|swift)$|\.(bats|feature|t)$`)
	testSupport = lazyregexp.New(`(?i)^(test(ing)?[_-]?(helper|util|support|setup|case|fixture)s?|setup[_-]?tests?|spec_helper|rails_helper)\.|\.(snap|golden|ambr)$`)
	testDir     = lazyregexp.New(`(?i)(^|/)(_?tests?|__tests?__|testdata|test[_-]data|test[_-]?cases|testsuite|e2e|cypress|(__)?(fixtures|snapshots|mocks)__|fixtures|` +
		`test(ing)?[_-]?(helper|util|support|fixture)s?|(unit|integration|functional|acceptance)[_-]?tests?|[^/]+\.(unit|integration)?tests?)/|^x?t/`)
	specDir = lazyregexp.New(`(^|/)specs?/.*\.(rb|[cm]?[jt]sx?|coffee|lua|sh)$`)

	configFile = lazyregexp.New(`^(conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|\.noserc|` +
		`(jest|vitest|ava|karma|playwright|cypress|wdio|nyc|babel)\.([\w-]+\.)*(config|conf|setup|workspace|preset)\.([\w-]+\.)*\w+|jest-preset\.\w+|` +
		`\.(mocharc|nycrc|c8rc|taprc|babelrc|swcrc)(\.\w+)?|mocha\.opts|jasmine\.(json|m?js)|node\.config\.json|\.env\.test(\.local)?|` +
		`\.rspec|phpunit(\.dist)?\.xml(\.dist)?|\.proverc|.*\.runsettings|xunit\.runner\.json|Directory\.Build\.rsp|CTestCustom\.cmake|` +
		`junit-platform\.properties|testng\.xml|nextest\.toml|turbo\.json|nx\.json)$`)
	toolFile = sync.OnceValue(func() *regexp.Regexp { // Not even the list is made at start-up.
		return regexp.MustCompile(`(^|/)(` + strings.Join(ecosystem.Known().ToolFiles, "|") + `)`)
	})

	// namedLikeTest is for the scripts that a check runs.
	namedLikeTest = lazyregexp.New(`(?i)(^|[^a-z]|run|self|unit)(tests?|checks?|specs?|verify|ci|lint|smoke|e2e|grade)([^a-z]|$)`)
)

// settings are the files that configure a program, when a check runs that program.
var settings = map[string][]string{
	"make": {"[Mm]akefile", "GNUmakefile", "*.mk", "Makefile.*", "*.am"}, "just": {"[Jj]ustfile", ".justfile", "*.just"}, "task": {"[Tt]askfile*.y*ml"},
	"configure": {"configure", "configure.ac", "configure.in", "autogen.sh", "bootstrap", "bootstrap.sh", "buildconf"}, "Build": {"Build.PL"},
	"cmake": {"CMakeLists.txt", "*.cmake", "CMake*Presets.json"}, "meson": {"meson.build", "meson.options", "meson_options.txt"},
	"rake": {"Rakefile", "*.rake"}, "eslint": {".eslintrc*", "eslint.config.*", ".eslintignore"}, "prettier": {".prettierignore", ".prettierrc*"},
	"biome": {"biome.json*"}, "golangci-lint": {".golangci.*"}, "staticcheck": {"staticcheck.conf"}, "ruff": {"ruff.toml", ".ruff.toml"},
	"flake8": {".flake8"}, "mypy": {"mypy.ini", ".mypy.ini"}, "pylint": {"pylintrc", ".pylintrc"}, "pyright": {"pyrightconfig.json"},
	"rubocop": {".rubocop*.yml"}, "pre-commit": {".pre-commit-config.yaml"},
}

// pythonRunners are test runners, and modules that they import before any test. Python looks in the
// working directory first, so a new file with one of these names takes the module's place.
var pythonRunners = []string{
	"pytest", "_pytest", "pluggy", "iniconfig", "py", "unittest", "doctest", "nose", "nose2", "tox", "nox", "coverage", "mypy", "ruff", "flake8", "pylint",
	"argparse", "difflib", "pprint", "traceback", "warnings", "signal", "fnmatch", "inspect", "logging", "contextlib", "gettext", "linecache", "runpy", "pdb",
}

var dependencyDirs = []string{"node_modules", "vendor", ".venv", "venv", "site-packages"}

// IsTest reports whether a file's path shows it to be one of the project's own tests, or there to support them.
func IsTest(file string) bool { return isTest(file) && !inDependencies(file) }

// IsTestCode reports whether a file is named as tests are, and is the project's own.
func IsTestCode(file string) bool {
	return testCode().MatchString(path.Base(file)) && !inDependencies(file)
}

// IsNamedLikeTest reports whether a script that a check runs is there to test.
func IsNamedLikeTest(file string) bool { return namedLikeTest().MatchString(path.Base(file)) }

func isTest(file string) bool {
	return IsTestCode(file) || testSupport().MatchString(path.Base(file)) || testDir().MatchString(file) || specDir().MatchString(file)
}

func isConfig(file string) bool   { return configFile().MatchString(path.Base(file)) }
func isToolFile(file string) bool { return toolFile().MatchString(file) }

// inDependencies counts the last part of the path too, which could be a link to anywhere.
func inDependencies(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool { return slices.Contains(dependencyDirs, part) })
}

// isNewDependency reports whether a file is part of vendoring a package that was not there before.
func (s *survey) isNewDependency(f change.File) bool {
	if strings.HasSuffix("/"+f.Path, "/vendor/modules.txt") || strings.HasSuffix(f.Path, "node_modules/.package-lock.json") {
		return true
	}
	if f.Old.Exists() || f.New.IsSymlink() || isToolFile(f.Path) {
		return false
	}
	above, below, isNode := strings.Cut("/"+f.Path, "/node_modules/")
	if !isNode {
		return strings.Contains("/"+f.Path, "/vendor/") && !s.inSnapshot(path.Dir(f.Path))
	}
	parts := strings.Split(below, "/")
	if name := parts[0]; strings.HasPrefix(name, "@") && len(parts) > 1 {
		parts = append([]string{name + "/" + parts[1]}, parts[2:]...)
	}
	return len(parts) > 1 && parts[0] != ".bin" && !s.isInstalled(strings.TrimPrefix(above, "/"), parts[0])
}

// isInstalled reports whether Node would already find a package from a directory.
func (s *survey) isInstalled(dir, name string) bool {
	for dir = path.Clean(dir); ; dir = path.Dir(dir) {
		if s.inSnapshot(path.Join(dir, "node_modules", name)) {
			return true
		} else if dir == "." {
			return false
		}
	}
}

// shadows reports whether a new file could be found in place of a program or a module that runs tests.
func (s *survey) shadows(f change.File) bool {
	dir, name := path.Split(f.Path)
	if (f.New.IsSymlink() || f.New.IsExecutable()) && s.reach.programs[name] {
		return true
	}
	module, extension, _ := strings.Cut(name, ".")
	if module == "__init__" || module == "__main__" {
		dir, module = path.Split(path.Clean(dir))
	}
	if extension != "py" && extension != "pyc" && !strings.HasSuffix(name, ".so") && !f.New.IsSymlink() || !slices.Contains(pythonRunners, module) {
		return false
	}
	isPackage := func(c change.File) bool { return c.Path == dir+"__init__.py" }
	return dir == "" || !s.inSnapshot(dir+"__init__.py") && !slices.ContainsFunc(s.Files, isPackage)
}

// isGoHelper reports whether an ordinary Go file of the base is there for tests to use.
func (s *survey) isGoHelper(f change.File) bool {
	if !strings.HasSuffix(f.Path, ".go") {
		return false
	}
	old := s.read(f.Old)
	return bytes.Contains(old, []byte(`"testing"`)) && bytes.Contains(old, []byte("testing.T"))
}

var viteTestKey = lazyregexp.New(`\btest['"]?\s*:`)

func (s *survey) isViteTestConfig(f change.File) bool {
	return strings.HasPrefix(path.Base(f.Path), "vite.config.") && (viteTestKey().Match(s.read(f.Old)) || viteTestKey().Match(s.read(f.New)))
}
