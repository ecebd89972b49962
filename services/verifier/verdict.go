package verifier

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/pkg/run"
)

const maxReviewBytes = 8 << 10

// applyRules fails the checks whose require or forbid the change breaks, or whose assertion the transcript does.
func (v *verifier) applyRules(ctx context.Context, findings []check.Finding) error {
	conduct, err := v.conduct(ctx)
	if err != nil {
		return err
	}
	for i, c := range v.checks {
		broken, err := check.Rules(c, v.workspace.FS(), v.change.Files, v.change.Use)
		if err != nil {
			return fmt.Errorf("apply the rules of the check %s: %w", c.Name, err)
		}
		if broken = append(broken, conduct.Breaks(c.Transcript)...); len(broken) == 0 {
			continue
		}
		f, all := &findings[i], strings.Join(broken, "\n")
		v.Log.Printf("%s", all)
		message := check.Some(broken)
		if hasFailed(*f) {
			f.Message = message + "; and " + f.Why()
		} else {
			f.Status, f.Message, f.Tail = run.Failed, message, all
		}
	}
	return nil
}

func (v *verifier) conclude(ctx context.Context, findings []check.Finding, reviewFiles []string) error {
	verdict := &run.Verdict{Outcome: run.Outcome{Status: run.Passed}, Checks: v.summaries(findings)}
	old := v.oldFailures(findings)
	if message := v.message(findings, run.Failed, "failed"); message != "" {
		hidden, err := v.hidden(ctx)
		if err != nil {
			return err
		}
		verdict.Outcome = run.Fail(run.ReasonChecks, "%s%s", message, v.offerRemedy(findings)).Outcome
		verdict.Feedback = v.Secrets.Mask(check.Feedback(v.checks, findings, hidden))
	} else if message := v.message(findings, run.NeedsReview, "needs review"); message != "" {
		verdict.Outcome = run.Outcome{Status: run.NeedsReview, Message: message}
		room := maxReviewBytes
		for _, name := range reviewFiles {
			if room -= len(name); room > 0 && !slices.Contains(verdict.ReviewFiles, name) {
				verdict.ReviewFiles = append(verdict.ReviewFiles, name)
			}
		}
		if old != "" {
			verdict.Message += "; and " + old
		}
	} else if old != "" {
		message := "the change made progress and broke no test, but " + old + v.offerRemedy(findings)
		verdict.Outcome = run.Outcome{Status: run.NeedsReview, Reason: run.ReasonAlreadyFailing, Message: message}
	}
	v.Result.Verdict = verdict
	return v.saveTests(ctx, findings)
}

// oldFailures says what fails as it did before the change, or is empty.
func (v *verifier) oldFailures(findings []check.Finding) string {
	var tests, clauses []string
	for i, f := range findings {
		tests = append(tests, f.Remaining...)
		if f.FailsAfterTests {
			clauses = append(clauses, "the check "+v.checks[i].Name+" still fails after its tests, as it did before the change")
		}
	}
	if len(tests) > 0 {
		clauses = append(clauses, "tests still fail as they did before the change: "+check.Some(tests))
	}
	return v.Secrets.Mask(strings.Join(clauses, "; "))
}

// offerRemedy is the end of a message about failures that the order could do something about.
func (v *verifier) offerRemedy(findings []check.Finding) string {
	return cmp.Or(v.offerService(findings), v.offerKnownFailures(findings))
}

// offerKnownFailures is the end of a message about checks in which nothing fails but what already did.
func (v *verifier) offerKnownFailures(findings []check.Finding) string {
	hasOldTests := func(f check.Finding) bool { return len(f.Remaining) > 0 }
	if !slices.ContainsFunc(findings, hasOldTests) || slices.ContainsFunc(findings, func(f check.Finding) bool { return hasFailed(f) && !hasOldTests(f) }) {
		return ""
	}
	if slices.ContainsFunc(findings, func(f check.Finding) bool { return f.CutShort }) {
		return "; the runner stops there, so later tests do not run: skip what fails, or have the runner go on"
	}
	const offer = "; if they have nothing to do with the task, name them under knownFailures"
	for i, c := range v.checks {
		if len(c.Files) > 0 && hasOldTests(findings[i]) {
			return offer
		}
	}
	return offer + ", or write knownFailures: baseline"
}

// message is one line about the first check with this status, or empty if there is none.
func (v *verifier) message(findings []check.Finding, status run.Status, verb string) (line string) {
	var others []string
	for i, f := range findings {
		if f.Status != status {
			continue
		}
		if line == "" {
			line = fmt.Sprintf("the check %s %s: %s", v.checks[i].Name, verb, f.Why())
		} else {
			others = append(others, v.checks[i].Name)
		}
	}
	if len(others) > 0 {
		line += "; also " + check.Some(others)
	}
	return v.Secrets.Mask(line)
}

func (v *verifier) summaries(findings []check.Finding) []run.Check {
	summaries := make([]run.Check, len(findings))
	for i, f := range findings {
		summaries[i] = f.Summary(v.checks[i], len(v.checks))
	}
	return summaries
}

func (v *verifier) hidden(ctx context.Context) (*check.Hidden, error) {
	var hidden check.Hidden
	for _, c := range v.checks {
		for _, f := range c.Files {
			file, err := v.Content(ctx, f)
			if err != nil {
				return nil, err
			}
			content, err := io.ReadAll(io.LimitReader(file, check.MaxHidden+1))
			if err != nil {
				return nil, err
			}
			hidden.Add(content)
		}
	}
	return &hidden, nil
}

func (v *verifier) saveTests(ctx context.Context, findings []check.Finding) error {
	var listings []check.Listing
	for i, f := range findings {
		if f.HasTests() {
			listings = append(listings, f.Listing(v.checks[i].Name))
		}
	}
	if len(listings) == 0 {
		return nil
	}
	content, err := input.FormatJSON(map[string]any{"checks": listings})
	if err != nil {
		return err
	}
	return v.Save(ctx, run.TestsFile, bytes.NewReader(content))
}

// saveVerdict keeps all of one attempt's verdict, since the run shows only the best one's.
func saveVerdict(ctx context.Context, j *job.Job) error {
	saving, cancel := job.Saving(ctx)
	defer cancel()
	verdict := *j.Result.Verdict
	verdict.Feedback = ""
	content, err := input.FormatJSON(verdict)
	if err != nil {
		return err
	}
	return j.Save(saving, run.VerdictFile, bytes.NewReader(content))
}

func setupVerdict(broken *boxes.SetupError) *run.Verdict {
	command := clip.After(strings.Join(strings.Fields(broken.Command.String()), " "), 200)
	return &run.Verdict{
		Outcome: run.Fail(run.ReasonChecks, "the change breaks setup: `%s` exited with %d", command, broken.ExitCode).Outcome,
		Feedback: fmt.Sprintf("Your change is still in the workspace. Setup ran again on a fresh copy with it, where `%s` exited with %d:\n%s",
			command, broken.ExitCode, clip.After(broken.Output, check.MaxFeedback/2)),
	}
}
