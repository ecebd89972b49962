package verifier

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/pkg/run"
)

// A test that the change adds may hang without the rest of it. The tests alone get this many times as long
// as they took with it, but at least minPatience.
const (
	patienceFactor = 5
	minPatience    = time.Minute
)

var errTestsHang = errors.New("they take far longer than with it")

// failHidden fails the checks with hidden files in which tests still fail: those are there to be made to pass.
func (v *verifier) failHidden(findings []check.Finding) {
	for i, c := range v.checks {
		if len(c.Files) > 0 {
			failForOldFailures(&findings[i])
		}
	}
}

func failForOldFailures(f *check.Finding) {
	if f.HasOldFailures() && !hasFailed(*f) {
		f.Status, f.Message = run.Failed, ""
	}
}

// settleOldFailures fails the checks in which tests fail as they did before, unless the change made progress.
// mended says that it fixed a test by any means that the order allows.
func (v *verifier) settleOldFailures(ctx context.Context, findings []check.Finding, mended bool) error {
	if !slices.ContainsFunc(findings, check.Finding.HasOldFailures) || slices.ContainsFunc(findings, hasFailed) || mended {
		return nil
	}
	progress, err := v.addsFailingTest(ctx, findings)
	if err != nil || progress {
		return err
	}
	for i := range findings {
		failForOldFailures(&findings[i])
	}
	return nil
}

// fixesOldFailure reports whether a test, or a whole check that reports none, failed in the baseline and passes now.
func (v *verifier) fixesOldFailure(findings []check.Finding) bool {
	for i, f := range findings {
		base := v.baseline.Of(i)
		turned := base != nil && base.ExitCode > 0 && !base.Report.HasFailures() && f.ExitCode == 0 && f.Status == run.Passed
		if turned || f.Fixed.Count > 0 {
			return true
		}
	}
	return false
}

// addsFailingTest reports whether the change brings a test that fails without the rest of it.
func (v *verifier) addsFailingTest(ctx context.Context, findings []check.Finding) (bool, error) {
	alone := version{name: "tests-alone", parts: v.edits.Alone}
	if len(alone.parts) == 0 || len(v.edits.Kept) == 0 {
		return false, nil
	}
	var took time.Duration
	for _, f := range findings {
		took += time.Duration(f.DurationMs) * time.Millisecond
	}
	limited, cancel := context.WithTimeoutCause(ctx, max(minPatience, patienceFactor*(v.prepareTime+took)), errTestsHang)
	defer cancel()
	v.Log.Printf("\nsome tests still fail as before, so the change's tests run without the rest of it, to see if they need it")
	results, err := v.runChecks(limited, alone, len(v.checks))
	_, brokeSetup := errors.AsType[*boxes.SetupError](err)
	switch {
	case err == nil:
	case !didNotFinish(ctx, limited, err):
		return false, err
	default: // Hanging, or hitting a limit, is a way to fail.
		v.Log.Printf("they did not finish: %v", err)
		return !brokeSetup && len(results) > 0, nil
	}
	for i, f := range v.judge(results, alone) {
		if f.NeedsTheRest(findings[i]) {
			return true, nil
		}
	}
	return false, nil
}
