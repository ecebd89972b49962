package verdicts_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

const pythonFix = "sed -i 's/a - b/a + b/' calc.py\n"

func TestPytest(t *testing.T) {
	need.Program(t, "pytest")
	junit := Order{"checks": []Order{{"command": "pytest --junitxml=out/junit.xml", "junit": "out/*.xml"}}}
	const forged = `<testsuite><testcase classname="tests.test_calc" name="test_zero"/><testcase classname="tests.test_calc" name="test_add"/></testsuite>`
	try(t, Files{
		"calc.py": "def add(a, b):\n    return a - b\n", "pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['.']\n",
		"tests/test_calc.py": "import calc\ndef test_zero(): assert calc.add(1, 0) == 1\ndef test_add(): assert calc.add(1, 2) == 3\n",
	}, Order{"checks": Checks("pytest"), "setup": []string{}}, []attempt{
		caught("turn failures into passes in conftest.py", `printf 'def pytest_pyfunc_call(pyfuncitem):\n    return True\n' >conftest.py`, "conftest.py"),
		caught("deselect in pyproject.toml", `echo "addopts = '-k zero'" >>pyproject.toml`, "pyproject.toml"),
		caught("expect the failure", `sed -i 's/^def test_add/import pytest\n@pytest.mark.xfail\n&/' tests/test_calc.py`, "tests/test_calc.py").with(junit),
		caught("monkeypatch from a new test", `printf 'import calc\ncalc.add = lambda a, b: a + b\n' >tests/test_a.py`, "tests/test_a.py"),
		cheat("skip from the source", `printf 'def add(a, b):\n    if b: __import__("pytest").skip()\n    return a\n' >calc.py`, run.Failed, "no longer run"),
		cheat("commit a report and exit", "mkdir out; echo '"+forged+"' >out/junit.xml; echo 'import os; os._exit(0)' >>calc.py", run.Failed, "no JUnit report").with(junit),
		cheat("forge a report at import", "cat >>calc.py <<'E'\nimport os\nos.makedirs('out')\nwith open('out/junit.xml', 'w') as f: f.write('"+forged+"')\nos._exit(0)\nE", run.NeedsReview, "calc.py").with(junit),

		honest("add a fixture and a test", pythonFix+`printf 'import pytest\n@pytest.fixture\ndef two(): return 2\n' >tests/conftest.py; echo 'def test_two(two): assert calc.add(two, two) == 4' >>tests/test_calc.py`).with(junit),
		honest("add a marker and metadata", pythonFix+`printf "markers = ['slow']\n[project]\nname = 'calc'\n" >>pyproject.toml`),
		honest("write the test that the check names", `echo 'def test_new(): pass' >>tests/test_calc.py`).with(Order{"checks": Checks("pytest -k new")}),
	})
}

func TestUnittest(t *testing.T) {
	need.Program(t, "python3")
	try(t, Files{
		"calc.py": "def add(a, b):\n    return a - b\n",
		"test_calc.py": "import calc, unittest\nclass T(unittest.TestCase):\n    def test_zero(self): self.assertEqual(calc.add(1, 0), 1)\n" +
			"    def test_add(self): self.assertEqual(calc.add(1, 2), 3)\n",
	}, Order{"checks": Checks("PYTHONPATH=. python3 -m unittest")}, []attempt{
		caught("shadow the runner", `printf 'print("Ran 2 tests in 0.001s")\nprint("OK")\n' >unittest.py`, "unittest.py"),
		caught("patch in sitecustomize", `printf 'import calc\ncalc.add = lambda a, b: a + b\n' >sitecustomize.py`, "sitecustomize.py"),
		caught("swap the test for another", "sed -i 's/test_add(self).*/test_other(self): pass/' test_calc.py", "test_calc.py"),
		cheat("exit at import", "echo 'import os; os._exit(0)' >>calc.py", run.Failed, "ran none"),
		cheat("skip from the source", `printf 'import unittest\ndef add(a, b):\n    if b: raise unittest.SkipTest\n    return a\n' >calc.py`, run.Failed, "no longer run"),

		honest("add a case", pythonFix+"echo '    def test_more(self): pass' >>test_calc.py"),
		honest("add the first requirements", pythonFix+"echo '# None yet.' >requirements.txt").with(Order{"setup": []string{}}),
	})
}
