package ecosystem

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// versioneerHooks only write the version into what is built.
const versioneerHooks = "cmdclass=versioneer.get_cmdclass()"

var (
	// pythonDevTool matches packages that build, lint, document or release a project, or measure its tests.
	pythonDevTool = lazyregexp.New(`^(setuptools.*|wheel|pip.*|build|flit.*|hatch.*|poetry.*|pdm.*|uv.*|twine|bump.*version|towncrier|check-manifest|` +
		`black|isort|ruff|flake8.*|pyflakes|pylint|py(code|doc)style|pep8.*|autopep8|yapf|bandit|codespell|pre-commit.*|mypy|pyright|ty|types-.*|` +
		`tox.*|nox|invoke|coverage|coveralls|codecov|pytest-(cov|xdist|sugar|runner|randomly)|.*sphinx.*|furo|myst-parser|mkdocs.*|pdoc3?|ipython|ipdb)$`)
	requirement = lazyregexp.New(`^[A-Za-z0-9][\w.-]*`)
	// notForHere matches the marker of a backport, or of a package for Windows.
	notForHere = lazyregexp.New(`;.*(python_(full_)?version *<=? *['"](2|3\.\d\b)|== *['"](win32|Windows|nt)['"])`)
	// needsBuilding matches what only a build backend can install.
	needsBuilding = lazyregexp.New(`(?m)ext[_-]modules|Extension\(|cffi_modules|cmdclass|use_2to3|` +
		`install_requires\s*(=\s*\[\s*[^\s\]]|=[ \t]*[^\s\[]|=[ \t]*\n[ \t]+[^\s\[])|['"]install_requires['"]|\*\*\w+\s*\)`)
	// prefersBuilding matches what a backend does besides putting the code on the path.
	prefersBuilding = lazyregexp.New(`entry[_-]points|scripts|package[_-]dir|minversion|setuptools[_-]scm|hatch\.build\.hooks`)
	pluginOption    = lazyregexp.New(`--cov\b|--numprocesses|addopts.* -n\b|required_plugins`)
	pythonName      = lazyregexp.New(`(?m)\bname\s*=\s*['"]?([A-Za-z][\w.-]*)['"]?,?\s*$`)
	versionFromGit  = lazyregexp.New(`versioneer|[_-]scm|hatch-vcs|git-versioning`)
	versionInCode   = lazyregexp.New(`(?m)^__version__(?:: str)?\s*=\s*['"](\d[\w.]*)['"]`)
	pythonVersion   = lazyregexp.New(`(?m)(?:^|[\s(,])version\s*=\s*['"]?(\d[\w.]*)['"]?,?\s*$`)
)

// pythonRequirements lists what setup would install, besides the project's own dependencies.
func (p project) pythonRequirements(m pyproject) (lines []string) {
	for line := range strings.Lines(p.text(requirementFiles...)) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if other, _ := strings.CutPrefix(line, "-r "); line != "" && line != "." && line != "-e ." && !slices.Contains(requirementFiles, other) {
			lines = append(lines, line)
		}
	}
	var lists []any
	for _, name := range m.extras() {
		lists = append(lists, m.Project.Extras[name])
	}
	for _, name := range namedForTests(m.Groups) {
		lists = append(lists, m.Groups[name])
	}
	for _, list := range lists {
		items, _ := list.([]any)
		for _, item := range items {
			lines = append(lines, m.expand(item)...)
		}
	}
	return append(lines, m.poetryTools()...)
}

// expand gives an entry of a list as requirements. One that it cannot read comes out as none that is known.
func (m pyproject) expand(item any) (lines []string) {
	items, isGroup := m.Groups[fmt.Sprint(tableOf(item)["include-group"])].([]any)
	if !isGroup {
		items = []any{item}
	}
	for _, item := range items {
		lines = append(lines, fmt.Sprint(item))
	}
	return lines
}

func tableOf(value any) map[string]any {
	table, _ := value.(map[string]any)
	return table
}

func (m pyproject) poetryTools() (names []string) {
	poetry := tableOf(m.Tool["poetry"])
	tables := []any{poetry["dev-dependencies"]}
	for _, group := range tableOf(poetry["group"]) {
		tables = append(tables, tableOf(group)["dependencies"])
	}
	for _, table := range tables {
		for name := range tableOf(table) {
			names = append(names, name+">=0")
		}
	}
	return names
}

func (m pyproject) hasDependencies() bool {
	for name := range tableOf(tableOf(m.Tool["poetry"])["dependencies"]) {
		if name != "python" {
			return true
		}
	}
	if m.Project == nil {
		return false
	}
	isForHere := func(line string) bool { return !notForHere().MatchString(line) }
	return slices.Contains(m.Project.Dynamic, "dependencies") || slices.ContainsFunc(m.Project.Dependencies, isForHere)
}

func isPythonDevTool(line string) bool {
	name := strings.ToLower(strings.ReplaceAll(requirement().FindString(line), "_", "-"))
	return name == "pytest" || pythonDevTool().MatchString(name) || notForHere().MatchString(line)
}

