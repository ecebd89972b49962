package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	testUnitStart  = lazyregexp.New(`^ +(test.*?):(?:\t.*|[.FEPON](?:: \([\d.]+\))?)$`)
	testUnitFault  = lazyregexp.New(`^(Failure|Error|Pending|Omission): (?:.*\[)?(test.*?)\(([A-Z][^()]*)\)`)
	testUnitTotals = lazyregexp.New(`^\d+ tests, \d+ assertions, \d+ failures, \d+ errors, \d+ pendings, `)
	testUnitMarks  = map[string]Status{"Failure": Failed, "Error": Failed, "Pending": Skipped, "Omission": Skipped}
)

// testUnit reads Ruby's test-unit, which names the tests that pass only with -v.
type testUnit struct {
	batch
	begun, inFault bool
	cases          [maxDepth]string // By depth, the last heading.
	started        *entry
}

func (t *testUnit) line(r *Report, line string) {
	text, indent := unindent(line)
	depth := min(indent/2, maxDepth-1)
	switch {
	case strings.HasSuffix(line, " notifications") && testUnitTotals().MatchString(line):
		t.settle(r, rubyTotals(line))
		*t = testUnit{}
	case !t.begun:
		t.begun = strings.HasPrefix(line, "Loaded suite ")
	case len(line) > 40 && strings.Trim(line, "=") == "":
		t.inFault, t.current = false, nil
	case t.inFault:
		t.capture(line)
	case testUnitFault().MatchString(line):
		t.fault(testUnitFault().FindStringSubmatch(line))
		t.capture(line)
	case depth > 0 && testUnitStart().MatchString(line):
		t.started = t.add(t.cases[depth-1]+"#"+testUnitStart().FindStringSubmatch(line)[1], Passed)
	case strings.HasSuffix(text, ":"):
		t.cases[depth] = cleanName(strings.TrimSuffix(text, ":"))
	}
}

func (t *testUnit) fault(m []string) {
	t.inFault, t.current = true, t.started
	if t.started == nil || !strings.Contains(t.started.Name, "#"+m[2]) {
		t.current = t.set(m[3]+"#"+m[2], testUnitMarks[m[1]])
	} else if t.started.Status != Failed {
		t.started.Status = testUnitMarks[m[1]]
	}
}

func (*testUnit) end(*Report) {}
