package run

// Verdict is what the verifier found.
type Verdict struct {
	Outcome              // Passed, NeedsReview, or Failed with ReasonChecks.
	Checks      []Check  `json:"checks"`
	ReviewFiles []string `json:"reviewFiles,omitempty"`
	Proof       *Proof   `json:"proof,omitempty"`
	Feedback    string   `json:"feedback,omitempty"` // What the agent is told, if it may try again.
}

// Check is the result of one check.
type Check struct {
	Name       string   `json:"name"`
	Command    string   `json:"command,omitempty"`
	Status     Status   `json:"status" enum:"passed,failed"`
	ExitCode   int      `json:"exitCode"`
	Message    string   `json:"message,omitempty" doc:"Why it failed, when the exit code does not say."`
	DurationMs int64    `json:"durationMs"`
	Reward     *float64 `json:"reward,omitempty" doc:"What a check with reward gave."`
	Tests      *Tests   `json:"tests,omitempty" doc:"Absent if the check reported no single tests."`
}

// Tests sets a check's tests against the same check on the untouched snapshot. Long lists are cut
// short; tests.json has every test.
type Tests struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`

	Fixed          Names `json:"fixed,omitzero"`
	Broken         Names `json:"broken,omitzero"`
	Added          Names `json:"added,omitzero"`
	Removed        Names `json:"removed,omitzero"`
	NotRun         Names `json:"notRun,omitzero" doc:"Tests that a failure, such as a compile error, kept from running."`
	NewlySkipped   Names `json:"newlySkipped,omitzero"`
	AlreadyFailing Names `json:"alreadyFailing,omitzero"`
	KnownFailures  Names `json:"knownFailures,omitzero" doc:"Tests that fail, and that the order's knownFailures allows to."`
	Flaky          Names `json:"flaky,omitzero"`
}

// Names is a count of tests, with the first of their names.
type Names struct {
	Count int      `json:"count"`
	Names []string `json:"names"`
}

// Group is one of the lists in Tests, with the words for it.
type Group struct {
	Label string
	Names
}

// Groups returns the lists that are not empty, the most alarming first.
func (t Tests) Groups() []Group {
	var groups []Group
	for _, g := range []Group{
		{"broken", t.Broken}, {"removed", t.Removed}, {"newly skipped", t.NewlySkipped}, {"not run", t.NotRun},
		{"already failing", t.AlreadyFailing}, {"known failures", t.KnownFailures}, {"flaky", t.Flaky}, {"fixed", t.Fixed}, {"added", t.Added},
	} {
		if g.Count > 0 {
			groups = append(groups, g)
		}
	}
	return groups
}
