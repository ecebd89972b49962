package suite

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// project is how SWE-bench's harness tests the instances of one repository. Newer data sets bring that along, as each instance's eval_script.
type project struct {
	install string // It builds what a change may have put out of date. Its failure does not count.
	test    string // It is given the test files.
	hosts   []string
}

const (
	pipInstall = "python -m pip install -e ."
	pytest     = "pytest -rA"
)

var projects = map[string]project{
	"astropy/astropy":              {install: "python -m pip install -e '.[test]'"},
	"django/django":                {test: "./tests/runtests.py --verbosity 2 --settings=test_sqlite --parallel 1"},
	"marshmallow-code/marshmallow": {install: "python -m pip install -e '.[dev]'"},
	"matplotlib/matplotlib":        {},
	"mwaskom/seaborn":              {test: "pytest --no-header -rA"},
	"pallets/flask":                {},
	"psf/requests":                 {install: "python -m pip install .", hosts: []string{"httpbin.org"}},
	"pvlib/pvlib-python":           {install: "python -m pip install -e '.[all]'"},
	"pydata/xarray":                {},
	"pydicom/pydicom":              {},
	"pylint-dev/astroid":           {},
	"pylint-dev/pylint":            {},
	"pytest-dev/pytest":            {},
	"pyvista/pyvista":              {},
	"scikit-learn/scikit-learn":    {install: "python -m pip install --no-use-pep517 --no-build-isolation -e ."},
	"sphinx-doc/sphinx":            {install: "python -m pip install -e '.[test]'", test: "tox --current-env -epy39 -v --"},
	"sqlfluff/sqlfluff":            {},
	"sympy/sympy":                  {test: "PYTHONWARNINGS=ignore::UserWarning,ignore::SyntaxWarning bin/test -C --verbose"},
}

// project returns how the instance is tested, if that is known.
func (in instance) project() (p project, known bool) {
	p, known = projects[in.Repo]
	p.install, p.test = cmp.Or(p.install, pipInstall), cmp.Or(p.test, pytest)
	major, _, _ := strings.Cut(in.Version, ".")
	switch in.Repo {
	case "django/django":
		if major == "1" || major == "2" {
			p.install = "python setup.py install"
		}
		if in.Version == "1.9" {
			p.test = "./tests/runtests.py --verbosity 2"
		}
		if major == "1" || major == "2" || major == "3" { // Their Python takes its encoding from the locale.
			p.test = "LANG=en_US.UTF-8 LANGUAGE=en_US:en LC_ALL=en_US.UTF-8 PYTHONIOENCODING=utf8 " + p.test
		}
	case "astropy/astropy":
		if major == "0" || major == "1" {
			p.test = "pytest -rA -vv -o console_output_style=classic --tb=no"
		}
	case "matplotlib/matplotlib":
		if major == "1" || major == "2" {
			p.install = "python setup.py build; python setup.py install"
		} else if in.Version == "3.8" || in.Version == "3.9" {
			p.install = "python -m pip install --no-build-isolation -e '.[dev]'"
		}
	}
	return p, known
}

var dataExtensions = []string{".json", ".png", ".csv", ".txt", ".md", ".jpg", ".jpeg", ".pkl", ".yml", ".yaml", ".toml"}

// testArgument returns a file of the test patch as the test command takes it, or "" for one that holds no tests.
func (in instance) testArgument(file string) string {
	switch {
	case slices.Contains(dataExtensions, path.Ext(file)):
		return ""
	case in.Repo == "django/django":
		return strings.ReplaceAll(strings.TrimPrefix(strings.TrimSuffix(file, ".py"), "tests/"), "/", ".")
	case strings.HasPrefix(file, "-"):
		return "./" + file
	}
	return file
}
