package testreport_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	_ "github.com/drydock/drydock/internal/testkit/seeded"
	"github.com/drydock/drydock/internal/verdict/testreport"
)

// The files in testdata were recorded from Go 1.26, Node 20, Jest 29, Mocha 10, Vitest 2, tape 5,
// pytest 7, Python 3.11, Cargo, AVA 6, uvu 0.5, Deno 2.8, Minitest 5, test-unit 3.5, RSpec 3.12, Perl 5.36,
// Elixir 1.14, .NET 10, CMake 3.25, Meson 1.0 and Automake 1.16.
func recorded(t testing.TB) map[string][]byte {
	files := map[string][]byte{}
	names, _ := filepath.Glob("testdata/*.*")
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Base(name)] = data
	}
	return files
}

func scan(pieces ...[]byte) (testreport.Report, string) {
	var text strings.Builder
	s := testreport.NewScanner(&text)
	for _, piece := range pieces {
		_, _ = s.Write(piece)
	}
	r, _ := s.Close()
	return r, text.String()
}

// brief marks a test with + - or ~, puts a suite in brackets, and ends with the unnamed counts.
func brief(r testreport.Report) string {
	var parts []string
	for _, t := range r.Tests {
		part := map[testreport.Status]string{testreport.Passed: "+", testreport.Failed: "-", testreport.Skipped: "~"}[t.Status] + strings.TrimPrefix(t.Name, "example.com/")
		if t.Suite {
			part = "[" + part + "]"
		}
		parts = append(parts, part)
	}
	if r.Unnamed != (testreport.Counts{}) {
		parts = append(parts, fmt.Sprint(r.Unnamed))
	}
	return strings.Join(parts, ", ")
}

