package verifier

import (
	"context"
	"slices"

	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/testedit"
	"github.com/drydock/drydock/pkg/run"
)

// try runs the first n checks on a version of the workspace, and judges them. What chance could explain
// is run once more: on that version, or on the baseline's.
func (v *verifier) try(ctx context.Context, ver version, n int) ([]check.Finding, error) {
	results, err := v.runChecks(ctx, ver, n)
	if err != nil {
		return v.judge(results, ver), err
	}
	return v.weigh(ctx, ver, results)
}

// weigh is the second half of try.
func (v *verifier) weigh(ctx context.Context, ver version, results []check.Result) ([]check.Finding, error) {
	findings := v.judge(results, ver)
	if changed, err := v.questionBaseline(ctx, findings); err != nil {
		return findings, err
	} else if changed {
		findings = v.judge(results, ver)
	}
	return findings, v.retry(ctx, ver, findings)
}

// retry gives failures one more try, if all could be chance, and replaces the findings for which they were.
func (v *verifier) retry(ctx context.Context, ver version, findings []check.Finding) error {
	last := -1
	for i, f := range findings {
		if f.WorthRetrying() {
			last = i
		} else if hasFailed(f) {
			return nil
		}
	}
	if last < 0 {
		return nil
	}
	v.ahead.drop() // They could be why a test that is short of time has failed.
	v.Log.Printf("\ntests that passed before have failed, so they get one more try in a fresh sandbox")
	ver.name, ver.keep = ver.name+"-again", false
	results, err := v.runChecks(ctx, ver, last+1)
	if err != nil && !isTheChangesFault(ctx, err) {
		return err
	}
	for i, again := range v.judge(results, ver) {
		if flaky := findings[i].FlakyTests(again); len(flaky) > 0 {
			again.Flaky = slices.Compact(slices.Sorted(slices.Values(slices.Concat(again.Flaky, flaky))))
			findings[i] = again
		}
	}
	return nil
}

// judge lets a finding pass if the change's own edits account for it, since the checks then run on
// the originals too, where nothing does.
func (v *verifier) judge(results []check.Result, ver version) []check.Finding {
	findings := make([]check.Finding, len(results))
	for i, result := range results {
		base := v.baseline.Of(i)
		// Nobody declared a detected check's report, and a project without tests writes none.
		if v.ChecksAreDetected(v.snap) && base != nil && base.BadReport != "" && base.ExitCode == 0 && !result.Report.Seen {
			result.BadReport = ""
		}
		f := check.Judge(base, result, check.KnownIn(v.checks[i], v.KnownFailures(v.snap)))
		if !ver.original && (f.Excuse == check.EditedTests && v.edits.Has(testedit.Test) || f.Excuse == check.AnyEdit && v.editsOriginals()) {
			f.Status, f.Message = run.Passed, ""
		}
		findings[i] = v.judgeModule(i, f, ver)
	}
	return findings
}
