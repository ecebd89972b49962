// Package check decides what a check's result means. It runs nothing.
//
// A Result is what one command did. Judge sets it against the same command's Result on the untouched
// snapshot, test by test, and gives a Finding: an exit code of 0 is believed only if the tests agree.
// Rules judges the checks that are rules on the change, and Feedback tells the agent what went wrong.
package check

import (
	"fmt"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/verdict/parts"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/run"
)

// Result is what a check's command did.
type Result struct {
	ExitCode int               `json:"exitCode"` // -1 if it did not end by itself.
	Report   testreport.Report `json:"report"`
	// BadReport says why the JUnit report that the check declares cannot be believed.
	BadReport string `json:"badReport,omitempty"`
	// Contradicted is set when the output shows failures and the JUnit report shows none.
	Contradicted bool `json:"contradicted,omitempty"`
	// Rewrote lists the protected files that the command altered while it ran.
	Rewrote []string `json:"rewrote,omitempty"`
	Ending  Ending   `json:"ending,omitzero"`

	// Repeated says that Confirm made it of two runs. Flaky failed in only one of them, and Unstable
	// are the names that the other run gave differently.
	Repeated bool     `json:"repeated,omitempty"`
	Flaky    []string `json:"flaky,omitempty"`
	Unstable []string `json:"unstable,omitempty"`

	// Parts is for a baseline that was measured part by part.
	Parts []parts.Part `json:"parts,omitempty"`

	DurationMs int64  `json:"-"`
	Tail       string `json:"-"` // The end of its output.
}

// Clean reports whether the result is known, and has nothing wrong with it.
func (r *Result) Clean() bool { return r != nil && r.ExitCode == 0 && !r.Report.HasFailures() }

// Why says in a few words what is wrong.
func (f Finding) Why() string {
	failures := names(f.Report.Failures())
	switch {
	case f.Message != "":
		return f.Message
	case f.FailsAfterTests:
		return fmt.Sprintf("its tests pass, and it then exits with %d as it did before the change", f.ExitCode)
	case len(failures) == 0:
		return fmt.Sprintf("it exited with %d", f.ExitCode)
	case len(f.Remaining) > 0 && len(f.NewFailures) == 0:
		return "tests still fail as they did before the change: " + Some(f.Remaining)
	case f.Known && len(f.NewFailures) == 0:
		return "tests still fail as they did before the change: " + Some(failures)
	case f.AlreadyFailing.Count > 0:
		return fmt.Sprintf("tests failed: %s, besides %d that already did", Some(f.NewFailures), f.AlreadyFailing.Count)
	}
	return "tests failed: " + Some(failures)
}

func names(tests []testreport.Test) (names []string) {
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
		shown = append(shown, clip.After(strings.Join(strings.Fields(name), " "), 120))
	}
	text := strings.Join(shown, ", ")
	switch {
	case len(shown) == 0:
		return fmt.Sprintf("%d fewer ran", n.Count)
	case n.Count > len(shown):
		return fmt.Sprintf("%s and %d more", text, n.Count-len(shown))
	default:
		return text
	}
}