func TestRecordedOutput(t *testing.T) {
	const (
		golang = "+m.TestOK, -m.TestBad, +m.TestBad/one, -m.TestBad/two_words, ~m.TestSkip, [-m/broken], +m/sub.TestOK, -m/sub.TestExit"
		node   = "+ok # one, ~skip, ~todo, +group > inner, -group > bad"
	)
	files := recorded(t)
	for file, want := range map[string]struct{ tests, output string }{
		"go-json.txt":          {golang, "undefined: nope"},
		"go-verbose.txt":       {golang, "got 1, want 2"},
		"go-plain.txt":         {"-m.TestBad, -m.TestBad/two_words, [-m/broken], [-m/sub]", "got 1, want 2"},
		"node-tap.txt":         {node, "1 == 2"},
		"node-spec.txt":        {node, "1 == 2"},
		"node.xml":             {"+test.ok # one, ~test.skip, ~test.todo, +test.inner, -test.bad", "1 == 2"},
		"mocha-dot.txt":        {`-top, -bad, [-"before all" hook for "never"], {1 0 0}`, "got 1, want 2"},
		"ctest.txt":            {"+ok, -two words, -crash, ~skip, ~off, -missing", "got 1, want 2"},
		"meson.txt":            {"+ok, -two words, ~skip, ~known, +tap", "got 1, want 2"},
		"automake.txt":         {"+ok.sh, -bad.sh, ~skip.sh, ~known.sh", "got 1, want 2"},
		"prove.txt":            {"-t/bad.t, -t/dies.t, +t/noisy.t, +t/ok.t, ~t/skip.t", "expected: '2'"},
		"exunit.txt":           {"[-QTest], -PTest > test group bad (really), {2 0 2}", "right: 2"},
		"exunit-trace.txt":     {"~QTest > test never, [-QTest], ~PTest > test skip, +PTest > test ok, +PTest > test noisy, -PTest > test group bad (really)", "right: 2"},
		"ava.txt":              {"~skip, ~todo, +ok, ~known, +other, [-t/c.mjs], -bad one, -throws", "got 1, want 2"},
		"uvu.txt":              {"-group > bad one, -group > worse, {3 0 1}", "got 1, want 2"},
		"deno.txt":             {"+a_test.ts > ok, +a_test.ts > noisy, -a_test.ts > bad one, ~a_test.ts > skip, +a_test.ts > group > inner, -a_test.ts > group > worse, [-b_test.ts]", "got 1, want 2"},
		"minitest.txt":         {"-CalcTest#test_bad, -CalcTest#test_raises, {3 0 1}", "Actual: 2"},
		"minitest-verbose.txt": {"+A group#has words, +CalcTest#test_ok, +CalcTest#test_noisy, ~CalcTest#test_skip, -CalcTest#test_bad, -CalcTest#test_raises", "Actual: 2"},
		"test-unit.txt":        {"-CalcTest#test_bad, ~CalcTest#test_pend, -CalcTest#test_raises, ~CalcTest#test_skip, -CalcTest::group#test: worse, {3 0 0}", "<1> expected"},
		"test-unit-verbose.txt": {"-CalcTest#test_bad, +CalcTest#test_noisy, +CalcTest#test_ok, ~CalcTest#test_pend, -CalcTest#test_raises, ~CalcTest#test_skip, " +
			"+group#test: two words, -group#test: worse", "<1> expected"},
		"rspec.txt":            {"-Calc group is bad, {1 0 1}", "got: 1"},
		"dotnet.txt":           {"+Calc.Adds, -Calc.IsBad(a: 1), ~Calc.Waits", "got 1, want 2"},
		"tape.txt":             {"-group", "expected: 2"},
		"jest-one.txt":         {"+t/j.test.js › top, +t/j.test.js › group › inner, -t/j.test.js › group › bad, ~t/j.test.js › group › skip", "got 1, want 2"},
		"jest-many.txt":        {"-t/j.test.js › group › bad, -t/k.test.js › group › bad, {4 0 2}", "got 1, want 2"},
		"mocha.txt":            {"+top, +inner, -bad, ~skip", "got 1, want 2"},
		"vitest.txt":           {"-t/v.test.mjs > group > bad, {2 0 1}", "got 1, want 2"},
		"vitest-verbose.txt":   {"+t/v.test.mjs > group > inner, -t/v.test.mjs > group > bad, +t/v.test.mjs > top, {0 0 1}", "got 1, want 2"},
		"cargo.txt":            {"+m::tests::ok, ~m::tests::skip, -m::tests::bad, +m::src/lib.rs - f", "left: 1"},
		"unittest-plain.txt":   {"-test_a.A.test_bad, -test_a.A.test_sub, {3 0 2}", "1 != 2"},
		"unittest-verbose.txt": {"+test_a.A.test_doc, +test_a.A.test_noisy, +test_a.A.test_ok, ~test_a.A.test_skip, ~test_a.A.test_xfail, -test_a.A.test_bad, -test_a.A.test_sub", "1 != 2"},
		"pytest-quiet.txt":     {"-test_a.py::A::test_bad, -test_a.py::A::test_sub, -test_p.py::test_param[c - d], -test_p.py::test_err, {4 0 3}", "fixture 'missing' not found"},
		"pytest-verbose.txt": {"-test_a.py::A::test_bad, +test_a.py::A::test_doc, +test_a.py::A::test_noisy, +test_a.py::A::test_ok, ~test_a.py::A::test_skip, -test_a.py::A::test_sub, " +
			"~test_a.py::A::test_xfail, +test_p.py::test_param[a b], -test_p.py::test_param[c - d], ~test_p.py::test_skip, -test_p.py::test_err", "1 != 2"},
		"pytest.xml": {"-test_a.A.test_bad, +test_a.A.test_doc, +test_a.A.test_noisy, +test_a.A.test_ok, ~test_a.A.test_skip, -test_a.A.test_sub, " +
			"~test_a.A.test_xfail, +test_p.test_param[a b], -test_p.test_param[c - d], ~test_p.test_skip, -test_p.test_err", "1 != 2"},
	} {
		var r testreport.Report
		if strings.HasSuffix(file, ".txt") {
			r, _ = scan(files[file])
			// A command may start its runner twice.
			if twice, _ := scan(files[file], files[file]); twice.Counts().Ran() != 2*r.Counts().Ran() {
				t.Errorf("%s, twice: %s", file, brief(twice))
			}
		} else if err := r.ReadJUnit(bytes.NewReader(files[file])); err != nil {
			t.Errorf("%s: %v", file, err)
		}
		if got := brief(r); got != want.tests {
			t.Errorf("%s:\n got %s\nwant %s", file, got, want.tests)
		}
		if failures := fmt.Sprint(r.Failures()); !strings.Contains(failures, want.output) {
			t.Errorf("%s: %q is missing from %s", file, want.output, failures)
		}
	}
}

func TestUnusualOutput(t *testing.T) {
	for name, c := range map[string]struct{ output, want string }{
		"prose":                {"ok\nok then\nok 200\n  - a list\n  1) of steps\nPASS it on\n3 passed\n{\"Action\":1}\n", ""},
		"exit in init":         {"ok  \tm\t0.002s\n?   \tm/cmd\t[no test files]\n", "[~m], [+m/cmd]"},
		"exit in a test":       {"=== RUN   TestA\nok  \tm\t0.002s\n", "-m.TestA"},
		"no last newline":      {"=== RUN   TestA\nhello--- PASS: TestA (0.00s)\nPASS\nok  \tm\t0.002s", "+m.TestA, [+m]"},
		"a logged result":      {"=== RUN   TestA\n    a_test.go:1: --- FAIL: TestB (0.00s)\n--- PASS: TestA (0.00s)\nok  \tm\t0.002s\n", "+m.TestA, [+m]"},
		"a very long line":     {"=== RUN   TestA\n" + strings.Repeat(".", 1<<18) + "--- SKIP: TestA (0.00s)\nok  \tm\t0.002s", "~m.TestA, [~m]"},
		"bats":                 {"1..3\r\nok 1 a\r\nnot ok 2 b\r\n# (in test file)\r\nok 3 c # skip\r\n", "+a, -b, ~c"},
		"TAP in a diagnostic":  {"ok 1 - a\n  ---\n  output: |\n    not ok 1 - b\n  ...\n", "+a"},
		"a file that fails":    {"TAP version 13\nnot ok 1 - /workspace/a.test.js\n", "[-/workspace/a.test.js]"},
		"a collection error":   {"=== short test summary info ===\nERROR test_a.py\n=== 1 error in 0.1s ===\n", "[-test_a.py]"},
		"an import error":      {"ERROR: test_a (unittest.loader._FailedTest.test_a)\nRan 1 test in 0.000s\n\nFAILED (errors=1)\n", "[-unittest.loader._FailedTest.test_a]"},
		"a hook":               {"  1) \"before all\" hook for \"a\"\n\n  0 passing (1ms)\n  1 failing\n", "[-\"before all\" hook for \"a\"]"},
		"a test prints a tick": {"  ✔ connected\n  ✔ a\n\n  1 passing (1ms)\n", "{1 0 0}"},
	} {
		if r, text := scan([]byte(c.output)); brief(r) != c.want || text != c.output {
			t.Errorf("%s: got %s, want %s; passed on %q", name, brief(r), c.want, text)
		}
	}
}

