package github

import (
	"testing"

	"github.com/drydock/drydock/internal/forge/driver/drivertest"
)

func TestEvents(t *testing.T) {
	drivertest.Events(t, Forge, [][3]string{
		{"issues", `{"action":"labeled","label":{"name":"x"},"sender":{"login":"ada"},"issue":{"user":{"login":"eve"}},"repository":{"default_branch":"main"}}`, "issue.labeled ada main x false"},
		{"issue_comment", `{"action":"edited"}`, "github.issue_comment.edited    false"},
		{"pull_request", `{"action":"opened","pull_request":{"number":4,"head":{"ref":"main","repo":null},"base":{"repo":{"id":1}}}}`, "pull.opened  refs/pull/4/head  true"},
		{"workflow_run", `{"action":"completed","repository":{"id":1},"workflow_run":{"conclusion":"failure","head_branch":"main","head_repository":{"id":2}}}`, "ci.failed  main  true"},
		{"push", `{"ref":"refs/heads/gone","after":"0000"}`, "github.push    false"},
	})
}

func TestAReviewComesWithItsCommentsOnLines(t *testing.T) {
	e := drivertest.Read(Forge, "pull_request_review", `{"action":"submitted","pull_request":{"number":4},"review":{"id":9,"body":"No."}}`)
	e = drivertest.Complete(t, Forge, e, map[string]string{
		"/repos/a/b/pulls/4":          `{"head":{"ref":"topic"}}`,
		"/repos/a/b/pulls/4/comments": `[{"pull_request_review_id":8,"body":"Old."},{"pull_request_review_id":9,"path":"a.go","line":3,"position":1,"body":"Why?"}]`,
	})
	if want := "No.\n\na.go:3: Why?"; e.Comment != want || e.Branch != "topic" {
		t.Errorf("got %q on %q, want %q", e.Comment, e.Branch, want)
	}
}

func TestObstacles(t *testing.T) {
	for rule, want := range map[string]string{
		`"type":"creation"`: "forbids creating", `"type":"creation","ruleset_id":2`: "", `"type":"deletion"`: "",
		`"type":"required_signatures"`: "drydock/1 takes only signed",
		`"type":"branch_name_pattern","parameters":{"operator":"starts_with","pattern":"feature/"}`:            "the branch's name, drydock/1, must match ^feature/",
		`"type":"committer_email_pattern","parameters":{"operator":"ends_with","pattern":"@example.com"}`:      "",
		`"type":"committer_email_pattern","parameters":{"operator":"contains","pattern":"b.t"}`:                "must match",
		`"type":"commit_author_email_pattern","parameters":{"operator":"regex","pattern":"b.t","negate":true}`: "must not match",
	} {
		drivertest.Obstacles(t, Forge, map[string]string{"/repos/a/b/rules/branches/drydock/1": "[{" + rule + "}]", "/repos/a/b/rulesets/2": `{"current_user_can_bypass":"always"}`}, want)
	}
	drivertest.Obstacles(t, Forge, map[string]string{"/repos/a/b/rules/branches/main": `[{"type":"required_signatures"},{"type":"pull_request"}]`}, "main takes only signed")
	drivertest.Obstacles(t, Forge, map[string]string{"/repos/a/b/branches/main/protection/required_signatures": `{"enabled":true}`}, "main takes only signed")
}

func TestAnAccountThatShowsNoAddressGetsGitHubs(t *testing.T) {
	got, err := drivertest.Open(t, Forge, map[string]string{"/user": `{"id":5,"login":"ada","email":null,"html_url":"https://github.com/ada"}`}).Author(t.Context())
	if err != nil || got.Name != "ada" || got.Email != "5+ada@users.noreply.github.com" {
		t.Errorf("got %+v, %v", got, err)
	}
}
