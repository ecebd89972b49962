// Package check decides what a check's result means. It runs nothing.
//
// A Result is what one command did. Judge sets it against the same command's Result on the untouched
// snapshot, test by test, and gives a Finding: an exit code of 0 is believed only if the tests agree.
// Rules judges the checks that are rules on the change, and Feedback tells the agent what went wrong.
package check

import (
	"fmt"
	"strings"

	"github.com/drydock/drydock/pkg/report"
	"github.com/drydock/drydock/pkg/run"
)

// Result is what a check's command did.
type Result struct {
	ExitCode int           `json:"exitCode"` // -1 if it did not end by itself.
	Report   report.Report `json:"report"`
	// BadReport says why the JUnit report that the check declares cannot be believed.
	BadReport string `json:"badReport,omitempty"`
	// Contradicted is set when the output shows failures and the JUnit report shows none.
	Contradicted bool `json:"contradicted,omitempty"`
	// Rewrote lists the protected files that the command altered while it ran.
	Rewrote []string `json:"rewrote,omitempty"`

	DurationMs int64  `json:"-"`
	Tail       string `json:"-"` // The end of its output.
}

// Clean reports whether the result is known, and has nothing wrong with it.
func (r *Result) Clean() bool { return r != nil && r.ExitCode == 0 && !r.Report.HasFailures() }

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
}

// Judge sets a result against the baseline's, which is nil if unknown.
func Judge(base *Result, now Result) Finding {
	f := Finding{Result: now, Status: run.Failed, Comparison: Compare(base, now.Report)}
	var before Result
	if base != nil {
		before = *base
	}
	// What a command already did, and exited with 0, its author has accepted.
	accepted, ran := base != nil && base.ExitCode == 0, before.Report.Counts().Ran()
	failures := f.NewFailures
	if !accepted {
		failures = names(now.Report.Failures())
	}
	switch {
	case now.ExitCode != 0:
	case now.BadReport != "":
		f.Message = now.BadReport
	case now.Contradicted && (!accepted || !before.Contradicted):
		f.Message = "it exited with 0, but its output shows failing tests that its JUnit report does not"
	case len(now.Rewrote) > 0 && len(before.Rewrote) == 0:
		f.Message = "it rewrote protected files while it ran: " + Some(now.Rewrote)
	case len(failures) > 0:
		f.Message = "it exited with 0, but tests failed: " + Some(failures)
	case now.Report.Unnamed.Failed > 0 && (!accepted || now.Report.Unnamed.Failed > before.Report.Unnamed.Failed):
		f.Message = "it exited with 0, but tests failed"
	case ran > 0 && (now.Report.Counts().Ran() == 0 || f.Rerun == 0):
		f.Message = fmt.Sprintf("it exited with 0, but ran none of the baseline's tests (%d)", ran)
		if now.Report.Counts().Ran() > 0 {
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
	return f
}

// WorthRetrying reports whether chance could explain a failure: tests failed, and none of them had before.
func (f Finding) WorthRetrying() bool {
	if f.Status != run.Failed || f.ExitCode == 0 || !f.Known || len(f.NewFailures) == 0 || f.AlreadyFailing.Count > 0 {
		return false
	}
	for _, t := range f.Report.Failures() {
		if t.Suite {
			return false
		}
	}
	return true
}

// LacksOnlyNewTests reports whether f, a check on the original tests, failed for no other reason than
// that the tests which the change adds were not there, as with a coverage threshold. withNew is the
// same check with them.
func (f Finding) LacksOnlyNewTests(base *Result, withNew Finding) bool {
	if base == nil || base.ExitCode <= 0 || f.ExitCode <= 0 || !f.Report.Seen || !base.Report.Seen {
		return false
	}
	return !f.Report.HasFailures() && f.Evaded.Count+f.Vanished.Count+len(f.Unloaded) == 0 &&
		withNew.Report.Counts().Passed > f.Report.Counts().Passed
}

// Why says in a few words what is wrong.
func (f Finding) Why() string {
	failures := names(f.Report.Failures())
	switch {
	case f.Message != "":
		return f.Message
	case len(failures) == 0:
		return fmt.Sprintf("it exited with %d", f.ExitCode)
	case f.Known && len(f.NewFailures) == 0:
		return "tests still fail as they did before the change: " + Some(failures)
	case f.AlreadyFailing.Count > 0:
		return fmt.Sprintf("tests failed: %s, besides %d that already did", Some(f.NewFailures), f.AlreadyFailing.Count)
	}
	return "tests failed: " + Some(failures)
}

func names(tests []report.Test) (names []string) {
	for _, t := range tests {
		names = append(names, t.Name)
	}
	return names
}

// Some lists the first few names, for a message of one line.
func Some(names []string) string { return describe(run.Names{Count: len(names), Names: names}) }

func describe(n run.Names) string {
	var shown []string
	for _, name := range n.Names[:min(len(n.Names), 3)] {
		shown = append(shown, Clip(strings.Join(strings.Fields(name), " "), 120))
	}
	switch text := strings.Join(shown, ", "); {
	case len(shown) == 0:
		return fmt.Sprintf("%d fewer ran", n.Count)
	case n.Count > len(shown):
		return fmt.Sprintf("%s and %d more", text, n.Count-len(shown))
	default:
		return text
	}
}

// Clip returns valid text of about limit bytes at most.
func Clip(text string, limit int) string {
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
