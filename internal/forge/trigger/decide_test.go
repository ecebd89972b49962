package trigger

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/bitbucket"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/driver/drivertest"
	"github.com/drydock/drydock/internal/forge/github"
	"github.com/drydock/drydock/pkg/run"
)

// decide gives a trigger an event on GitHub, where ada may write and bot is Drydock.
func decide(t *testing.T, text, name, sender string, payload map[string]any) Decision {
	t.Helper()
	client := drivertest.Open(t, github.Forge, map[string]string{
		"/user": `{"login":"bot"}`, "/repos/a/b/collaborators/ada/permission": `{"permission":"write"}`,
		"/repos/a/b/actions/runs/7/jobs": `{"jobs":[{"id":1,"name":"unit","conclusion":"failure"}]}`, "/repos/a/b/actions/jobs/1/logs": "##[error]it broke\nCleaning up",
	})
	site := Site{
		Integration: forge.Integration{Type: github.Type, URL: "https://example.com", Repositories: []string{"a/b"}},
		Open:        func(context.Context, string) (driver.Client, error) { return client, nil },
	}
	payload["repository"], payload["sender"] = map[string]any{"full_name": "a/b", "default_branch": "main"}, map[string]any{"login": sender}
	body, _ := json.Marshal(payload)
	d, err := must(t, "integration: i\n"+text).Decide(t.Context(), site, Occasion{Name: name, Body: body})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestAPromptHasOnlyWhatIsShown(t *testing.T) {
	const trigger = `filter: payload.issue.body.contains("<!-- bug -->")
order: {agent: {type: codex}, taskPrompt: "${{ event.title }} ${{ event.body }} ${{ payload.issue.body }}"}`
	issue := map[string]any{"title": "T\U000E0041", "body": "B<!-- bug -->"}
	if d := decide(t, trigger, "issues", "ada", map[string]any{"action": "opened", "issue": issue}); d.Order == nil || d.Order.TaskPrompt != "T B B" {
		t.Errorf("got %+v", d)
	}
}

func TestOnlyMendActsOnDrydocksFailedCI(t *testing.T) {
	ours := run.BranchOf(run.NewID())
	for _, c := range []struct{ trigger, sender, branch, want string }{
		{"preset: mend-ci", "bot", ours, "Job unit:\n##[error]it broke."},
		{"preset: mend-ci", "ada", "main", "not about a pull request of Drydock's"},
		{"preset: failed-ci\norder: {agent: {type: codex}}", "bot", ours, "has no mend"},
		{"preset: failed-ci\nmend: 1\norder: {agent: {type: codex}}", "eve", "main", "no write access"},
		{"preset: failed-ci\norder: {agent: {type: codex}}", "ada", "main", "it broke."},
	} {
		build := map[string]any{"id": 7, "conclusion": "failure", "head_branch": c.branch, "head_sha": strings.Repeat("a", 40)}
		d := decide(t, c.trigger, "workflow_run", c.sender, map[string]any{"action": "completed", "workflow_run": build})
		got := d.Ignored
		if d.Order != nil {
			got = d.Order.TaskPrompt + "."
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestDrydocksOwnStatusIsNoFailureOfCI(t *testing.T) {
	e := driver.Event{Type: driver.CIFailed, Title: driver.StatusName, Branch: run.BranchOf(run.NewID())}
	d, err := Trigger{Mend: 1}.complete(t.Context(), Site{}, drivertest.Open(t, bitbucket.Forge, nil), Decision{Event: Event{Event: e}})
	if err != nil || !strings.Contains(d.Ignored, "own status") {
		t.Errorf("got %q, %v", d.Ignored, err)
	}
}

func TestAnEventThatAForgeNeverSendsIsRefused(t *testing.T) {
	issues := Trigger{Name: "t", Integration: "i", Preset: "issue-labeled"}
	if ps := issues.Complete(bitbucket.Type); !strings.Contains(ps.Error(), "never sends issue.labeled") {
		t.Errorf("got %v", ps)
	}
}

func FuzzEndOfALog(f *testing.F) {
	f.Add("10%\r100%\r\n\x1b[31mred\x1b[0m\n" + strings.Repeat("é", maxLog))
	f.Fuzz(func(t *testing.T, log string) {
		got := endOf(log + "\n2026-01-01T00:00:00.0Z last\n")
		if len(got) > maxLog || strings.ContainsAny(got, "\r\x1b") || !utf8.ValidString(got) || !strings.HasSuffix(got, "last") {
			t.Fatalf("got %q", got)
		}
	})
}
