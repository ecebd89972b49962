package check

import "github.com/drydock/drydock/pkg/run"

// commandNotFound is the shell's exit code for a program that is not there.
const commandNotFound = 127

// ModuleChange is what a change does to a module whose check was detected, and which nobody said must pass.
type ModuleChange struct{ Touched, Made, Removed bool }

// OfModule returns a module's finding. What was broken before is not held against a change that stays out
// of the module, and a change to one that cannot be checked is neither passed nor failed.
func (f Finding) OfModule(base *Result, change ModuleChange) Finding {
	ranNow := f.Report.Counts().Ran() > 0
	asBefore := f.failsAsBefore(base)
	switch {
	case asBefore && !change.Touched && f.Status != run.NeedsReview:
		f.Status, f.Message = run.Passed, "it failed before the change too, which does not touch this module"
		f.Remaining, f.FailsAfterTests = nil, false
	case f.Status != run.Failed:
	case change.Removed:
		f.Status, f.Message = run.NeedsReview, "the change removes this module"
	case asBefore && !ranNow && base.Report.Counts().Ran() == 0:
		f.Status, f.Message = run.NeedsReview, "the change touches this module, which could not be built or tested before it either"
	case change.Made && !ranNow && f.ExitCode == commandNotFound:
		f.Status, f.Message = run.NeedsReview, "the change adds this module, whose tools are not installed"
	}
	return f
}

// failsAsBefore reports whether the check failed without the change too, and gets as far as it did then.
func (f Finding) failsAsBefore(base *Result) bool {
	if base == nil || base.ExitCode <= 0 || f.ExitCode <= 0 {
		return false
	}
	before, now := base.Report, f.Report
	return len(f.NewFailures) == 0 && len(f.Rewrote) <= len(base.Rewrote) &&
		now.Unnamed.Failed <= before.Unnamed.Failed && now.Counts().Passed >= before.Counts().Passed
}
