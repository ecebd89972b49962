package proof

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/order"
)

func passes(names ...string) (r testreport.Report) {
	for _, name := range names {
		r.Seen, r.Tests = true, append(r.Tests, testreport.Test{Name: name, Status: testreport.Passed})
	}
	return r
}

func failing(name, output string) check.Result {
	return check.Result{ExitCode: 1, Report: testreport.Report{Seen: true, Tests: []testreport.Test{{Name: name, Status: testreport.Failed, Output: output}}}}
}

func TestEvidence(t *testing.T) {
	novelty := Novelty{}
	novelty.AddSource(sourceOf("a.js", "function old() {}\n", "function old() {}\nfunction century(year) {}\n"))
	novelty.AddFile("data/years.csv")
	withTests := Passed{Check: order.Check{Name: "unit", Command: order.Shell("npm test")}}
	withTests.Finding.Report, withTests.Finding.Flaky, withTests.Finding.Passed = passes("a", "b", "shaky"), []string{"shaky"}, 3
	opaque := Passed{Check: order.Check{Name: "script", Command: order.Shell("./check.sh")}}
	linter := Passed{Check: order.Check{Name: "lint", Command: order.Shell("npm run lint")}}
	for name, c := range map[string]struct {
		on              Passed
		other           check.Result
		failed, unbuilt string
	}{
		"an assertion":                 {withTests, failing("a", "expected 1 to equal 2"), "a", ""},
		"a crash that the change ends": {withTests, failing("a", "TypeError: old is not a function"), "a", ""},
		"a function that it adds":      {withTests, failing("a", "TypeError: lib.century is not a function"), "", "a"},
		"a file that it adds":          {withTests, failing("a", "ENOENT: no such file or directory, open 'data/years.csv'"), "", "a"},
		"an import":                    {withTests, failing("a", "Error: Cannot find module './century'"), "", "a"},
		"a flaky test":                 {withTests, failing("shaky", "timed out"), "", ""},
		"a runner that crashes":        {withTests, check.Result{ExitCode: 139, Report: passes("a")}, "unit", ""},
		"a step after the tests":       {withTests, check.Result{ExitCode: 1, Report: passes("a", "b", "shaky")}, "", "unit"},
		"coverage":                     {withTests, check.Result{ExitCode: 1, Report: passes("a", "b", "shaky"), Ending: check.Ending{LowCoverage: true}}, "", ""},
		"a script":                     {opaque, check.Result{ExitCode: 1, Tail: "got 1, want 2"}, "script", ""},
		"a script's compiler":          {opaque, check.Result{ExitCode: 2, Tail: "t.c:3:5: error: implicit declaration"}, "", "script"},
		"a linter":                     {linter, check.Result{ExitCode: 1, Tail: "1 problem"}, "", "lint"},
		"nothing":                      {opaque, check.Result{}, "", ""},
	} {
		got := c.on.Evidence(c.other, false, novelty)
		if strings.Join(got.Failed, ",") != c.failed || strings.Join(got.Unbuilt, ",") != c.unbuilt {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestNotSeenToPass(t *testing.T) {
	unit, other := Passed{Check: order.Check{Name: "unit"}}, Passed{Check: order.Check{Name: "other"}}
	unit.Finding.Report, other.Finding.Report = passes("a", "b"), passes("c")
	for name, c := range map[string]struct {
		found Evidence
		want  string
	}{
		"all pass":              {Evidence{}, ""},
		"one test fails":        {Evidence{Failed: []string{"a"}}, "a"},
		"a runner crashes":      {Evidence{Failed: []string{"unit"}}, "a b unit"},
		"a check is not built":  {Evidence{Unbuilt: []string{"other"}}, "c other"},
		"a file does not build": {Evidence{Unbuilt: []string{"x.js"}}, "a b c x.js"},
	} {
		got := slices.Sorted(maps.Keys(c.found.NotSeenToPass([]Passed{unit, other})))
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestNeverRan(t *testing.T) {
	const added = "func TestRan(t *testing.T) {\nfunc TestR(t *testing.T) {\n    def test_skipped(self):\n  it.skip('is left out', () => {\n#[test]\nfn runs() {\n"
	report := passes("pkg.TestRan", "tests::runs")
	report.Tests = append(report.Tests, testreport.Test{Name: "t.py::test_skipped", Status: testreport.Skipped})
	if got := NeverRan([]byte(added), []testreport.Report{report}); !slices.Equal(got, []string{"TestR", "test_skipped", "is left out"}) {
		t.Errorf("with every test named: %q", got)
	}
	report.Unnamed.Passed = 2
	if got := NeverRan([]byte(added), []testreport.Report{report}); !slices.Equal(got, []string{"test_skipped"}) {
		t.Errorf("with passes that have no names: %q", got)
	}
}

func TestNarrow(t *testing.T) {
	workspace := fstest.MapFS{"package.json": {Data: []byte(`{"scripts": {"test": "vitest run --coverage"}}`)}, "inner/go.mod": {}}
	for _, c := range []struct {
		command string
		focus   Focus
		want    string
	}{
		{"go test -json ./...", Focus{Files: []string{"a b/x_test.go", "y_test.go"}}, "go test -json ./. './a b'"},
		{"make test", Focus{Files: []string{"y_test.go"}, Tests: []string{"x.org/m.TestA/case", "x.org/m.TestB"}}, "make test -test.run=^(TestA|TestB)$"},
		{"go test ./...", Focus{Files: []string{"inner/y_test.go"}}, ""},
		{"go test ./...", Focus{Files: []string{"y_test.go", "testdata/in.txt"}}, ""},
		{"tox", Focus{Files: []string{"tests/test_a.py", "b_test.py"}}, "tox -k 'b_test.py or test_a.py'"},
		{"cargo test --locked", Focus{Files: []string{"tests/parse.rs"}}, "cargo test --locked --test parse"},
		{"npm test", Focus{Files: []string{"src/a.spec.ts"}}, "npm test -- src/a.spec.ts"},
		{"npm test && npm run lint", Focus{Files: []string{"src/a.spec.ts"}}, ""},
		{"tsc && vitest run --typecheck", Focus{Files: []string{"a.test.ts"}}, "tsc && vitest run --typecheck a.test.ts"},
		{"mocha test/", Focus{Files: []string{"test/a.js"}, Tests: []string{"adds 1+1", "is $x"}}, `mocha test/ --grep '(adds 1\+1|is \$x)$'`},
		{"mocha test/", Focus{Files: []string{"test/a.js"}}, ""},
		{"mocha -g slow -i", Focus{Files: []string{"test/a.js"}, Tests: []string{"adds"}}, ""},
		{"mocha | tee log", Focus{Files: []string{"test/a.js"}, Tests: []string{"adds"}}, ""},
		{"npx jest", Focus{Files: []string{"--a.test.js"}}, ""},
	} {
		n, narrowed := c.focus.Narrow(order.Check{Command: order.Shell(c.command)}, workspace)
		if got := strings.TrimSpace(n.Command.String() + " " + n.GoFlags + n.Pytest); narrowed != (c.want != "") || narrowed && got != c.want {
			t.Errorf("%s with %v: %q, %v", c.command, c.focus, got, narrowed)
		}
	}
}

func TestBriefKeepsHiddenChecksBack(t *testing.T) {
	hidden := order.Check{Command: order.Shell("pytest secret_test.py"), Files: []order.File{{Path: "secret_test.py"}}}
	brief := Brief([]order.Check{{Command: order.Shell("npm test")}, hidden}, true)
	if !strings.Contains(brief, "    npm test\n") || strings.Contains(brief, "secret") || !strings.Contains(brief, "not accepted") {
		t.Errorf("the brief is:\n%s", brief)
	}
	if brief := Brief([]order.Check{hidden}, false); brief != "" {
		t.Errorf("with nothing to show, the brief is:\n%s", brief)
	}
}

func TestDistinct(t *testing.T) {
	for given, want := range map[string]string{
		"x.org/m.TestB/case x.org/m.TestB x.org/m.TestA/one x.org/m.TestB": "TestA/one TestB",
		"x.org/m.TestA x.org/m/sub.TestA":                                  "x.org/m.TestA x.org/m/sub.TestA",
		"tests.test_a.TestDays.test_leap t.py::TestDays::test_x":           "t.py::TestDays::test_x tests.test_a.TestDays.test_leap",
	} {
		if got := strings.Join(Distinct(strings.Fields(given)), " "); got != want {
			t.Errorf("%s gives %s", given, got)
		}
	}
}
