package publish

import (
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/run"
)

func TestTheBodySaysWhatStillFails(t *testing.T) {
	old := run.Names{Count: 3, Names: []string{"TestDial", "TestTiming"}}
	review := run.Outcome{Status: run.NeedsReview, Reason: run.ReasonAlreadyFailing}
	stillRed := []run.Check{{Name: "lint", Status: run.Passed}, {Name: "go", Status: run.Failed, ExitCode: 1, Tests: &run.Tests{AlreadyFailing: old}}}
	allowed := []run.Check{{Name: "go", Status: run.Passed, ExitCode: 1, Tests: &run.Tests{KnownFailures: old}}}
	for name, c := range map[string]struct {
		run        run.Run
		has, lacks string
	}{
		"already failing":  {run.Run{Outcome: review, Checks: stillRed}, "still fail**:\n\n- ` TestDial `\n- ` TestTiming `\n- 1 not named", "own edits"},
		"and edited tests": {run.Run{Outcome: review, Checks: stillRed, ReviewFiles: []string{"a_test.go"}}, "settings: ` a_test.go `", "checks pass"},
		"a broken module":  {run.Run{Outcome: run.Outcome{Status: run.Passed}, Checks: []run.Check{{Name: "exp/go", Status: run.Passed, ExitCode: 1, Message: "as before"}}}, "` exp/go `: ` as before `", "Every check passed"},
		"not checked":      {run.Run{Outcome: run.Outcome{Status: run.NeedsReview, Message: "it could not run"}}, "it could not run", "own edits"},
		"known failures":   {run.Run{Outcome: run.Outcome{Status: run.Passed}, Checks: allowed}, "known failures: ` TestDial `", "Every check passed"},
	} {
		if body := Body(c.run, "task"); !strings.Contains(body, c.has) || strings.Contains(body, c.lacks) {
			t.Errorf("%s:\n%s", name, body)
		}
	}
}

func TestTheBodyNamesWhatWasLeftOut(t *testing.T) {
	r := run.Run{LeftOut: []run.LeftOut{{Path: "@ada/", Reason: "a virtual environment"}}, LeftOutCount: 3}
	if body := Body(r, "task"); !strings.Contains(body, "ada/ `: ` a virtual environment `\n- 2 not named") || strings.Contains(body, "@ada") {
		t.Error(body)
	}
	if body := Body(run.Run{}, "task"); strings.Contains(body, "Left out") {
		t.Error(body)
	}
}

func TestTheAnswerIsShownAsText(t *testing.T) {
	r := run.Run{Answer: "Round or truncate?\n```\n@ada, this fixes #1"}
	for status, shown := range map[run.Status]bool{run.Passed: true, run.Unchanged: true, run.Error: false} {
		r.Status = status
		text := Outcome(r)
		if status.Publishable() {
			text = Body(r, "task")
		}
		if strings.Contains(text, "```text\nRound or truncate?") != shown || strings.Contains(text, "@ada") || strings.Contains(text, "#1") {
			t.Errorf("%s:\n%s", status, text)
		}
	}
}
