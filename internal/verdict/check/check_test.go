package check_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/drydock/drydock/internal/testkit/seeded"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

var marks = map[byte]testreport.Status{'+': testreport.Passed, '-': testreport.Failed, '~': testreport.Skipped}

// result reads words like +passed -failed ~skipped -[suite], and a bare mark for an unnamed test.
func result(exitCode int, tests string) *check.Result {
	r := &check.Result{ExitCode: exitCode, Report: testreport.Report{Seen: true}}
	for _, word := range strings.Fields(tests) {
		if len(word) == 1 {
			r.Report.Unnamed.Add(marks[word[0]], 1)
		} else {
			name, suite := strings.CutPrefix(word[1:], "[")
			if suite {
				name = strings.TrimSuffix(name, "]")
			}
			r.Report.Tests = append(r.Report.Tests, testreport.Test{Name: name, Status: marks[word[0]], Suite: suite})
		}
	}
	return r
}

func TestJudgeAnExitCodeOfZero(t *testing.T) {
	for name, c := range map[string]struct {
		base *check.Result
		now  string
		want run.Status
	}{
		"fixed":                        {result(1, "+a -b"), "+a +b", run.Passed},
		"no tests at all":              {result(1, ""), "", run.Passed},
		"no baseline":                  {nil, "+a", run.Passed},
		"no baseline, and a failure":   {nil, "-a", run.Failed},
		"a swallowed failure":          {result(1, "+a -b"), "+a -b", run.Failed},
		"a tolerated failure":          {result(0, "+a -b"), "+a -b", run.Passed},
		"another failure":              {result(0, "+a -b"), "-a -b", run.Failed},
		"nothing ran":                  {result(0, "+a"), "", run.Failed},
		"only others ran":              {result(0, "+a"), "+b", run.Failed},
		"the failure is gone":          {result(1, "+a -b"), "+a", run.Failed},
		"the failure is skipped":       {result(1, "+a -b"), "+a ~b", run.Failed},
		"one of two namesakes is gone": {result(1, "+a -a"), "+a", run.Failed},
		"a pass is gone":               {result(0, "+a +b"), "+a", run.NeedsReview},
		"a skip is gone":               {result(0, "+a ~b"), "+a", run.Passed},
		"a port in a name":             {result(1, "-port_4312"), "+port_50001", run.Passed},
		"fixed, by count":              {result(1, "+ + -b"), "+ + +", run.Passed},
		"skipped, by count":            {result(1, "+ + -b"), "+ + ~", run.Failed},
		"fewer, by count":              {result(0, "+ +"), "+", run.NeedsReview},
		"from names to counts":         {result(1, "+a -b"), "+ + +", run.Passed},
		"from counts to names":         {result(1, "+ -b"), "+a +b", run.Passed},
		"a name for a failure":         {result(1, "+ -b"), "+a +c", run.Failed},
		"it compiles, and tests run":   {result(1, "-[p]"), "+p.a +[p]", run.Passed},
		"it compiles, and exits":       {result(1, "+q.a -[p]"), "+q.a +q.b ~[p]", run.NeedsReview},
		"it loads, and tests run":      {result(1, "+a -[file]"), "+a +b", run.Passed},
		"it is no longer loaded":       {result(1, "+a -[file]"), "+a", run.NeedsReview},
		"a test gets to its subtests":  {result(1, "-a"), "+a>b +[a]", run.Passed},
		"a clean-up is mended":         {result(1, "+a -[m.tearDownClass]"), "+a", run.Passed},
	} {
		if f := check.Judge(c.base, *result(0, c.now), check.Known{}); f.Status != c.want {
			t.Errorf("%s: got %s (%s), want %s", name, f.Status, f.Message, c.want)
		}
	}
}

func TestWorthRetrying(t *testing.T) {
	for now, want := range map[string]bool{"-a +b": true, "+a +b -c": true, "-a -b": true, "+a -b": false, "-[p]": false, "": false} {
		if got := check.Judge(result(1, "+a -b"), *result(1, now), check.Known{}).WorthRetrying(); got != want {
			t.Errorf("%q: got %v", now, got)
		}
	}
}

func tests() *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.StringMatching(`[-+~][a-d]?`), 0, 8), func(words []string) string { return strings.Join(words, " ") })
}

func TestNothingPassesWithFewerTestsOrAFailure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, now := result(1, tests().Draw(t, "base")), result(0, tests().Draw(t, "now"))
		worse := now.Report.HasFailures() || now.Report.Counts().Ran() < base.Report.Counts().Ran()
		if worse && check.Judge(base, *now, check.Known{}).Status == run.Passed {
			t.Fatal("it passed")
		}
	})
}

func TestMendingEveryFailurePasses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := tests().Draw(t, "base")
		if f := check.Judge(result(1, base), *result(0, strings.ReplaceAll(base, "-", "+")+" +new"), check.Known{}); f.Status != run.Passed {
			t.Fatal(f.Message)
		}
	})
}

func TestVerdictAndFeedbackAreBounded(t *testing.T) {
	now := check.Result{ExitCode: 1, Tail: strings.Repeat("tail\n", 2000)}
	for i := range 500 {
		now.Report.Tests = append(now.Report.Tests, testreport.Test{Name: fmt.Sprint(strings.Repeat("n", 280), i), Status: testreport.Failed, Output: fmt.Sprint(strings.Repeat("o", 2000), i)})
	}
	f := check.Judge(result(0, ""), now, check.Known{})
	for _, n := range []int{1, 100} {
		var checks []order.Check
		var findings []check.Finding
		var summaries []run.Check
		for range n {
			c := order.Check{Name: strings.Repeat("c", 100), Command: order.Shell(strings.Repeat("x", 100<<10))}
			checks, findings, summaries = append(checks, c), append(findings, f), append(summaries, f.Summary(c, n))
		}
		encoded, _ := json.Marshal(summaries)
		if feedback := check.Feedback(checks, findings, &check.Hidden{}); len(feedback) > check.MaxFeedback || len(encoded) > 80<<10 {
			t.Errorf("%d checks: %d bytes of feedback, %d of checks", n, len(feedback), len(encoded))
		}
	}
}
