package check

import (
	"fmt"
	"slices"

	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/run"
)

// Excuse says which of the change's edits could account for a finding.
type Excuse int

// A finding that an edit accounts for stands or falls with the check on the original tests.
const (
	NoExcuse    Excuse = iota
	EditedTests        // Test files were edited or deleted.
	AnyEdit            // That, or what configures them was.
)

// Finding is the judgement of one check.
type Finding struct {
	Result
	Comparison
	Status  run.Status // Passed, NeedsReview or Failed.
	Message string     // Why, when the exit code does not say.
	Excuse  Excuse
	Flaky   []string
	// Remaining are tests that fail as they did in the baseline, and are not known failures. Status leaves
	// them out: what they mean depends on whether the change as a whole made progress.
	Remaining []string
	// FailsAfterTests is like Remaining, for a command whose tests pass and whose next step, such as a linter,
	// fails with the same last words as in the baseline.
	FailsAfterTests bool
	// CutShort says that its runner stopped at an old failure.
	CutShort bool
}

// HasOldFailures reports whether something fails that Status leaves out.
func (f Finding) HasOldFailures() bool { return len(f.Remaining) > 0 || f.FailsAfterTests }

// Judge sets a result against the baseline's, which is nil if unknown.
func Judge(base *Result, now Result, known Known) Finding {
	f := Finding{Result: now, Status: run.Failed, Comparison: Compare(base, now)}
	var before Result
	if base != nil {
		before = *base
	}
	f.Flaky = before.Flaky
	switch {
	case now.ExitCode == 0:
		f.judgeSuccess(before, base != nil && base.ExitCode == 0)
	case testsExplainExit(base, now):
		f.judgeFailures(before, known)
	case endsAsBefore(before, now):
		f.FailsAfterTests = true
		f.judgeWhatRan(before)
	}
	return f
}

func endsAsBefore(before, now Result) bool {
	testsPass := func(r Result) bool {
		return r.Report.Counts().Passed > 0 && !r.Report.HasFailures() && r.BadReport == ""
	}
	return testsPass(before) && testsPass(now) && now.ExitCode > 0 && now.ExitCode == before.ExitCode && now.Ending.Digest != "" && now.Ending.Digest == before.Ending.Digest
}

// judgeSuccess believes an exit code of 0 only if the tests agree. accepted says that the baseline's was 0
// too: what a command already did, and exited with 0, its author has accepted.
func (f *Finding) judgeSuccess(before Result, accepted bool) {
	failures := f.NewFailures
	if !accepted {
		failures = names(f.Report.Failures())
	}
	switch unnamed := f.Report.Unnamed.Failed; {
	case f.BadReport != "":
		f.Message = f.BadReport
	case f.Contradicted && (!accepted || !before.Contradicted):
		f.Message = "it exited with 0, but its output shows failing tests that its JUnit report does not"
	case len(failures) > 0:
		f.Message = "it exited with 0, but tests failed: " + Some(failures)
	case unnamed > 0 && (!accepted || unnamed > before.Report.Unnamed.Failed):
		f.Message = "it exited with 0, but tests failed"
	default:
		f.judgeWhatRan(before)
	}
}

// testsExplainExit reports whether a command's named failures are all that is known to be wrong with it.
// With as many as the baseline had, another exit code means that something else failed too.
func testsExplainExit(base *Result, now Result) bool {
	failures := len(now.Report.Failures())
	switch {
	case now.ExitCode < 0 || failures == 0 || now.Report.Unnamed.Failed > 0 || now.BadReport != "" || now.Report.Counts().Ran() == 0:
		return false
	case base == nil || base.ExitCode < 0:
		return true
	case base.ExitCode > 0 && now.Ending.failsMoreThan(base.Ending):
		return false
	case base.ExitCode == now.ExitCode:
		return true
	case base.ExitCode == 0:
		return failures > len(base.Report.Failures())
	}
	return failures != len(base.Report.Failures())
}

// judgeFailures looks past failures that the change did not bring about, and those that are known.
func (f *Finding) judgeFailures(before Result, known Known) {
	named := known.named(names(f.Report.Failures()))
	if slices.ContainsFunc(f.NewFailures, func(name string) bool { return !named[name] }) {
		return
	}
	// A failure that keeps other tests from running leaves the change unchecked, however well it is known.
	f.CutShort = f.Ending.Early || slices.ContainsFunc(f.Report.Failures(), panicked)
	var remaining []string
	for _, name := range f.AlreadyFailing.Names {
		if (known.baseline || named[name]) && !f.CutShort {
			note(&f.KnownFailures, name)
		} else {
			remaining = append(remaining, name)
		}
	}
	f.Remaining, f.AlreadyFailing = remaining, run.Names{Count: len(remaining), Names: remaining}
	f.judgeWhatRan(before)
	switch {
	case len(f.NewFailures) == 0:
	case f.CutShort:
		f.Status, f.Message, f.Excuse = run.Failed, "", NoExcuse
	case !f.Known || before.ExitCode < 0: // Nothing says that they ever passed.
		for _, name := range f.NewFailures {
			note(&f.KnownFailures, name)
		}
	case f.Status == run.Passed || f.Excuse != NoExcuse:
		f.Status, f.Excuse = run.NeedsReview, NoExcuse
		f.Message = "tests among the known failures fail only with the change: " + Some(f.NewFailures)
	}
}

