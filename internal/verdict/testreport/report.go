// Package testreport reads the results of single tests from what test runners print and write.
//
// A Scanner is given a command's output as it comes. It offers each line to one small parser per
// runner, so nobody has to say which runner a command uses, and one command may use several. Many
// runners name only their failures, and count the rest: those counts are kept too. ReadJUnit reads
// report files. Everything is bounded, since the text comes from a sandbox.
package testreport

import (
	"strings"
	"unicode"
)

const (
	maxName = 300
	// maxBytes bounds the names and output of one report. Tests past it are only counted.
	maxBytes = 16 << 20
	// spareBytes is room past that for failures alone: by its number, one could pass for another that was there before.
	spareBytes = 1 << 20
	// testBytes is roughly what a test costs besides its text.
	testBytes = 64
)

// Status is how a test ended.
type Status string

// The statuses. An expected failure, or a test still to do, is Skipped: it proves nothing.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Test is one result. Names need not be unique.
type Test struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Suite marks what holds or prepares tests: a package, a file, a group, a hook. One is Failed only
	// when none of its tests explains that, as when it does not compile, and Skipped when it ran none.
	Suite   bool   `json:"suite,omitempty"`
	Unbuilt bool   `json:"unbuilt,omitempty"` // The suite failed because it does not compile.
	Output  string `json:"output,omitempty"`  // Of a failure: its start and its end.
}

// Counts is a number of tests for each status.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Ran is the number of tests that were carried out.
func (c Counts) Ran() int { return c.Passed + c.Failed }

// Add counts n more tests.
func (c *Counts) Add(status Status, n int) { *c.of(status) += n }

func (c *Counts) of(status Status) *int {
	switch status {
	case Passed:
		return &c.Passed
	case Failed:
		return &c.Failed
	}
	return &c.Skipped
}

func (c *Counts) merge(other Counts) {
	c.Passed, c.Failed, c.Skipped = c.Passed+other.Passed, c.Failed+other.Failed, c.Skipped+other.Skipped
}

// Report is the tests of one command.
type Report struct {
	Seen    bool   `json:"seen,omitempty"` // A runner was recognised, even if it ran nothing.
	Tests   []Test `json:"tests,omitempty"`
	Unnamed Counts `json:"unnamed,omitzero"` // Tests besides those, of which only the number is known.

	bytes int
}

// Counts returns the totals. Suites are not tests, and are left out.
func (r Report) Counts() Counts {
	counts := r.Unnamed
	for _, t := range r.Tests {
		if !t.Suite {
			counts.Add(t.Status, 1)
		}
	}
	return counts
}

// Failures returns the named tests and the suites that failed.
func (r Report) Failures() (failed []Test) {
	for _, t := range r.Tests {
		if t.Status == Failed {
			failed = append(failed, t)
		}
	}
	return failed
}

// HasFailures reports whether anything failed, named or not.
func (r Report) HasFailures() bool { return r.Unnamed.Failed > 0 || len(r.Failures()) > 0 }

// Join adds the tests of another command.
func (r *Report) Join(other Report) {
	r.Seen = r.Seen || other.Seen
	r.Unnamed.merge(other.Unnamed)
	for _, t := range other.Tests {
		r.add(t)
	}
}

func (r *Report) add(t Test) {
	r.Seen, t.Name = true, cleanName(t.Name)
	if t.Status != Failed || r.bytes > maxBytes/2 {
		t.Output = ""
	}
	if r.bytes < maxBytes || t.Status == Failed && r.bytes < maxBytes+spareBytes {
		r.Tests, r.bytes = append(r.Tests, t), r.bytes+testBytes+len(t.Name)+len(t.Output)
	} else if !t.Suite || t.Status == Failed {
		r.Unnamed.Add(t.Status, 1)
	}
}

// cleanName returns one line of valid text that shares no memory with the output it was cut from.
func cleanName(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(name[:min(len(name), maxName)], ""))
	return strings.Clone(strings.TrimSpace(name))
}
