package checkrun

import (
	"context"
	"io"
	"slices"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/expected"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

const maxExpected = 16 << 20

// expectedLog returns the grader of a check that has expect. The names come from the order, never from the box.
func (r Runner) expectedLog(ctx context.Context, c order.Check) (*expected.Log, error) {
	file := c.Files[slices.IndexFunc(c.Files, func(f order.File) bool { return f.Path == c.Expect })]
	content, err := r.Job.Content(ctx, file)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(content, maxExpected))
	if err != nil {
		return nil, err
	}
	var tests expected.Tests
	if err := bounded.JSON(text, &tests); err != nil || len(tests.FailToPass)+len(tests.PassToPass) == 0 {
		return nil, run.Abort(run.ReasonSetup, `the check %s: %s names no tests; write it like {"FAIL_TO_PASS": ["a.py::test_b"], "PASS_TO_PASS": []}`, c.Name, c.Expect)
	}
	return expected.NewLog(tests), nil
}

// grade makes a result that of the listed tests alone.
func grade(result *check.Result, log *expected.Log) {
	outputs := map[string]string{}
	for _, test := range result.Report.Failures() {
		outputs[test.Name] = test.Output
	}
	report, resolved := log.Grade(result.ExitCode)
	for i, test := range report.Tests {
		if test.Status == testreport.Failed && test.Output == "" {
			report.Tests[i].Output = outputs[test.Name]
		}
	}
	result.Report = report
	if resolved {
		result.ExitCode = 0
	} else if result.ExitCode == 0 {
		result.ExitCode = 1
	}
}
