package check

import (
	"slices"

	"github.com/drydock/drydock/internal/verdict/testreport"
)

// Confirm joins two results of a check on the same files. Only what failed both times stays a failure,
// and the names that differ between the two are noted, since they will differ in every run.
func Confirm(first, second Result) Result {
	if first.ExitCode < 0 || second.ExitCode < 0 {
		return first
	}
	r, other := first, second
	if other.Report.Counts().Ran() > r.Report.Counts().Ran() {
		r, other = other, r
	}
	r.Repeated, r.Unstable, r.Flaky = true, unstableNames(r.Report, other.Report), slices.Concat(first.Flaky, second.Flaky)
	ours, theirs := pair(&r, other.Report)
	passedOnce := map[string]bool{}
	for _, t := range ours {
		if t.Failed > 0 && (t.other == nil || t.other.Failed == 0) {
			passedOnce[t.name], r.Flaky = true, append(r.Flaky, t.name)
		}
	}
	for _, t := range theirs {
		if t.Failed > 0 && (t.other == nil || t.other.Failed == 0) {
			r.Flaky = append(r.Flaky, t.name)
		}
	}
	slices.Sort(r.Flaky)
	r.Flaky = slices.Compact(r.Flaky)
	r.Report.Tests = slices.Clone(r.Report.Tests)
	for i, t := range r.Report.Tests {
		if t.Status == testreport.Failed && passedOnce[t.Name] {
			r.Report.Tests[i].Status = testreport.Passed
		}
	}
	byChance := max(r.Report.Unnamed.Failed-other.Report.Unnamed.Failed, 0)
	r.Report.Unnamed.Add(testreport.Failed, -byChance)
	r.Report.Unnamed.Add(testreport.Passed, byChance)
	if other.ExitCode == 0 || len(r.Flaky) > 0 && !r.Report.HasFailures() {
		r.ExitCode = 0
	}
	return r
}

// unstableNames returns the names that only the first report has, if the second has as many of its own.
// Where a runner names only its failures, those would be different tests.
func unstableNames(first, second testreport.Report) []string {
	if first.Unnamed.Ran()+second.Unnamed.Ran() > 0 {
		return nil
	}
	ours, theirs := tallies(first), tallies(second)
	matchBy(ours, theirs, sameName)
	ours, theirs = unmatched(ours), unmatched(theirs)
	if len(ours) != len(theirs) {
		return nil
	}
	var names []string
	for _, t := range ours {
		names = append(names, t.name)
	}
	return names
}
