package verifier

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/verdict/baseline"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/testreport"
)

// baselineShare is the part of a run's duration that its baseline may take, since the verdict waits for it.
const baselineShare = 3

var errBaselineSlow = errors.New("it used up its third of limits.duration")

// measure runs the checks on the untouched snapshot. If they hang or hit a limit, that may be the very
// bug to fix, so the run goes on with what was seen until then.
func measure(ctx context.Context, j *job.Job) error {
	v, err := begin(ctx, j)
	if err != nil {
		return err
	}
	j.Result.Baseline, err = v.measureInTime(ctx)
	return err
}

func (v *verifier) measureInTime(ctx context.Context) (blob.Ref, error) {
	limited, cancel := v.baselineTime(ctx)
	defer cancel()
	ref, err := v.measureOnce(ctx, limited)
	if didNotFinish(ctx, limited, err) {
		if limited.Err() != nil {
			err = errBaselineSlow
		}
		v.Log.Printf("the rest of the baseline is unknown: %v", err)
		return ref, nil
	}
	return ref, err
}

// measureOnce lets one of a node's jobs with this baseline do the work, while the others wait for its result.
func (v *verifier) measureOnce(ctx, limited context.Context) (blob.Ref, error) {
	if !v.Reuses(v.snap) {
		return v.measureAndSave(ctx, limited)
	}
	key := v.recipe.Key(v.snap.Key)
	turn, err := dirlock.TakeTurn(limited, filepath.Join(v.snap.Dir, "baseline-"+key))
	if err != nil {
		return blob.Ref{}, err
	}
	defer turn.Close()
	defer os.Remove(turn.Name())
	ref, err := baseline.Cached(ctx, v.Blobs, key)
	if err != nil || ref.SHA256 != "" {
		return ref, err
	}
	if ref, err = v.measureAndSave(ctx, limited); err != nil {
		return ref, err
	}
	return ref, baseline.Cache(ctx, v.Blobs, key, ref)
}

// measureAndSave also saves a baseline that did not finish.
func (v *verifier) measureAndSave(ctx, limited context.Context) (blob.Ref, error) {
	runErr := v.takeBaseline(limited, version{name: "baseline", measures: true})
	if ctx.Err() != nil {
		return blob.Ref{}, context.Cause(ctx)
	}
	ref, err := v.baseline.Save(ctx, v.Blobs)
	return ref, cmp.Or(err, runErr)
}

// awaitBaseline gets the run's baseline, which may still be under way, and what that has compiled.
func (v *verifier) awaitBaseline(ctx context.Context) (whole baseline.Baseline, err error) {
	ref := v.Baseline
	if v.Measuring != "" {
		if ref, err = v.awaitMeasurer(ctx); err != nil {
			return nil, err
		}
		if v.caches, err = baseline.OpenCaches(ctx, v.Job, v.recipe, v.snap); err != nil {
			return nil, err
		}
	}
	return baseline.Load(ctx, v.Blobs, ref)
}

func (v *verifier) awaitMeasurer(ctx context.Context) (blob.Ref, error) {
	saying := time.AfterFunc(time.Second, func() { v.Log.Printf("waiting for the baseline: the same checks, without the change") })
	standing, err := v.Bus.AwaitBaseline(ctx, v.Claim)
	saying.Stop()
	if err != nil || standing.Measuring == "" {
		return standing.Baseline, err
	}
	// Its worker has died, and the next may be waiting for the room that this job has.
	v.Log.Printf("the baseline was interrupted, so it is measured here")
	measurer := verifier{Job: v.Job, snap: v.snap, workspace: v.workspace, checks: v.Checks(v.snap), change: &change.Change{}, recipe: v.recipe, caches: v.caches}
	return measurer.measureInTime(ctx)
}

