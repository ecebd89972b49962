package verifier

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/job"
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
	key, err := baseline.Key(ctx, j, v.snap)
	if err != nil {
		return err
	}
	limited, cancel := v.baselineTime(ctx)
	defer cancel()
	err = v.measureOnce(ctx, limited, key)
	if didNotFinish(ctx, limited, err) {
		if limited.Err() != nil {
			err = errBaselineSlow
		}
		j.Log.Printf("the rest of the baseline is unknown: %v", err)
		return nil
	}
	return err
}

// measureOnce lets one of a node's jobs with this key do the work, while the others wait for its result.
func (v *verifier) measureOnce(ctx, limited context.Context, key string) error {
	turn, err := dirlock.TakeTurn(limited, filepath.Join(v.snap.Dir, "baseline-"+key))
	if err != nil {
		return err
	}
	defer turn.Close()
	defer os.Remove(turn.Name())
	if v.Result.Baseline, err = baseline.Cached(ctx, v.Blobs, key); err != nil || v.Result.Baseline.SHA256 != "" {
		return err
	}
	runErr := v.takeBaseline(limited)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if v.Result.Baseline, err = v.baseline.Save(ctx, v.Blobs); err != nil {
		return err
	} else if runErr != nil {
		return runErr
	}
	return baseline.Cache(ctx, v.Blobs, key, v.Result.Baseline)
}

// takeBaseline runs every check on the untouched snapshot, and confirms the failures.
func (v *verifier) takeBaseline(ctx context.Context) (err error) {
	v.baseline, err = v.runBaseline(ctx, "baseline", len(v.checks))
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
func (v *verifier) runBaseline(ctx context.Context, name string, n int) ([]check.Result, error) {
	results, err := v.runChecks(ctx, version{name: name}, n)
	for i, result := range results {
		// The names in the output are not those that a report will have.
		if v.checks[i].JUnit != "" && (result.BadReport != "" || result.ExitCode < 0) {
			results[i].Report = testreport.Report{}
		}
	}
	return results, err
}

// repeatBaseline runs the first n checks of the baseline again, and keeps what both runs agree on.
func (v *verifier) repeatBaseline(ctx context.Context, n int) error {
	results, err := v.runBaseline(ctx, "baseline-again", n)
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
	key, err := baseline.Key(ctx, v.Job, v.snap)
	if err != nil {
		return err
	}
	ref, err := v.baseline[:len(v.Checks(v.snap))].Save(ctx, v.Blobs) // Without the modules that only this change called for.
	if err != nil {
		return err
	}
	return baseline.Cache(ctx, v.Blobs, key, ref)
}

func lastIndex[T any](list []T, match func(T) bool) int {
	for i, item := range slices.Backward(list) {
		if match(item) {
			return i
		}
	}
	return -1
}
