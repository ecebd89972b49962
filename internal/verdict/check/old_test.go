package check_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func known(names ...string) check.Known { return check.KnownIn(order.Check{}, names) }

func ending(r *check.Result, output string) *check.Result {
	r.Ending = check.EndingOf(output)
	return r
}

func TestJudgeLooksPastOldFailures(t *testing.T) {
	const unit = "make: *** [Makefile:3: unit] Error 1\n"
	unbuilt := result(1, "+a -[p]")
	unbuilt.Report.Tests[1].Unbuilt = true
	hidden := check.KnownIn(order.Check{Files: []order.File{{}}}, []string{order.AllOfBaseline, "c"})
	for name, c := range map[string]struct {
		base, now *check.Result
		known     check.Known
		want      string // The status, what remains, and the known failures.
	}{
		"as before":                 {result(1, "+a -b"), result(1, "+a -b"), known(), "passed [b] []"},
		"one fewer":                 {result(2, "-a -b"), result(1, "+a -b"), known(), "passed [b] []"},
		"one more":                  {result(1, "+a -b"), result(1, "-a -b"), known("baseline"), "failed [] []"},
		"something else fails too":  {result(1, "+a -b"), result(2, "+a -b"), known("baseline"), "failed [] []"},
		"it was tolerated":          {result(0, "+a -b"), result(1, "+a -b"), known("baseline"), "failed [] []"},
		"no test explains it":       {result(1, "+a"), result(1, "+a"), known("baseline"), "failed [] []"},
		"failures without names":    {result(1, "-b -"), result(1, "-b -"), known("baseline"), "failed [] []"},
		"another is skipped":        {result(1, "-a -b"), result(1, "~a -b"), known("baseline"), "failed [] [b]"},
		"a pass is gone":            {result(1, "+a +c -b"), result(1, "+a -b"), known("baseline"), "needsReview [] [b]"},
		"it no longer compiles":     {result(1, "+a -[p]"), unbuilt, known("baseline"), "failed [] []"},
		"no test ran":               {result(1, "-[p]"), result(1, "-[p]"), known("baseline"), "failed [] []"},
		"namesakes trade places":    {result(1, "-a +a"), result(1, "+a -a"), known("baseline"), "failed [] []"},
		"the runner stops there":    {result(1, "+a -b"), ending(result(1, "+a -b"), "!!! stopping after 1 failures !!!"), known("b"), "passed [b] []"},
		"cargo stops there":         {result(1, "+a -b"), ending(result(1, "+a -b"), "error: test failed, to rerun"), known("b"), "passed [b] []"},
		"cargo goes on":             {result(1, "+a -b"), ending(result(1, "+a -b"), "error: test failed\nerror: 1 target failed:"), known("b"), "passed [] [b]"},
		"another target fails":      {ending(result(2, "-b"), unit), ending(result(2, "-b"), unit+"make: *** [Makefile:5: lint] Error 1"), known("b"), "failed [] []"},
		"the same target fails":     {ending(result(2, "-b"), unit), ending(result(2, "-b"), unit), known("b"), "passed [] [b]"},
		"all of the baseline":       {result(1, "-a -b"), result(1, "-a -b"), known("baseline"), "passed [] [a b]"},
		"not hidden tests":          {result(1, "-b -c"), result(1, "-b -c"), hidden, "passed [b] [c]"},
		"named, but it passed":      {result(0, "+a +b"), result(1, "+a -b"), known("b"), "needsReview [] []"},
		"named, with no baseline":   {nil, result(1, "+a -b"), known("b"), "passed [] [b]"},
		"no baseline to stand for":  {nil, result(1, "+a -b"), known("baseline"), "failed [] []"},
		"a parent of named tests":   {result(1, "-p.T -p.T/x +p.T/y"), result(1, "-p.T -p.T/x +p.T/y"), known("T/x"), "passed [] [p.T p.T/x]"},
		"a parent of unnamed tests": {result(1, "-p.T -p.T/x -p.T/y"), result(1, "-p.T -p.T/x -p.T/y"), known("T/x"), "passed [p.T p.T/y] [p.T/x]"},
	} {
		f := check.Judge(c.base, *c.now, c.known)
		if got := fmt.Sprint(f.Status, " ", f.Remaining, f.KnownFailures.Names); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestKnownFailuresMatchWholeParts(t *testing.T) {
	for _, c := range []struct {
		listed, test string
		want         bool
	}{
		{"TestTiming*", "example.com/p.TestTimingFast/a", true}, {"TestDial", "p.TestDial", true}, {"TestDial", "p.TestDialTLS", false},
		{"needs a network", "api > needs a network", true}, {"a network", "api > needs a network", false}, {"api", "a.test.js › api › gets", true},
		{"test_get", "tests/test_a.py::test_get[1-2]", true}, {"test_get[1-?]", "a.py::test_get[1-2]", true}, {"a(b", "a(b", true}, {"a.c", "abc", false},
	} {
		r := result(1, "-x")
		r.Report.Tests[0].Name = c.test
		if got := check.Judge(r, *r, known(c.listed)).KnownFailures.Count == 1; got != c.want {
			t.Errorf("%q on %q: got %v", c.listed, c.test, got)
		}
	}
}

func TestKnownFailuresNeverPassABrokenTest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, now := tests().Draw(t, "base"), tests().Draw(t, "now")
		f := check.Judge(result(1, base+" +z"), *result(1, now+" -z"), known("baseline", rapid.SampledFrom([]string{"a", "z", "*"}).Draw(t, "name")))
		if f.Status == run.Passed {
			t.Fatal("it passed")
		}
	})
}