// gainsByWaiting reports whether the checks would end sooner, or would be other ones, once there is a baseline.
func (v *verifier) gainsByWaiting() bool {
	isCostly := func(c ecosystem.ToolCache) bool { return c.Costly }
	isRegular := func(m ecosystem.Module) bool { return !m.OnDemand }
	return v.Reuses(v.snap) && !v.caches.Exist() && slices.ContainsFunc(v.snap.Detected.Kept, isCostly) ||
		v.ChecksAreDetected(v.snap) && slices.ContainsFunc(v.snap.Detected.Modules, isRegular) ||
		len(v.checks) > 0 && v.hasParts(0) || v.sideBySide() == 1
}

// takeBaseline runs every check on the untouched snapshot, and confirms the failures.
func (v *verifier) takeBaseline(ctx context.Context, first version) (err error) {
	v.baseline, err = v.runBaseline(ctx, first, len(v.checks))
	for i := range v.baseline {
		if advice := v.missingService(&v.baseline[i]); advice != "" {
			v.Log.Printf("\n%s", advice)
			break
		}
	}
	last := lastIndex(v.baseline, func(r check.Result) bool { return r.Report.HasFailures() || r.ExitCode > 0 })
	if err != nil || last < 0 {
		return err
	}
	v.Log.Printf("\nsomething failed, so it runs once more, to tell what failed by chance")
	return v.repeatBaseline(ctx, last+1)
}

func (v *verifier) baselineTime(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, time.Duration(v.Order.Limits.Duration)/baselineShare, errBaselineSlow)
}

// runBaseline runs the first n checks on the untouched snapshot.
func (v *verifier) runBaseline(ctx context.Context, ver version, n int) ([]check.Result, error) {
	ver.ofBase = true
	results, err := v.runChecks(ctx, ver, n)
	for i, result := range results {
		// The names in the output are not those that a report will have.
		if v.checks[i].JUnit != "" && (result.BadReport != "" || result.ExitCode < 0) {
			results[i].Report = testreport.Report{}
		}
		if err != nil { // Nobody has looked at whether they depend on each other.
			results[i].Parts = nil
		}
	}
	return results, err
}

// repeatBaseline runs the first n checks of the baseline again, and keeps what both runs agree on.
func (v *verifier) repeatBaseline(ctx context.Context, n int) error {
	results, err := v.runBaseline(ctx, version{name: "baseline-again"}, n)
	v.baseline.Confirm(results)
	return err
}

// questionBaseline corrects a whole baseline where findings put it in doubt, and reports whether it did. With
// no change, they are a repeat of it, and nothing can have been fixed. And tests that seem to be gone may
// only have names that differ in each run.
func (v *verifier) questionBaseline(ctx context.Context, findings []check.Finding) (changed bool, err error) {
	if len(v.baseline) < len(v.checks) || slices.ContainsFunc(v.baseline, func(r check.Result) bool { return r.ExitCode < 0 }) {
		return false, nil
	}
	last := lastIndex(findings, check.Finding.MayHaveUnstableNames)
	switch {
	case len(v.change.Files) == 0 && (last >= 0 || v.fixesOldFailure(findings)):
		var results []check.Result
		for _, f := range findings {
			results = append(results, f.Result)
		}
		v.baseline.Confirm(results)
	case last >= 0 && !v.baseline[last].Repeated:
		v.Log.Printf("\nsome tests have other names than in the baseline, so that runs again, to see if they differ each time")
		limited, cancel := v.baselineTime(ctx)
		defer cancel()
		err := v.repeatBaseline(limited, last+1)
		if err != nil && !didNotFinish(ctx, limited, err) {
			return false, err
		}
	default:
		return false, nil
	}
	return true, v.cacheBaseline(ctx)
}

func (v *verifier) cacheBaseline(ctx context.Context) error {
	if !v.Reuses(v.snap) {
		return nil
	}
	ref, err := v.baseline[:len(v.Checks(v.snap))].Save(ctx, v.Blobs) // Without the modules that only this change called for.
	if err != nil {
		return err
	}
	return baseline.Cache(ctx, v.Blobs, v.recipe.Key(v.snap.Key), ref)
}

func lastIndex[T any](list []T, match func(T) bool) int {
	for i, item := range slices.Backward(list) {
		if match(item) {
			return i
		}
	}
	return -1
}