func TestGoEventsBecomeText(t *testing.T) {
	_, text := scan(recorded(t)["go-json.txt"])
	if strings.Contains(text, `"Action"`) || !strings.Contains(text, "=== RUN   TestOK\n    a_test.go:3: quiet\n--- PASS: TestOK") {
		t.Error(text)
	}
}

func TestJUnitThatIsOddOrBroken(t *testing.T) {
	for file, want := range map[string]string{
		"\uFEFF<testsuite><testcase name='a'><failure>\x1b[31m\xff</failure></testcase></testsuite>":                      "-a",
		`<?xml version="1.0" encoding="ISO-8859-1"?><testsuite><testcase name="a"><flakyFailure/></testcase></testsuite>`: "+a",
		`<testsuite tests="5"/>`:           "",
		`<testsuite name="s" errors="1"/>`: "[-s]",
		`<testsuites failures="1"><testsuite name="s"><error message="no class"/></testsuite></testsuites>`: "[-s]",
		`<testsuite failures="1"><testcase name="a" status="failed"/></testsuite>`:                          "-a",
		`<testsuite/></testsuite>`:         "error",
		``:                                 "error",
		`<testsuite><testcase name="a"/>`:  "error",
		`<project><testcase/></project>`:   "error",
		`<testsuite><testcase name="a"><f`: "error",
	} {
		var r testreport.Report
		err := r.ReadJUnit(strings.NewReader(file))
		if got := brief(r); (err != nil) != (want == "error") || err == nil && got != want {
			t.Errorf("%q: %s, %v", file, got, err)
		}
	}
}

func TestHowOutputIsCutMakesNoDifference(t *testing.T) {
	files := recorded(t)
	for name, data := range files {
		want, wantText := scan(data)
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			a := rapid.IntRange(0, len(data)).Draw(t, "first cut")
			b := rapid.IntRange(a, len(data)).Draw(t, "second cut")
			if got, text := scan(data[:a], data[a:b], data[b:]); !reflect.DeepEqual(got, want) || text != wantText {
				t.Fatalf("got %s, want %s", brief(got), brief(want))
			}
		}))
	}
}

func TestTestsPastTheBoundAreCounted(t *testing.T) {
	const n = 60_000
	s, padding := testreport.NewScanner(io.Discard), strings.Repeat("x", 250)
	for i := range n {
		fmt.Fprintf(s, "ok %d - %s%d\n", i+1, padding, i)
	}
	fmt.Fprintf(s, "%s\nnot ok %d - last\n", strings.Repeat("{", 1<<20), n+1)
	if r, _ := s.Close(); r.Counts() != (testreport.Counts{Passed: n, Failed: 1}) || len(r.Tests) >= n {
		t.Errorf("%v, of which %d named", r.Counts(), len(r.Tests))
	}
}

func sane(t *testing.T, r testreport.Report) {
	if u := r.Unnamed; u.Passed < 0 || u.Failed < 0 || u.Skipped < 0 {
		t.Errorf("counts %v", u)
	}
	for _, test := range r.Tests {
		if len(test.Name) > 300 || len(test.Output) > 4<<10 || !utf8.ValidString(test.Name+test.Output) || strings.Contains(test.Name, "\n") {
			t.Errorf("%#v", test)
		}
	}
}

func FuzzScanner(f *testing.F) {
	for _, data := range recorded(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, text := scan(data)
		if sane(t, r); !bytes.Contains(data, []byte(`"Action"`)) && text != string(data) {
			t.Errorf("passed on %q", text)
		}
	})
}

func FuzzJUnit(f *testing.F) {
	f.Add(recorded(f)["pytest.xml"])
	f.Add(recorded(f)["node.xml"])
	f.Fuzz(func(t *testing.T, data []byte) {
		var r testreport.Report
		_ = r.ReadJUnit(bytes.NewReader(data))
		sane(t, r)
	})
}
