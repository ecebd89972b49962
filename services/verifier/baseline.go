package verifier

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/drydock/drydock/internal/dirlock"
	"github.com/drydock/drydock/pkg/baseline"
	"github.com/drydock/drydock/pkg/report"
	"github.com/drydock/drydock/pkg/worker"
)

// baselineShare is the part of a run's duration that its baseline may take, since the verdict waits for it.
const baselineShare = 3

var errBaselineSlow = errors.New("it used up its third of limits.duration")

// measure runs the checks on the untouched snapshot. If they hang or hit a limit, that may be the very
// bug to fix, so the run goes on with what was seen until then.
func measure(ctx context.Context, j *worker.Job) error {
	v, err := begin(ctx, j)
	if err != nil {
		return err
	}
	key, err := baseline.Key(ctx, j, v.snap)
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeoutCause(ctx, time.Duration(j.Order.Limits.Duration)/baselineShare, errBaselineSlow)
	defer cancel()
	err = v.measureOnce(ctx, limited, key)
	if ctx.Err() == nil && (err != nil && limited.Err() != nil || isTheChangesFault(ctx, err)) {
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
	turn := filepath.Join(v.snap.Dir, "baseline-"+key)
	lock, err := dirlock.Create(limited, turn)
	if err != nil {
		return err
	}
	defer lock.Close()
	defer os.Remove(turn)
	if v.Result.Baseline, err = baseline.Cached(ctx, v.Blobs, key); err != nil || v.Result.Baseline.SHA256 != "" {
		return err
	}
	results, runErr := v.runChecks(limited, version{name: "baseline"}, len(v.checks))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for i, result := range results {
		// The names in the output are not those that a report will have.
		if v.checks[i].JUnit != "" && (result.BadReport != "" || result.ExitCode < 0) {
			results[i].Report = report.Report{}
		}
	}
	if v.Result.Baseline, err = baseline.Baseline(results).Save(ctx, v.Blobs); err != nil {
		return err
	} else if runErr != nil {
		return runErr
	}
	return baseline.Cache(ctx, v.Blobs, key, v.Result.Baseline)
}