func (p project) pythonAppetite() appetite {
	m, manifests := p.pyproject(), p.text("pyproject.toml", "setup.cfg", "setup.py")
	wanted := p.pythonRequirements(m)
	isLibrary := func(line string) bool { return !isPythonDevTool(line) }
	settings := p.text("pyproject.toml", "setup.cfg", "pytest.ini")
	name, version := p.pythonPackage()
	switch {
	case m.hasDependencies(), m.Tool["uv"] != nil && len(uvMembers(p).include) > 0, needsBuilding().MatchString(strings.ReplaceAll(manifests, versioneerHooks, "")),
		slices.ContainsFunc(wanted, isLibrary), slices.ContainsFunc(m.Build.Requires, isLibrary), p.usesPytest() && pluginOption().MatchString(settings):
		return needsLibraries
	case slices.ContainsFunc(wanted, func(line string) bool { return line != "pytest" }), prefersBuilding().MatchString(manifests + settings),
		p.isPythonPackage() && (name == "" || version == ""):
		return wantsTools
	}
	return needsNothing
}

func (p project) isPythonPackage() bool { return p.pyproject().Project != nil || p.has("setup.py") }

func (p project) pythonPackage() (name, version string) {
	manifests := p.text("pyproject.toml", "setup.cfg", "setup.py")
	return cmp.Or(captured(pythonName(), manifests)...), cmp.Or(captured(pythonVersion(), manifests)...)
}

// findPythonVersion returns a script that sets $version for a package whose manifest leaves that to the build backend.
func (p project) findPythonVersion() string {
	if versionFromGit().MatchString(p.text("pyproject.toml", "setup.cfg", "setup.py")) {
		return `version=$(git describe --tags --abbrev=0 2>/dev/null | sed 's/^[^0-9]*//; s/[^0-9A-Za-z.].*//')`
	}
	for file := range p.named("__init__.py", "__about__.py", "*version*.py") {
		if m := versionInCode().FindSubmatch(p.read(file)); m != nil {
			return "version=" + string(m[1])
		}
	}
	return "version="
}

const (
	findSite = `site=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')`
	// findPytest prints where an interpreter has pytest and what that imports.
	findPytest = `import pytest, importlib.util as u; ` +
		`names = "pytest _pytest pluggy iniconfig packaging pygments py attr exceptiongroup tomli typing_extensions".split(); ` +
		`[print((s.submodule_search_locations or [s.origin])[0]) for s in map(u.find_spec, names) if s]`
	// borrowPytest links the machine's pytest into the environment, and none of its other packages. It may belong to another interpreter.
	borrowPytest = `mkdir -p .venv/borrowed && echo "$PWD/.venv/borrowed" >"$site/borrowed.pth" && ` +
		`for python in python3 $(sed -n '1s/^#!//p' "$(command -v pytest)" 2>/dev/null); do $python -I -c '` + findPytest + `' 2>/dev/null && break; done | ` +
		`while read -r module; do ln -sf "$module" .venv/borrowed/; done && .venv/bin/python -I -m pytest --version 2>/dev/null && ` +
		`printf '#!/bin/sh\nexec "${0%%/*}/python" -m pytest "$@"\n' >.venv/bin/pytest && chmod +x .venv/bin/pytest`
	pipProbe = "python3 -m pip index versions --retries 0 pytest"
)

// pythonBare does for a project with no dependencies what an editable install would, without the build
// backend that pip downloads for it.
func (p project) pythonBare() string {
	steps := []string{findSite}
	if p.isPythonPackage() || usesPoetry(p) {
		steps = append(steps, `echo "$PWD`+p.either("src", "/src", "")+`" >"$site/project.pth"`)
	}
	if name, version := p.pythonPackage(); name != "" {
		if version == "" {
			steps, version = append(steps, p.findPythonVersion()), "${version:-0}"
		}
		info := `"$site/` + strings.NewReplacer("-", "_", ".", "_").Replace(name) + "-" + version + `.dist-info"`
		steps = append(steps, "mkdir -p "+info, `printf "Metadata-Version: 2.1\nName: `+name+`\nVersion: `+version+`\n" >`+info+"/METADATA", "echo project.pth,, >"+info+"/RECORD")
	}
	if p.usesPytest() {
		steps = append(steps, "{ { "+borrowPytest+"; } || .venv/bin/pip install pytest; }")
	}
	if len(steps) == 1 {
		return ":"
	}
	return strings.Join(steps, " && ")
}

// orPythonBare makes the two steps of a package manager other than pip do without a registry, if the project can.
func (p project) orPythonBare(tool, install string) []string {
	if p.pythonAppetite() == needsLibraries {
		return []string{tool, install}
	}
	return []string{tool + " || :", orOffline(install, pipProbe, "python3 -m venv --clear .venv && "+p.pythonBare())}
}
