package ecosystem

import (
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/bounded/manifests"
)

const (
	pipCache    = ".cache/pip/http-v2"
	pytestJUnit = ".pytest_cache/junit.xml"
)

func init() {
	register(&family{
		rank:     2,
		markers:  []string{"pyproject.toml", "setup.py", "requirements.txt", "pytest.ini", "uv.lock", "poetry.lock"},
		sources:  []string{".py"},
		anywhere: []string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".venv", "*.egg-info"},
		junit:    pytestJUnit, noJUnit: "-m unittest",
		bin:     ".venv/bin",
		env:     []string{"PIP_DISABLE_PIP_VERSION_CHECK=1", "POETRY_VIRTUALENVS_IN_PROJECT=true", "UV_LINK_MODE=copy"},
		members: uvMembers, absorbs: pythonAbsorbs, compile: pythonCompile,
		Traits: Traits{
			Manifests: []string{"pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "requirements/*.txt", "constraints*.txt"},
			Hosts:     []string{"pypi.org", "pypi.python.org", "files.pythonhosted.org"},
			Programs:  []string{"python3", "python"},
			Installs:  []string{`python[\d.]* -m venv|virtualenv`, `(pipenv|pdm) (install|sync)`},
			Checks:    []string{`(python[\d.]* -m )?(pytest|unittest|tox|nox|mypy|ruff|flake8|pylint|pyright|black|isort|coverage run)`},
			ToolFiles: []string{`(site|user)customize(\.pyc?$|/)`, `[^/]+\.pth$`, `[^/]+\.(dist|egg)-info/entry_points\.txt$`, `pyvenv\.cfg$`},
		},
	}, &row{
		name: "uv", signs: []string{"uv.lock"}, setup: uvSetup, tool: true, check: pythonCheck,
		caches: []string{".cache/uv", ".local/share/uv/python", pipCache},
		Traits: Traits{
			Locks: []string{"uv.lock"}, Manifests: []string{"uv.toml"}, Programs: []string{"uv"},
			Installs: []string{`uv (sync|venv)`, `uv (pip|tool) install .*`}, Publishers: []string{"uv"},
		},
	}, &row{
		name: "poetry", match: usesPoetry, setup: poetrySetup, tool: true, check: pythonCheck,
		caches: []string{".cache/pypoetry/artifacts", ".cache/pypoetry/cache", pipCache},
		Traits: Traits{
			Locks: []string{"poetry.lock"}, Manifests: []string{"poetry.toml"}, Programs: []string{"poetry"},
			Installs: []string{`poetry install`}, Publishers: []string{"poetry"},
		},
	}, &row{
		name: "pip", match: usesPip, setup: pipSetup, tool: true, check: pythonCheck, caches: []string{pipCache},
		Traits: Traits{Installs: []string{`(pip[\d.]*|pipx|python[\d.]* -m pip) install .*`}},
	}, &row{
		name: "python", fallback: byLayout, match: atTopWith(loosePythonCheck), check: loosePythonCheck, runs: []string{"python3"},
	})
}

// LocalBuilds are globs of the files in Caches that are built from the project. uv goes by a project's
// manifest to tell whether its wheel is current.
var LocalBuilds = []string{".cache/uv/sdists-*/{path,editable}/**"}

var (
	requirementFiles = []string{"requirements.txt", "requirements-dev.txt", "requirements_dev.txt", "requirements-test.txt", "requirements_test.txt",
		"dev-requirements.txt", "test-requirements.txt", "requirements/dev.txt", "requirements/test.txt", "requirements/tests.txt", "tests/requirements.txt"}
	testExtras = []string{"test", "tests", "testing", "dev"}
)

type pyproject struct {
	Project *struct {
		Extras                map[string]any `toml:"optional-dependencies"`
		Dependencies, Dynamic []string
	} `toml:"project"`
	Build  struct{ Requires []string } `toml:"build-system"`
	Groups map[string]any              `toml:"dependency-groups"`
	Tool   map[string]any              `toml:"tool"`
}

func (p project) pyproject() (manifest pyproject) {
	_ = manifests.TOML(p.read("pyproject.toml"), &manifest)
	return manifest
}

// namedForTests picks the names that conventionally hold a project's test tools.
func namedForTests(declared map[string]any) []string {
	return slices.DeleteFunc(slices.Clone(testExtras), func(name string) bool { return declared[name] == nil })
}

func (m pyproject) extras() []string {
	if m.Project == nil {
		return nil
	}
	return namedForTests(m.Project.Extras)
}

func flags(flag string, values []string) (text string) {
	for _, value := range values {
		text += " " + flag + " " + value
	}
	return text
}

// pythonTool installs a tool in an environment of its own, unless it is on PATH.
func pythonTool(name string) string {
	return strings.ReplaceAll(`command -v TOOL >/dev/null || { python3 -m venv ~/.local/TOOL && ~/.local/TOOL/bin/pip install -q TOOL && mkdir -p ~/.local/bin && ln -s ../TOOL/bin/TOOL ~/.local/bin/; }`, "TOOL", name)
}

func uvSetup(p project) []string {
	m := p.pyproject()
	return p.orPythonBare(pythonTool("uv"), "uv sync --locked"+flags("--extra", m.extras())+flags("--group", namedForTests(m.Groups)))
}

func usesPoetry(p project) bool { return p.has("poetry.lock") || p.pyproject().Tool["poetry"] != nil }

func poetrySetup(p project) []string {
	return p.orPythonBare(pythonTool("poetry"), "poetry install --no-interaction"+flags("--extras", p.pyproject().extras()))
}

func usesPip(p project) bool {
	return p.has("setup.py", "requirements.txt", "pytest.ini") || p.pyproject().Project != nil || p.pyproject().Tool["pytest"] != nil
}

func pipSetup(p project) []string {
	const venv = "python3 -m venv .venv"
	steps := pipInstalls(p)
	switch wants := p.pythonAppetite(); {
	case len(steps) == 0, wants == needsNothing && p.pythonBare() == ":":
		steps = nil
	case wants == needsNothing:
		steps = []string{p.pythonBare()}
	case wants == wantsTools:
		steps = []string{orOffline(strings.Join(steps, " && "), pipProbe, p.pythonBare())}
	}
	return append([]string{venv}, steps...)
}

func pipInstalls(p project) (steps []string) {
	m, what := p.pyproject(), ""
	for _, name := range requirementFiles {
		what += p.either(name, " -r "+name, "")
	}
	if extras := m.extras(); len(extras) > 0 {
		what += " -e '.[" + strings.Join(extras, ",") + "]'"
	} else if m.Project != nil || p.has("setup.py") {
		what += " -e ."
	}
	if groups := namedForTests(m.Groups); len(groups) > 0 {
		steps, what = append(steps, ".venv/bin/pip install -q 'pip>=25.1'"), what+flags("--group", groups)
	}
	if p.usesPytest() {
		what += " pytest"
	}
	if what != "" {
		steps = append(steps, ".venv/bin/pip install"+what)
	}
	return steps
}

func (p project) usesPytest() bool {
	if p.has("pytest.ini", "conftest.py", "tests/conftest.py", "test/conftest.py") {
		return true
	}
	if slices.ContainsFunc(append([]string{"pyproject.toml", "setup.cfg", "setup.py", "tox.ini"}, requirementFiles...), func(name string) bool { return p.contains(name, "pytest") }) {
		return true
	}
	return slices.ContainsFunc(p.pythonTests(), func(name string) bool { return !p.contains(name, "TestCase") })
}

// pythonTests lists the test modules in the usual places.
func (p project) pythonTests() []string {
	return p.matching("test*.py", "*_test.py", "test*/test*.py", "test*/*_test.py", "test*/*/test*.py", "*/test*/test*.py")
}

func pythonCheck(p project) string {
	switch {
	case len(p.pythonTests()) == 0 && !p.has("pytest.ini", "conftest.py"):
		return ""
	case p.usesPytest():
		return ".venv/bin/python -m pytest --junitxml=" + pytestJUnit
	case p.has("tests") && !p.has("tests/__init__.py"):
		return ".venv/bin/python -m unittest discover -v -s tests"
	}
	return ".venv/bin/python -m unittest discover -v"
}

// loosePythonCheck is for tests with no manifest, which have only the machine's packages.
func loosePythonCheck(p project) string {
	if !slices.ContainsFunc(p.pythonTests(), func(name string) bool { return p.contains(name, "def test") }) {
		return ""
	}
	command := strings.TrimPrefix(pythonCheck(p), ".venv/bin/python -m ")
	start := `export PYTHONPATH="$PWD` + p.either("src", ":$PWD/src", "") + `"; `
	if !p.usesPytest() {
		return start + "python3 -m " + command
	}
	return start + "if python3 -c 'import pytest' 2>/dev/null; then python3 -m " + command + "; else " + command + "; fi"
}

func pythonCompile(found) string { return `python3 -m compileall -q -x '/[.]|/node_modules/' .` }

func uvMembers(p project) members {
	var manifest struct {
		Tool struct {
			UV struct{ Workspace tomlWorkspace }
		}
	}
	_ = manifests.TOML(p.read("pyproject.toml"), &manifest)
	return manifest.Tool.UV.Workspace.of(p)
}

// pythonAbsorbs takes a directory that has only requirements or settings for the project's own tests or docs.
func pythonAbsorbs(_ project, f found) bool {
	return !f.has("pyproject.toml", "setup.py") && (f.place == inTests || len(f.pythonTests()) == 0)
}
