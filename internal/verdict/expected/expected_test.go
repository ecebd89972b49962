package expected

import (
	"io"
	"reflect"
	"testing"

	"github.com/drydock/drydock/internal/verdict/testreport"
)

const passed, failed, skipped = testreport.Passed, testreport.Failed, testreport.Skipped

func TestNamesAreMatchedAsDataSetsHaveThem(t *testing.T) {
	for _, c := range []struct {
		name, output string
		want         testreport.Status
	}{
		{"a.py::f", "PASSED a.py::f", passed},
		{"a.py::f", "\x1b[32mPASSED\x1b[0m a.py::\x1b[1mf\x1b[0m\r\n", passed},
		{"a.py::f", "PASSED a.py::f\nERROR a.py::f - in teardown", failed},
		{"a.py::f", "XFAIL a.py::f - known", passed},
		{"a.py::f", "a.py::f PASSED          [ 50%]", passed},
		{"a.py::f", "a.py::f SKIPPED (no display)  [100%]", skipped},
		{"a.py::f", "XFAIL a.py::f\na.py::f FAILED", passed},
		{"a.py", "a.py PASSED", passed},
		{"a.py::f", "PASSED a.py::ff", failed},
		{"a.py::f[x", "PASSED a.py::f[x y]\nFAILED a.py::f[z] - no", passed},
		{"a.py::f[x", "PASSED a.py::f[x y]\nFAILED a.py::f[x z] - no", failed},
		{"a.py::f[x y", "FAILED a.py::f[x y 1]\nPASSED a.py::f[x y 2]", failed},
		{"a.py::f[x y", "PASSED a.py::f[x y z]", passed},
		{"a.py::f[x y]", "PASSED a.py::f[x y]", passed},
		{"a.py::f[/b.txt]", "PASSED a.py::f[/testbed/a/b.txt]", passed},
		{"a.py::f[1]", "PASSED a.py::f[MouseButton.LEFT]", passed},
		{"[100%]", "PASSED          [100%]", passed},
		{"test_a (m.T)", "test_a (m.T) ... ok", passed},
		{"test_a (m.T)", "test_a (m.T.test_a) ... ok", passed},
		{"test_a (m.T.test_a)", "test_a (m.T.test_a) ... ok", passed},
		{"test_a (m.T)", "test_a (m.T) ... FAIL", failed},
		{"test_a (m.T)", "test_a (m.T) ... skipped 'needs Postgres'", skipped},
		{"test_a (m.T)", "test_a (m.T) ... Internal Server Error: /\nmore\nok", passed},
		{"test_a (m.T)", "test_a (m.T) ... \nok", passed},
		{"test_a (m.T)", "test_a (m.T) ... FAIL\nok", failed},
		{"test_a (m.T)", "test_a (m.T) ... test_b (m.T) ... ok", failed},
		{"test_b (m.T)", "test_a (m.T) ... test_b (m.T) ... ok", passed},
		{"test_a (m.T) ... test_b (m.T)", "test_a (m.T) ... test_b (m.T) ... ok", passed},
		{"The flag is on.", "test_b (m.T)\nThe flag is on. ... ok", passed},
		{"The flag is on.", "test_b (m.T)\nThe flag is on. ... ERROR", failed},
		{"test_x", "test_x ok\ntest_y F", passed},
		{"test_x", "test_x ok          [OK]", passed},
		{"test_x", "test_x E           [FAIL]", failed},
		{"a.py::f", "PASSED a.py::f\n+ : '" + StartMark + "'\n", failed},
		{"a.py::f", StartMark + "\nPASSED a.py::f\n" + StartMark, passed},
	} {
		log := NewLog(Tests{PassToPass: []string{c.name}})
		_, _ = io.WriteString(log, c.output)
		if report, resolved := log.Grade(0); report.Tests[0].Status != c.want || resolved != (c.want != failed) {
			t.Errorf("%q in %q: %+v", c.name, c.output, report.Tests)
		}
	}
}

func TestWhatResolvesAnInstance(t *testing.T) {
	for _, c := range []struct {
		output   string
		exitCode int
		want     bool
	}{
		{"PASSED t::new\nPASSED t::old", 0, true},
		{"PASSED t::new\nSKIPPED t::old", 0, true},
		{"PASSED t::new\nPASSED t::old\nFAILED t::unlisted", 1, true},
		{"PASSED t::new\nPASSED t::old", 1, false},
		{"PASSED t::new\nPASSED t::old\nFAILED t::unlisted", -1, false},
		{"SKIPPED t::new\nPASSED t::old", 0, false},
		{"PASSED t::new", 0, false},
	} {
		log := NewLog(Tests{FailToPass: []string{"t::new"}, PassToPass: []string{"t::old"}})
		_, _ = io.WriteString(log, c.output)
		if _, resolved := log.Grade(c.exitCode); resolved != c.want {
			t.Errorf("%q with exit code %d: %v", c.output, c.exitCode, resolved)
		}
	}
}

func FuzzLog(f *testing.F) {
	f.Add("a[b", "PASSED a[b c]\ntest_a (m.T.test_a) ... x\nok\ntest_x ok [OK]\n"+StartMark+"\n ... ", uint(9))
	f.Fuzz(func(t *testing.T, name, output string, cut uint) {
		tests, at := Tests{FailToPass: []string{name}}, cut%uint(len(output)+1)
		whole, pieces := NewLog(tests), NewLog(tests)
		_, _ = io.WriteString(whole, output)
		_, _ = io.WriteString(pieces, output[:at])
		_, _ = io.WriteString(pieces, output[at:])
		want, resolved := whole.Grade(0)
		if got, _ := pieces.Grade(0); !reflect.DeepEqual(got, want) || resolved != (want.Tests[0].Status == passed) {
			t.Errorf("%+v whole, and %+v in pieces", want, got)
		}
	})
}
