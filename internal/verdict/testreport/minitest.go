package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	minitestStart   = lazyregexp.New(`^(\S.*#test_.*?) =(?: |$)`)
	minitestResult  = lazyregexp.New(`[\d.]+ s = ([.FES])$`)
	minitestProblem = lazyregexp.New(`^(?: *\d+\) )?(Failure|Error|Skipped):$`)
	minitestHeading = lazyregexp.New(`^(\S.*#test_.*?)(?: \[.*\])?:$`)
	minitestTotals  = lazyregexp.New(`^\d+ (runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips$`)
	minitestNumber  = lazyregexp.New(`#test_\d{4}_`) // A spec's, which moves with every one above it.
	minitestMarks   = map[string]Status{".": Passed, "F": Failed, "E": Failed, "S": Skipped}
	rubyWords       = map[string]Status{
		"runs": Passed, "tests": Passed, "example": Passed, "examples": Passed, "failure": Failed, "failures": Failed, "errors": Failed,
		"skips": Skipped, "pending": Skipped, "pendings": Skipped, "omissions": Skipped,
	}
)

// rubyTotals reads a summary that starts with the number of all tests.
func rubyTotals(summary string) Counts {
	counts := totals(summary, rubyWords)
	counts.Passed = max(counts.Passed-counts.Failed-counts.Skipped, 0)
	return counts
}

// minitest reads Minitest, which names the tests that pass only with -v.
type minitest struct {
	batch
	started string // The test whose result is still to come.
	failing bool   // The next line names a failure.
}

func minitestName(name string) string {
	return cleanName(minitestNumber().ReplaceAllString(name, "#"))
}

func (m *minitest) line(r *Report, line string) {
	switch {
	case strings.HasSuffix(line, " skips") && minitestTotals().MatchString(line):
		m.settle(r, rubyTotals(line))
		*m = minitest{}
	case strings.HasSuffix(line, ":") && minitestProblem().MatchString(line):
		m.failing, m.current = !strings.HasSuffix(line, "Skipped:"), nil
	case m.failing:
		m.failing = false
		if heading := minitestHeading().FindStringSubmatch(line); heading != nil {
			m.current = m.set(minitestName(heading[1]), Failed)
		}
	default:
		m.progress(line)
	}
}

func (m *minitest) progress(line string) {
	if strings.Contains(line, "#test_") && minitestStart().MatchString(line) {
		m.started, m.current = minitestName(minitestStart().FindStringSubmatch(line)[1]), nil
	}
	if m.started == "" {
		m.capture(line)
	} else if result := minitestResult().FindStringSubmatch(line); result != nil {
		m.set(m.started, minitestMarks[result[1]])
		m.started = ""
	}
}

func (*minitest) end(*Report) {}
