// Package expected grades a check as SWE-bench's harness does: by the results of listed tests, whatever else fails.
//
// A data set names a test as the harness read it from a log, which is often not a name that a runner would take. Django's
// are docstrings, and pytest's are cut at their first space. So a Log reads the same lines, and knows each result by every such name.
package expected

import (
	"bytes"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/verdict/testreport"
)

// StartMark ends what is printed before the tests. It may be in a line of its own, or in a shell's trace.
const StartMark = ">>>>> Start Test Output"

// maxLine bounds what is kept of a line. The rest is a failure's message.
const maxLine = 16 << 10

// Tests are the names of those that decide.
type Tests struct {
	FailToPass []string `json:"FAIL_TO_PASS"` // Each must pass.
	PassToPass []string `json:"PASS_TO_PASS"` // Each must pass, or be skipped.
}

// Log takes a command's output. It keeps only the results of its Tests, so the output can have any size.
type Log struct {
	tests   Tests
	results map[string]testreport.Status // It has a key for each listed name.
	// cutShort are the names that end within their parameters, and completions the results of the tests that start with each.
	cutShort    []string
	completions map[string]testreport.Status
	summarised  map[string]bool // The names whose result is from a summary of pytest's.
	anyFailed   bool
	started     bool
	line        []byte
	running     string // The test of unittest's that began last.
}

// NewLog returns a Log for some tests.
func NewLog(tests Tests) *Log {
	l := &Log{tests: tests, results: map[string]testreport.Status{}, completions: map[string]testreport.Status{}, summarised: map[string]bool{}}
	for _, name := range slices.Concat(tests.FailToPass, tests.PassToPass) {
		l.results[name] = ""
		if strings.Count(name, "[") > strings.Count(name, "]") {
			l.cutShort = append(l.cutShort, name)
		}
	}
	return l
}

func (l *Log) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		l.line = append(l.line, piece[:min(len(piece), maxLine-len(l.line))]...)
		if piece[len(piece)-1] == '\n' {
			l.endLine()
		}
	}
	return len(p), nil
}

func (l *Log) endLine() {
	line := strings.TrimSpace(colour().ReplaceAllString(string(l.line), ""))
	l.line = l.line[:0]
	if !l.started && strings.Contains(line, StartMark) {
		*l = *NewLog(l.tests)
		l.started = true
		return
	}
	l.readPytest(line)
	l.readUnittest(line)
	l.readSympy(line)
}

// record notes one result under each of its names. As in the harness, a later result replaces an earlier one.
func (l *Log) record(status testreport.Status, names ...string) {
	l.anyFailed = l.anyFailed || status == testreport.Failed
	for _, name := range names {
		if _, listed := l.results[name]; listed {
			l.results[name] = status
		}
	}
	for _, start := range l.cutShort {
		if strings.HasPrefix(names[0], start) && l.completions[start] != testreport.Failed {
			l.completions[start] = status
		}
	}
}

// Grade returns a result for each listed test, and whether all of them are as they must be. The exit code matters only
// when it shows that the output is not the whole truth: the command failed, and says that no test did.
func (l *Log) Grade(exitCode int) (report testreport.Report, resolved bool) {
	l.endLine()
	report.Seen, resolved = true, exitCode == 0 || exitCode > 0 && l.anyFailed
	for i, name := range slices.Concat(l.tests.FailToPass, l.tests.PassToPass) {
		test := testreport.Test{Name: name, Status: l.results[name]}
		if test.Status == "" {
			test.Status = l.completions[name]
		}
		switch {
		case test.Status == "":
			test.Status, test.Output = testreport.Failed, "The output has no result for this test."
		case test.Status == testreport.Skipped && i < len(l.tests.FailToPass):
			test.Status, test.Output = testreport.Failed, "It was skipped, and must pass."
		}
		report.Tests, resolved = append(report.Tests, test), resolved && test.Status != testreport.Failed
	}
	return report, resolved
}
