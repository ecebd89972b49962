// Package verifier runs a run's checks on snapshot + change, in boxes that the agent never touched.
//
// Most verdicts take one box. A second repeats a failure that could be chance. A change that passes,
// and that bears on the tests, is checked once more with the original tests. Where old failures remain, its
// tests run alone, to see if it made progress. Each result is set against the baseline: the same checks on
// the snapshot alone, which this service runs beside the agent.
//
// A change that has not failed then gets a proof (prove.go): its tests run without the rest of it.
//
// This package only runs things. What results mean is in verdict/check, and which files are tests in
// verdict/testedit.
package verifier

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/build"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/verdict/baseline"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/testedit"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// Serve starts the service in g.
func Serve(g *bus.Group, w *job.Worker) {
	w.Serve(g, run.Verify, verify)
	w.Serve(g, run.Baseline, measure)
}

// verifier is one job.
type verifier struct {
	*job.Job
	snap        *snapshot.Snapshot
	workspace   *os.Root // The snapshot's.
	checks      []order.Check
	modules     map[int]module // By the index of their check.
	change      *change.Change
	baseline    baseline.Baseline
	recipe      baseline.Recipe
	caches      baseline.Caches
	ahead       *ahead
	edits       testedit.Plan
	setupDoubt  string           // Why what setup built may not come from the change.
	setUpAgain  bool             // Setup ran again for the whole change.
	prepareTime time.Duration    // What that, and checking the change out, took.
	inputs      []sandbox.Inputs // For each check, the changed files that it opened, if there is to be a proof.
	ready       *boxes.Box       // The first trial's, which started while the patch was read.
}

func begin(ctx context.Context, j *job.Job) (v *verifier, err error) {
	v = &verifier{Job: j, change: &change.Change{}}
	if v.snap, err = build.Snapshot(ctx, j); err != nil {
		return nil, err
	}
	if v.workspace, err = os.OpenRoot(v.snap.Workspace()); err != nil {
		return nil, err
	}
	j.Defer(v.workspace.Close)
	v.checks = j.Checks(v.snap)
	if v.recipe, err = baseline.RecipeOf(ctx, j, v.snap); err != nil {
		return nil, err
	}
	v.caches, err = baseline.OpenCaches(ctx, j, v.recipe, v.snap)
	return v, err
}

func verify(ctx context.Context, j *job.Job) error {
	err := judgeChange(ctx, j)
	if j.Order.Attempts < 2 || j.VerifyOnly || j.Result.Verdict == nil {
		return err
	}
	saveErr := saveVerdict(ctx, j)
	return cmp.Or(err, saveErr)
}

func judgeChange(ctx context.Context, j *job.Job) error {
	v, err := begin(ctx, j)
	if err != nil {
		return err
	}
	var starting errgroup.Group
	starting.Go(func() (err error) {
		v.ready, err = boxes.Open(ctx, j, "checks", v.snap, boxes.Access{Caches: v.caches.Dir()})
		return err
	})
	v.change, err = boxes.OpenChange(ctx, j, v.snap)
	if err := cmp.Or(starting.Wait(), err); err != nil {
		return err
	}
	findings, err := v.tryChange(ctx)
	if broken, ok := errors.AsType[*boxes.SetupError](err); ok {
		j.Result.Verdict = setupVerdict(broken)
		return nil
	} else if err != nil {
		return v.interrupted(ctx, findings, err)
	}
	if err := v.applyRules(ctx, findings); err != nil {
		return err
	}
	v.failHidden(findings)
	v.doubtUncovered(findings)
	mendedWithEdits := v.fixesOldFailure(findings)
	reviewFiles, err := v.review(ctx, findings)
	if err != nil {
		return err
	}
	if err := v.settleOldFailures(ctx, findings, v.fixesOldFailure(findings) || mendedWithEdits && j.Order.AllowTestChanges); err != nil {
		return err
	}
	if err := v.conclude(ctx, findings, reviewFiles); err != nil {
		return err
	}
	return v.prove(ctx, findings)
}

// tryChange runs the checks on the whole change. They start before there is a baseline, unless that gains nothing.
func (v *verifier) tryChange(ctx context.Context) (findings []check.Finding, err error) {
	whole := version{name: "checks", files: v.change.Files, keep: true}
	if v.Measuring != "" && !v.gainsByWaiting() {
		return v.tryBesideBaseline(ctx, whole)
	}
	if v.baseline, err = v.awaitBaseline(ctx); err != nil {
		return nil, err
	}
	if err := v.addModules(ctx); err != nil {
		return nil, err
	}
	if err := v.findEdits(); err != nil {
		return nil, err
	}
	v.startAhead(ctx)
	return v.try(ctx, whole, len(v.checks))
}

func (v *verifier) tryBesideBaseline(ctx context.Context, whole version) ([]check.Finding, error) {
	regular := len(v.checks)
	if err := v.addModules(ctx); err != nil {
		return nil, err
	}
	results, err := v.runChecks(ctx, whole, len(v.checks))
	if err != nil {
		return v.judge(results, whole), err
	}
	measured, err := v.awaitBaseline(ctx)
	if err != nil {
		return v.judge(results, whole), err
	}
	if len(v.checks) > regular { // Those modules have a baseline of their own.
		measured = slices.Concat(unfinishedUpTo(measured, regular), v.baseline[regular:])
	}
	v.baseline = measured
	if err := v.findEdits(); err != nil {
		return nil, err
	}
	v.startAhead(ctx)
	return v.weigh(ctx, whole, results)
}

func hasFailed(f check.Finding) bool { return f.Status == run.Failed }

// isTheChangesFault tells what the checked code brought about from a failure to check it.
func isTheChangesFault(ctx context.Context, err error) bool {
	_, setup := errors.AsType[*boxes.SetupError](err)
	fault, known := errors.AsType[*run.Fault](err)
	return ctx.Err() == nil && (setup || known && fault.Status == run.Failed)
}

// didNotFinish is isTheChangesFault for checks with a time limit of their own, which they may also have used up.
func didNotFinish(ctx, limited context.Context, err error) bool {
	timedOut := err != nil && ctx.Err() == nil && limited.Err() != nil
	return timedOut || isTheChangesFault(ctx, err)
}

// interrupted reports the checks as far as they got.
func (v *verifier) interrupted(ctx context.Context, findings []check.Finding, err error) error {
	if fault, ok := errors.AsType[*run.Fault](cmp.Or(context.Cause(ctx), err)); ok && fault.Status == run.Failed {
		saving, cancel := job.Saving(ctx)
		defer cancel()
		v.Result.Verdict = &run.Verdict{Outcome: fault.Outcome, Checks: v.summaries(findings)}
		return cmp.Or(v.saveTests(saving, findings), err)
	}
	return err
}