func TestConfirm(t *testing.T) {
	for name, c := range map[string]struct {
		first, second *check.Result
		now, want     string // The baseline's exit code, its flaky tests, and what is then fixed.
	}{
		"it fails twice":        {result(1, "+a -b"), result(1, "+a -b"), "+a +b", "1 [] [b]"},
		"it fails once":         {result(1, "+a -b"), result(0, "+a +b"), "+a +b", "0 [b] []"},
		"each fails once":       {result(1, "+a -b"), result(1, "-a +b"), "+a +b", "0 [a b] []"},
		"one of two is chance":  {result(1, "-a -b"), result(1, "+a -b"), "+a +b", "1 [a] [b]"},
		"only failures named":   {result(1, "+ -a"), result(1, "+ -b"), "+ +", "0 [a b] []"},
		"it did not load, once": {result(1, "-[p]"), result(1, "+p.a -p.b"), "+p.a +p.b", "0 [p p.b] []"},
		"the repeat was cut":    {result(1, "-a"), result(-1, ""), "+a", "1 [] [a]"},
	} {
		base := check.Confirm(*c.first, *c.second)
		f := check.Judge(&base, *result(0, c.now), known())
		if got := fmt.Sprint(base.ExitCode, base.Flaky, f.Fixed.Names); got != c.want || f.Status != run.Passed {
			t.Errorf("%s: %s, and got %s, want %s", name, f.Status, got, c.want)
		}
	}
}

func TestNamesThatDifferInEachRun(t *testing.T) {
	base := check.Confirm(*result(1, "+a +t(qwe) -u(rty)"), *result(1, "+a +t(asd) -u(fgh)"))
	for now, want := range map[string]string{
		"+a +t(zxc) -u(vbn)":      "passed [{already failing {1 [u(vbn)]}}]",
		"+new +a +t(zxc) +u(vbn)": "passed [{fixed {1 [u(rty)]}} {added {1 [new]}}]",
		"+a -t(zxc) +u(vbn)":      "failed [{broken {1 [t(zxc)]}} {fixed {1 [u(rty)]}}]",
		"+t(zxc) -u(vbn) +new":    "needsReview [{removed {1 [a]}} {already failing {1 [u(vbn)]}} {added {1 [new]}}]",
	} {
		f := check.Judge(&base, *result(min(strings.Count(now, "-"), 1), now), known())
		if got := fmt.Sprint(f.Status, " ", f.Groups()); got != want {
			t.Errorf("%s: got %s", now, got)
		}
	}
	for before, want := range map[string]run.Status{"+a +t[cat]": run.Passed, "+a -t[cat]": run.Failed} {
		if f := check.Judge(result(1, before), *result(0, "+a +t[dog]"), known()); f.Status != want {
			t.Errorf("%s: %s", before, f.Status)
		}
	}
	if f := check.Judge(result(0, "+t{x,y}"), *result(0, "+t{y,x}"), known()); f.Status != run.Passed {
		t.Error(f.Message)
	}
}

func TestTestsThatAFailureStoppedAreNotRemoved(t *testing.T) {
	for now, want := range map[string]string{
		"-[p] +q.a": "[p.a p.b] []", "-[p]": "[p.a p.b q.a] []", "-[file] +q.a": "[p.a p.b] []", "-p.a +q.a": "[] [p.b]", "-[p] +q.b": "[p.a p.b] [q.a]",
	} {
		f := check.Judge(result(0, "+p.a +p.b +q.a"), *result(1, now), known())
		if got := fmt.Sprint(f.NotRun.Names, f.Removed.Names); got != want {
			t.Errorf("%s: got %s, want %s", now, got, want)
		}
	}
	base, now := result(0, "+a +b"), result(1, "-a")
	base.Report.Tests[1].Name, now.Report.Tests[0].Name = "group > b", "group > it threw"
	if f := check.Judge(base, *now, known()); fmt.Sprint(f.NotRun.Names, f.Removed.Names) != "[group > b] [a]" {
		t.Errorf("%+v", f.Tests)
	}
}

func TestAStepAfterTheTestsThatFailsAsBefore(t *testing.T) {
	const lint = "a.js\n  3:1 unused x\n\n1 problem in 12 ms\n"
	base := ending(result(1, "+a"), "1 passing\n"+lint)
	for name, c := range map[string]struct {
		now  *check.Result
		want bool
	}{
		"the same":          {ending(result(1, "+a +b"), "2 passing\n"+strings.Replace(lint, "12", "9", 1)), true},
		"one more problem":  {ending(result(1, "+a"), "a.js\n  3:1 unused x\n  4:1 unused y\n2 problems\n"), false},
		"another exit code": {ending(result(2, "+a"), lint), false},
		"no tests":          {ending(result(1, ""), lint), false},
	} {
		f := check.Judge(base, *c.now, known("baseline"))
		if f.HasOldFailures() != c.want || (f.Status == run.Passed) != c.want || f.Summary(order.Check{}, 1).Status != run.Failed {
			t.Errorf("%s: %+v", name, f)
		}
	}
}

func TestAFailureThatMayBeNewIsNotCalledBroken(t *testing.T) {
	for now, want := range map[string]int{"+ -x": 1, "+ + -x": 0} {
		if f := check.Judge(result(0, "+ +"), *result(1, now), known()); f.Broken.Count != want || f.Status != run.Failed {
			t.Errorf("%s: %+v", now, f.Tests)
		}
	}
}
