package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	exunitModule  = lazyregexp.New(`^([A-Z][\w.]*) \[\S+\.exs?\]$`)
	exunitResult  = lazyregexp.New(`^  \* (.+) \(([\d.]+m?s|skipped|excluded)\)(?: \[L#\d+\])?$`)
	exunitFailure = lazyregexp.New(`^ *\d+\) ((?:test|doctest|property) .+) \(([A-Z][\w.]*)\)$`)
	exunitSetup   = lazyregexp.New(`^ *\d+\) ([A-Z][\w.]*): failure on setup_all callback`)
	exunitEnd     = lazyregexp.New(`^Finished in [\d.]+ seconds \(.*(async|on tests)`)
	exunitNumber  = lazyregexp.New(` \(\d+\)$`) // A doctest's, which moves with every one above it.
	exunitRun     = map[string]Status{"test": Passed, "tests": Passed, "doctest": Passed, "doctests": Passed, "property": Passed, "properties": Passed}
	exunitRest    = map[string]Status{"failure": Failed, "failures": Failed, "skipped": Skipped, "excluded": Skipped, "invalid": Skipped}
)

// exunit reads mix test, which names the tests that pass only with --trace.
type exunit struct {
	batch
	module   string
	finished bool
}

func exunitName(module, test string) string {
	if strings.HasPrefix(test, "doctest ") {
		test = exunitNumber().ReplaceAllString(test, "")
	}
	return module + " > " + test
}

func (x *exunit) line(r *Report, line string) {
	switch {
	case line == "":
	case x.finished:
		x.sum(r, line)
	case strings.HasPrefix(line, "Finished in ") && exunitEnd().MatchString(line):
		x.finished = true
	case strings.HasSuffix(line, "]") && exunitModule().MatchString(line):
		x.module, x.current = cleanName(exunitModule().FindStringSubmatch(line)[1]), nil
	case x.module != "" && exunitResult().MatchString(line):
		m, status := exunitResult().FindStringSubmatch(line), Passed
		if !strings.HasSuffix(m[2], "s") {
			status = Skipped
		}
		x.add(exunitName(x.module, m[1]), status)
		x.current = nil
	case strings.HasSuffix(line, ")") && exunitFailure().MatchString(line):
		m := exunitFailure().FindStringSubmatch(line)
		x.current = x.set(exunitName(m[2], m[1]), Failed)
	case strings.Contains(line, "setup_all") && exunitSetup().MatchString(line):
		x.invalidate(exunitSetup().FindStringSubmatch(line)[1])
	default:
		x.capture(line)
	}
}

// invalidate takes back the tests of a module that could not be set up, which a trace lists like passes.
func (x *exunit) invalidate(module string) {
	for i := len(x.entries) - 1; i >= 0 && strings.HasPrefix(x.entries[i].Name, module+" > "); i-- {
		x.entries[i].Status = Skipped
	}
	x.current = x.set(module, Failed)
	x.current.Suite = true
}

func (x *exunit) sum(r *Report, line string) {
	all, counts := totals(line, exunitRun).Passed, totals(line, exunitRest)
	if x.module != "" || all == 0 {
		x.flush(r)
	} else {
		counts.Passed = max(all-counts.Failed-counts.Skipped, 0)
		x.settle(r, counts)
	}
	*x = exunit{}
}

func (*exunit) end(*Report) {}
