package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	unittestStart   = lazyregexp.New(`^(\w+) \(([\w.]+)\)(?: \.\.\.|$)`)
	unittestFailure = lazyregexp.New(`^(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([\w.]+) \(([\w.]+)\)`)
	unittestRan     = lazyregexp.New(`^Ran (\d{1,9}) tests? in [\d.]+s$`)
	unittestCount   = lazyregexp.New(`([a-z][a-z ]*)=(\d{1,9})`)
	unittestFixture = lazyregexp.New(`^(setUp|tearDown)(Class|Module)$`)
)

// unittest reads Python's unittest, which names the tests that pass only with -v.
type unittest struct {
	batch
	started string // The test whose result is still to come.
	summed  bool
	ran     int
}

// unittestName is the same for Python 3.11 and later, which put the method in the parentheses too.
func unittestName(method, holder string) string {
	return strings.TrimSuffix(holder, "."+method) + "." + method
}

func (u *unittest) line(r *Report, line string) {
	switch {
	case u.summed && hasAnyPrefix(line, "OK", "FAILED", "NO TESTS RAN"):
		u.sum(r, line)
	case strings.HasPrefix(line, "Ran ") && unittestRan().MatchString(line):
		u.summed, u.ran, u.current = true, number(unittestRan().FindStringSubmatch(line)[1]), nil
	case hasAnyPrefix(line, "FAIL: ", "ERROR: ", "UNEXPECTED ") && unittestFailure().MatchString(line):
		m := unittestFailure().FindStringSubmatch(line)
		u.current = u.set(unittestName(m[1], m[2]), Failed)
		u.current.Suite = unittestFixture().MatchString(m[1]) || strings.HasPrefix(m[2], "unittest.loader.")
	case u.current != nil:
		if !hasAnyPrefix(line, "=====", "-----") {
			u.capture(line)
		}
	default:
		u.progress(line)
	}
}

func (u *unittest) progress(line string) {
	if strings.Contains(line, " (") {
		if m := unittestStart().FindStringSubmatch(line); m != nil && !unittestFixture().MatchString(m[1]) {
			u.started = unittestName(m[1], m[2])
		}
	}
	if u.started == "" {
		return
	}
	if _, result, ok := strings.Cut(line, " ... "); ok {
		line = result
	}
	switch {
	case line == "ok":
		u.add(u.started, Passed)
	case line == "expected failure" || strings.HasPrefix(line, "skipped "):
		u.add(u.started, Skipped)
	case line != "FAIL" && line != "ERROR":
		return
	}
	u.started = ""
}

func (u *unittest) sum(r *Report, line string) {
	// The summary counts each failing subtest, so the failures are counted by name.
	counts, unloaded := Counts{Failed: u.counts().Failed}, 0
	for _, e := range u.entries {
		if strings.HasPrefix(e.Name, "unittest.loader.") && e.Suite {
			unloaded++
		}
	}
	if strings.HasPrefix(line, "FAILED") && counts.Failed == 0 && !u.hasFailedSuite() {
		counts.Failed = 1
	}
	for _, m := range unittestCount().FindAllStringSubmatch(line, -1) {
		if m[1] == "skipped" || m[1] == "expected failures" {
			counts.Skipped += number(m[2])
		}
	}
	counts.Passed = max(u.ran-unloaded-counts.Failed-counts.Skipped, u.counts().Passed)
	u.settle(r, counts)
	*u = unittest{}
}

func (u *unittest) hasFailedSuite() bool {
	for _, e := range u.entries {
		if e.Suite {
			return true
		}
	}
	return false
}

func (u *unittest) end(r *Report) { u.flush(r) }
