// Package verifier runs a run's checks on snapshot + change, in a box that the agent never touched.
package verifier

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/drydock/drydock/pkg/bus"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/sandbox"
	"github.com/drydock/drydock/pkg/worker"
)

// Serve starts the service in g.
func Serve(g *bus.Group, w *worker.Worker) {
	w.Serve(g, run.Verify, verify)
	w.Serve(g, run.Baseline, func(context.Context, *worker.Job) error { return nil })
}

func verify(ctx context.Context, j *worker.Job) error {
	snap, err := j.Snapshot(ctx)
	if err != nil {
		return err
	}
	c, err := j.Change(ctx, snap)
	if err != nil {
		return err
	}
	box, err := j.Open(ctx, "checks", snap, worker.Access{})
	if err != nil {
		return err
	}
	verdict := run.Verdict{Outcome: run.Outcome{Status: run.Passed}}
	err = box.Apply(ctx, c, c.Files)
	if broken, ok := errors.AsType[*worker.SetupError](err); ok {
		j.Result.Verdict = &run.Verdict{Outcome: run.Fail(run.ReasonChecks, "%v", broken).Outcome, Feedback: broken.Error()}
		return nil
	} else if err != nil {
		return err
	}
	var reports []string
	for _, check := range j.Checks(snap) {
		if err := box.Write(ctx, check.Files); err != nil {
			return err
		}
		j.Log.Printf("$ %s", check.Command)
		tail, started := &worker.Tail{Max: 4 << 10}, time.Now()
		output := io.MultiWriter(j.Log, tail)
		code, err := box.Exec(ctx, "the check "+check.Name, sandbox.Command{Argv: check.Command.Argv(), Stdout: output, Stderr: output})
		if err != nil {
			return err
		}
		result := run.Check{Name: check.Name, Status: run.Passed, ExitCode: code, DurationMs: time.Since(started).Milliseconds()}
		if code != 0 {
			result.Status, verdict.Outcome = run.Failed, run.Fail(run.ReasonChecks, "the check %s failed", check.Name).Outcome
			verdict.Feedback += fmt.Sprintf("The check %s exited with %d:\n%s\n", check.Name, code, j.Secrets.Mask(tail.String()))
		}
		if verdict.Checks = append(verdict.Checks, result); check.JUnit != "" {
			reports = append(reports, check.JUnit)
		}
	}
	j.Result.Verdict = &verdict
	return box.Keep(ctx, reports...)
}
