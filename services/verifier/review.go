package verifier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/testedit"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func canBeFooled(c order.Check) bool { return !testedit.IsInert(c.Command.String()) }

func (v *verifier) findEdits() (err error) {
	if !slices.ContainsFunc(v.checks, canBeFooled) {
		return nil
	}
	in := testedit.Input{Files: v.change.Files, Read: v.change.Read, Snapshot: v.workspace.FS(), Made: v.snap.Made, Checks: v.checks}
	for i, base := range v.baseline {
		in.Untested = in.Untested || canBeFooled(v.checks[i]) && base.ExitCode >= 0 && base.Report.Counts().Ran() == 0
	}
	v.edits, err = testedit.Find(in)
	return err
}

func (v *verifier) editsOriginals() bool {
	return v.edits.Has(testedit.Test, testedit.Config, testedit.Tool)
}

// review looks for reasons to doubt checks that did not fail, and tests that seem fixed. It marks their
// findings, and returns the files that a person should read.
func (v *verifier) review(ctx context.Context, findings []check.Finding) (files []string, err error) {
	failed := slices.ContainsFunc(findings, hasFailed)
	if !failed {
		files = v.doubtSource(findings)
		if v.setupDoubt != "" {
			doubt(&findings[0], "%s", clip.After(v.setupDoubt, 500))
		}
	}
	checked := findings[:lastIndex(v.checks, canBeFooled)+1]
	claimsFixes, turned := false, false
	for i, f := range checked {
		claimsFixes = claimsFixes || f.Fixed.Count > 0
		turned = turned || canBeFooled(v.checks[i]) && !v.baseline.Of(i).Clean() && (f.Fixed.Count > 0 || !f.Report.HasFailures())
	}
	// New tests alone can only hide the failure of others.
	bearsOnTests := v.editsOriginals() || v.edits.Has(testedit.NewTest) && (turned || v.edits.AffectsOtherTests())
	decides := !failed && !v.Order.AllowTestChanges
	editsMayPoseAsFixes := claimsFixes && v.editsOriginals()
	if !editsMayPoseAsFixes && (!bearsOnTests || !decides) {
		return files, nil
	}
	edited, err := v.tryOriginals(ctx, checked, decides)
	return append(files, edited...), err
}

// doubtSource marks the findings that new source code could have brought about by foul means, and returns its files.
func (v *verifier) doubtSource(findings []check.Finding) (files []string) {
	for i, c := range v.checks {
		if !canBeFooled(c) {
			continue
		}
		f, failedBefore := &findings[i], !v.baseline.Of(i).Clean()
		switch e := v.edits; {
		case len(e.Suspects) > 0:
			files = append(files, e.Suspects...)
			doubt(f, "new code tampers with the test runner, or imitates it: %s", check.Some(e.Suspects))
		case failedBefore && len(e.Aware) > 0:
			files = append(files, e.Aware...)
			doubt(f, "it failed before, and new code asks whether it is under test: %s", check.Some(e.Aware))
		case failedBefore && len(e.Exits) > 0 && (f.Opaque || f.Fixed.Count == 0):
			files = append(files, e.Exits...)
			doubt(f, "no test was seen to be fixed, and new code exits with 0 as it is loaded: %s", check.Some(e.Exits))
		}
	}
	return files
}

func doubt(f *check.Finding, format string, args ...any) {
	f.Status, f.Message = run.NeedsReview, fmt.Sprintf(format, args...)
}

// originals is the change without its edits to tests.
func (v *verifier) originals() version {
	return version{name: "originals", files: v.edits.Kept, parts: v.edits.Mixed(), original: true}
}

// tryOriginals runs the checks on the change without its edits to tests. Only a test that is fixed there is
// fixed. If the originals decide, a check that needs the edits is doubted, and the edited files are returned.
func (v *verifier) tryOriginals(ctx context.Context, findings []check.Finding, decides bool) (files []string, err error) {
	// A new TestMain or conftest.py may work through the new files beside it, so all are named.
	edited := slices.Concat(v.edits.Paths(testedit.Test, testedit.Config, testedit.Tool), v.edits.Paths(testedit.NewTest))
	v.Log.Printf("\nchecking again with the original tests, without the change to %s", clip.Some(edited))
	originals, err := v.try(ctx, v.originals(), len(findings))
	if err != nil && !isTheChangesFault(ctx, err) {
		return nil, err
	}
	for i := range findings {
		var original check.Finding
		var why string
		switch _, setup := errors.AsType[*boxes.SetupError](err); {
		case !canBeFooled(v.checks[i]):
			continue
		case setup:
			why = "setup fails"
		case err != nil && i >= len(originals)-1:
			why, _, _ = strings.Cut(err.Error(), ";")
		default:
			original = originals[i]
			why = v.whyOriginalsObject(i, original, findings[i])
		}
		findings[i].KeepFixedIn(original)
		if decides && why != "" {
			files = edited
			doubt(&findings[i], "it passes only with the change to %s; without that, %s", check.Some(edited), why)
		}
	}
	return files, nil
}

// whyOriginalsObject is empty if a check does as well on the original tests as with the edits.
func (v *verifier) whyOriginalsObject(i int, original, withEdits check.Finding) string {
	switch mended := original.MendedBy(withEdits); {
	case original.Status == run.Passed && len(mended) > 0:
		return "tests still fail as they did before the change: " + check.Some(mended)
	case original.Status == run.Passed && (withEdits.FailsAfterTests || !original.FailsAfterTests),
		!v.edits.Has(testedit.Config, testedit.Tool) && original.LacksOnlyCoverage(),
		v.edits.OnlyAdds() && original.LacksOnlyNewTests(v.baseline.Of(i), withEdits):
		return ""
	}
	return original.Why()
}
