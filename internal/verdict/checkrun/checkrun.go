// Package checkrun runs a check in a box, for the verifier and for an order with inPlace.
//
// The verifier gives it a fresh box, and judges each result against a baseline. An inPlace order has neither,
// so JudgeInPlace goes by the exit code or the reward alone.
package checkrun

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/expected"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/order"
)

const tailBytes = 32 << 10 // Enough to hold what a runner says before a long table of coverage.

// ErrTimeUp is the cause when a limit from Within has passed.
var ErrTimeUp = errors.New("its time is up")

// Within returns a context that ends after a limit, unless that is zero.
func Within(ctx context.Context, limit order.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, time.Duration(limit), ErrTimeUp)
}

// Runner runs checks in one box.
type Runner struct {
	Job     *job.Job
	Box     *boxes.Box
	Dir     string         // Where they start. The default is the working directory.
	Timeout order.Duration // For each. Zero is none.
}

// Run writes a check's files, runs its command and reads the tests in its output, which also goes to the log.
// After an error the result has what was seen until then. What the command left running is still running.
func (r Runner) Run(ctx context.Context, c order.Check, env []string) (result check.Result, err error) {
	if err := r.Box.Write(ctx, c.Files); err != nil {
		return result, err
	}
	var listed *expected.Log
	grader := io.Discard
	if c.Expect != "" {
		if listed, err = r.expectedLog(ctx, c); err != nil {
			return result, err
		}
		grader = listed
	}
	ctx, cancel := Within(ctx, r.Timeout)
	defer cancel()
	tail, started := &clip.Tail{Max: tailBytes}, time.Now()
	scanner := testreport.NewScanner(io.MultiWriter(r.Job.Log, tail))
	output := r.Job.Secrets.Masking(io.MultiWriter(scanner, grader))
	code, execErr := r.Box.Exec(ctx, "the check "+c.Name, sandbox.Command{Argv: c.Command.Argv(), Dir: r.Dir, Env: env, Stdout: output, Stderr: output})
	maskErr := output.Close()
	result.Report, err = scanner.Close()
	result.ExitCode, result.DurationMs, result.Tail = code, time.Since(started).Milliseconds(), wholeLines(tail.String())
	if listed != nil {
		grade(&result, listed)
	}
	if err = cmp.Or(execErr, maskErr, err); err != nil {
		r.Mask(&result)
	}
	return result, err
}

// wholeLines drops the start of a tail that was cut within a line, where a filter would not know it.
func wholeLines(tail string) string {
	if _, rest, ok := strings.Cut(tail, "\n"); ok && len(tail) == tailBytes {
		return rest
	}
	return tail
}

// Mask covers the secrets that showed only once JSON or XML was decoded. It is the last step for a whole result.
func (r Runner) Mask(result *check.Result) {
	if r.Job.Secrets.Empty() {
		return
	}
	result.Tail, result.BadReport = r.Job.Secrets.Mask(result.Tail), r.Job.Secrets.Mask(result.BadReport)
	for i, test := range result.Report.Tests {
		result.Report.Tests[i].Name, result.Report.Tests[i].Output = r.Job.Secrets.Mask(test.Name), r.Job.Secrets.Mask(test.Output)
	}
}
