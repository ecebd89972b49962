package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	automakeTotal = lazyregexp.New(`^# (PASS|SKIP|XFAIL|FAIL|XPASS|ERROR): +(\d{1,9})$`)
	automakeLog   = lazyregexp.New(`^   \S.*: \S*test-suite\.log$`)
	automakeMarks = map[string]Status{"PASS": Passed, "SKIP": Skipped, "XFAIL": Skipped, "FAIL": Failed, "XPASS": Failed, "ERROR": Failed}
)

// automake reads make check. With VERBOSE=1, the output of the tests that did not pass comes before the summary.
type automake struct {
	batch
	inLog, summing bool
	totals         Counts
}

func (a *automake) isQuoting() bool { return a.inLog }

func (a *automake) line(r *Report, line string) {
	mark, name, _ := strings.Cut(line, ": ")
	status, isResult := automakeMarks[mark]
	switch {
	case strings.HasPrefix(line, "Testsuite summary for "):
		a.inLog, a.summing = false, true
	case a.summing:
		a.sum(r, line)
	case a.inLog && isResult && a.find(name) != nil:
		a.current = a.find(name)
	case a.inLog:
		if !strings.HasPrefix(line, "====") {
			a.capture(line)
		}
	case isResult:
		a.add(name, status)
	case len(a.entries) > 0 && strings.HasSuffix(line, ".log"):
		a.inLog = automakeLog().MatchString(line)
	}
}

func (a *automake) sum(r *Report, line string) {
	m := automakeTotal().FindStringSubmatch(line)
	if m == nil {
		return
	}
	a.totals.Add(automakeMarks[m[1]], number(m[2]))
	if m[1] == "ERROR" { // The last of them.
		a.settle(r, a.totals)
		*a = automake{}
	}
}

func (*automake) end(*Report) {}
