package check

import (
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/run"
)

// closingHook fails after its tests have run, so mending it makes no more of them run.
var closingHook = lazyregexp.New(`"after (all|each)" hook|\.tearDown(Class|Module)$|\.TestMain$`)

// Comparison is a report set against the baseline's. Its lists are whole. A count is larger than its
// list where a runner gave only numbers.
type Comparison struct {
	run.Tests
	Known       bool     // There is a baseline.
	NewFailures []string // What fails and did not in the baseline, whether or not it was there.

	Rerun    int       // How many of the baseline's tests ran again.
	Evaded   run.Names // They failed in the baseline, and did not run.
	Vanished run.Names // They passed in the baseline, and did not run.
	Unloaded []string  // Suites that failed in the baseline, with no sign that they run now.
	// Opaque is set when a failure of the baseline was mended without any test being seen to run.
	Opaque bool

	Before map[string]testreport.Status // By the present name.

	flakyBefore map[string]bool
	stopped     stopped
	grew        bool // More tests ran than in the baseline.
}

func note(list *run.Names, name string) {
	list.Count, list.Names = list.Count+1, append(list.Names, name)
}

// Compare sets a result's tests against the baseline's, which is nil if unknown.
func Compare(base *Result, result Result) Comparison {
	now := result.Report
	counts := now.Counts()
	c := Comparison{Tests: run.Tests{Passed: counts.Passed, Failed: counts.Failed, Skipped: counts.Skipped}, Known: base != nil}
	if base == nil {
		c.NewFailures = names(now.Failures())
		return c
	}
	before, after := pair(base, now)
	c.Before, c.flakyBefore, c.stopped = map[string]testreport.Status{}, set.Of(base.Flaky), whereStopped(before, result)
	c.grew = counts.Ran() > base.Report.Counts().Ran()
	// A name on one side only may be among the tests that the other side only counted.
	nameless := base.Report.Unnamed.Ran()
	for _, t := range after {
		c.present(t, &nameless)
	}
	pool := now.Unnamed.Ran()
	taken := min(nameless, pool)
	c.Rerun, nameless, pool = c.Rerun+taken, nameless-taken, pool-taken
	// Those that passed get the benefit of the doubt first, so that a shortfall falls on those that failed.
	for _, failed := range []bool{false, true} {
		for _, old := range before {
			if !old.suite && (old.Failed > 0) == failed {
				c.earlier(old, &pool)
			}
		}
	}
	c.Added.Count += pool
	c.shortfall(nameless, base.Report, now)
	for _, old := range before {
		if old.suite && old.Failed > 0 {
			c.failedSuite(old)
		}
	}
	return c
}

// present files a test of the new report under what it was before.
func (c *Comparison) present(t *tally, nameless *int) {
	old, existed := t.other, t.other != nil
	if existed {
		c.Before[t.name] = old.status()
	} else if !t.suite && t.Ran() > 0 && *nameless > 0 {
		taken := min(t.Ran(), *nameless)
		c.Rerun, *nameless, existed = c.Rerun+taken, *nameless-taken, true
	}
	if !existed && !t.suite {
		note(&c.Added, t.name)
	}
	switch {
	case t.Failed == 0:
	case old != nil && t.failsAs(old), c.flakyBefore[t.name] && !t.unbuilt:
		note(&c.AlreadyFailing, t.name)
	default:
		// With more tests than the baseline counted, one that it did not name may be new.
		c.NewFailures = append(c.NewFailures, t.name)
		if old != nil || existed && !c.grew {
			note(&c.Broken, t.name)
		}
	}
}

// earlier finds what became of a test of the baseline.
func (c *Comparison) earlier(old *tally, pool *int) {
	var now testreport.Counts
	if old.other != nil {
		now = old.other.Counts
	} else if old.Ran() > 0 && *pool >= old.Ran() {
		now.Passed, *pool = old.Ran(), *pool-old.Ran()
	}
	c.Rerun += min(old.Ran(), now.Ran())
	if now.Ran() >= old.Ran() {
		if old.Failed > 0 && now.Failed == 0 {
			note(&c.Fixed, old.name)
		}
		return
	}
	switch {
	case now.Skipped > old.Skipped:
		note(&c.NewlySkipped, old.name)
	case c.stopped.covers(old.name):
		note(&c.NotRun, old.name)
	default:
		note(&c.Removed, old.name)
	}
	if old.Failed > now.Failed {
		note(&c.Evaded, old.name)
	} else {
		note(&c.Vanished, old.name)
	}
}

// shortfall accounts for tests of the baseline that had no names and did not run again.
func (c *Comparison) shortfall(missing int, base, now testreport.Report) {
	if base.Unnamed.Failed > now.Unnamed.Failed {
		c.Evaded.Count += missing
	} else {
		c.Vanished.Count += missing
	}
	if c.stopped.anywhere {
		c.NotRun.Count += missing
	} else {
		c.Removed.Count += missing
	}
	// A test that seemed removed was skipped, as far as the number of unnamed skips grew.
	skips := min(now.Unnamed.Skipped, now.Counts().Skipped-base.Counts().Skipped-c.NewlySkipped.Count, c.Removed.Count)
	if skips <= 0 {
		return
	}
	named := min(skips, len(c.Removed.Names))
	c.NewlySkipped.Names, c.Removed.Names = append(c.NewlySkipped.Names, c.Removed.Names[:named]...), c.Removed.Names[named:]
	c.NewlySkipped.Count, c.Removed.Count = c.NewlySkipped.Count+skips, c.Removed.Count-skips
}

// failedSuite finds what became of a package, file or hook that failed. Most runners do not mention
// one that works, so the sign is that more tests run.
func (c *Comparison) failedSuite(old *tally) {
	switch now := old.other; {
	case now != nil && now.Failed > 0:
	case now != nil && now.Passed > 0:
		note(&c.Fixed, old.name)
		c.Opaque = c.Opaque || !now.suite
	case now == nil && (c.grew || closingHook().MatchString(old.name)):
		note(&c.Fixed, old.name)
	default:
		c.Unloaded = append(c.Unloaded, old.name)
	}
}