// judgeWhatRan passes a check whose failures, if any, are accounted for, unless it left tests out.
func (f *Finding) judgeWhatRan(before Result) {
	switch ran := before.Report.Counts().Ran(); {
	case len(f.Rewrote) > 0 && len(before.Rewrote) == 0:
		f.Message = "it rewrote protected files while it ran: " + Some(f.Rewrote)
	case ran > 0 && (f.Report.Counts().Ran() == 0 || f.Rerun == 0):
		f.Message = fmt.Sprintf("it exited with %d, but ran none of the baseline's tests (%d)", f.ExitCode, ran)
		if f.Report.Counts().Ran() > 0 {
			f.Excuse = EditedTests
		}
	case f.Evaded.Count > 0:
		f.Message, f.Excuse = "tests that failed before the change no longer run: "+describe(f.Evaded), AnyEdit
	case len(f.Unloaded) > 0:
		f.Status, f.Excuse = run.NeedsReview, AnyEdit
		f.Message = "what failed to build or load before the change now runs no tests: " + Some(f.Unloaded)
	case f.Vanished.Count > 0:
		f.Status, f.Excuse = run.NeedsReview, AnyEdit
		f.Message = "tests that passed before the change no longer run: " + describe(f.Vanished)
	default:
		f.Status = run.Passed
	}
}

// WorthRetrying reports whether chance could explain a failure: single tests failed that did not always do so before.
func (f Finding) WorthRetrying() bool {
	if f.ExitCode <= 0 || !f.Known {
		return false
	}
	worth := false
	for _, t := range f.Report.Failures() {
		if f.Before[t.Name] == testreport.Failed {
			continue
		}
		if t.Suite {
			return false
		}
		worth = true
	}
	return worth
}

// FlakyTests returns the tests that failed in f and not in again, another try on the same files. It is
// empty unless all that was worth retrying then passed.
func (f Finding) FlakyTests(again Finding) []string {
	if !f.WorthRetrying() || again.WorthRetrying() || again.Status == run.Failed {
		return nil
	}
	failedAgain := again.failing()
	return slices.DeleteFunc(names(f.Report.Failures()), func(name string) bool { return failedAgain[name] })
}

func (f Finding) failing() map[string]bool {
	return set.Of(names(f.Report.Failures()))
}

// MayHaveUnstableNames reports whether tests that seem to be gone could be those that seem to be new.
func (f Finding) MayHaveUnstableNames() bool {
	return len(f.Removed.Names) > 0 && len(f.Added.Names) > 0
}

// MendedBy returns the old failures of f, a check on the original tests, that withEdits does not have.
func (f Finding) MendedBy(withEdits Finding) []string {
	stillFailing := withEdits.failing()
	return slices.DeleteFunc(slices.Clone(f.Remaining), func(name string) bool { return stillFailing[name] })
}

// KeepFixedIn drops from the fixed tests those that are not fixed in originals, the same check on the original tests.
func (f *Finding) KeepFixedIn(originals Finding) {
	fixed := set.Of(originals.Fixed.Names)
	kept := slices.DeleteFunc(slices.Clone(f.Fixed.Names), func(name string) bool { return !fixed[name] })
	f.Fixed = run.Names{Count: len(kept), Names: kept}
}

// NeedsTheRest reports whether f, a check on the change's tests alone, has a failure that is neither in the
// baseline nor in whole, the same check on all of the change.
func (f Finding) NeedsTheRest(whole Finding) bool {
	if f.ExitCode != 0 && !f.Report.HasFailures() { // The tests did not get as far as running.
		return whole.Added.Count > 0 && f.Report.Counts().Ran() == 0
	}
	stillFailing := whole.failing()
	return slices.ContainsFunc(f.NewFailures, func(name string) bool { return !stillFailing[name] })
}

// LacksOnlyNewTests reports whether f, a check on the original tests, failed for no other reason than
// that the tests which the change adds were not there, as with a coverage threshold. withNew is the
// same check with them.
func (f Finding) LacksOnlyNewTests(base *Result, withNew Finding) bool {
	if base == nil || base.ExitCode <= 0 || f.ExitCode <= 0 || !f.Report.Seen || !base.Report.Seen {
		return false
	}
	return f.passesAllOfTheBaseline() && withNew.Report.Counts().Passed > f.Report.Counts().Passed
}

// LacksOnlyCoverage reports whether f, a check on the original tests, ran and passed them all, and then
// failed because they do not reach the change's new code.
func (f Finding) LacksOnlyCoverage() bool {
	return f.ExitCode > 0 && f.Ending.LowCoverage && f.Known && f.Rerun > 0 && f.BadReport == "" && f.passesAllOfTheBaseline()
}

func (f Finding) passesAllOfTheBaseline() bool {
	return !f.Report.HasFailures() && f.Evaded.Count+f.Vanished.Count+len(f.Unloaded) == 0
}
