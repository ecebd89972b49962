package gitea

import (
	"fmt"
	"testing"

	"github.com/drydock/drydock/internal/forge/driver/drivertest"
)

func TestEvents(t *testing.T) {
	drivertest.Events(t, Forge, [][3]string{
		{"workflow_run", `{"action":"completed","repository":{"id":1},"workflow_run":{"conclusion":"failure","head_branch":"main"}}`, "ci.failed  main  false"},
		{"workflow_run", `{"action":"completed","repository":{"id":1},"workflow_run":{"conclusion":"failure","head_branch":"main","head_repository":{"id":2}}}`, "ci.failed  main  true"},
		{"issues", `{"action":"label_updated","changes":{"added_labels":[{"name":"x"}]}}`, "issue.labeled   x false"},
	})
}

func TestAReviewComesWithItsCommentsOnLines(t *testing.T) {
	e := drivertest.Read(Forge, "pull_request_rejected", `{"action":"reviewed","sender":{"id":2},"pull_request":{"number":4},"review":{"content":"No."}}`)
	e = drivertest.Complete(t, Forge, e, map[string]string{
		"/repos/a/b/pulls/4":                    `{"head":{"ref":"topic"}}`,
		"/repos/a/b/pulls/4/reviews":            `[{"id":9,"user":{"id":2},"body":"No."}]`,
		"/repos/a/b/pulls/4/reviews/9/comments": `[{"path":"a.go","position":3,"body":"Why?"}]`,
	})
	if want := "No.\n\na.go:3: Why?"; e.Comment != want || e.Branch != "topic" {
		t.Errorf("got %q on %q, want %q", e.Comment, e.Branch, want)
	}
}

func TestAPullRequestsFailedRunFindsItsBranch(t *testing.T) {
	e := drivertest.Read(Forge, "workflow_run", `{"action":"completed","workflow_run":{"conclusion":"failure","head_sha":"old","path":"ci.yml@refs/pull/4/head"}}`)
	for head, want := range map[string]string{
		`{"ref":"topic","sha":"old"}`:                "ci.yml topic false false",
		`{"ref":"topic","sha":"new"}`:                "ci.yml topic false true",
		`{"ref":"main","sha":"old","repo":{"id":2}}`: "ci.yml refs/pull/4/head true false",
	} {
		e := drivertest.Complete(t, Forge, e, map[string]string{"/repos/a/b/pulls/4": `{"head":` + head + `}`})
		if got := fmt.Sprint(e.Title, " ", e.Branch, " ", e.Fork, e.Superseded); got != want {
			t.Errorf("%s: got %q, want %q", head, got, want)
		}
	}
}

func TestObstacles(t *testing.T) {
	for rules, want := range map[string]string{
		`[{"rule_name":"*","enable_push":false}]`:                                                "", // It stops at a slash.
		`[{"rule_name":"dry**","enable_push":false}]`:                                            "forbids pushing",
		`[{"rule_name":"main","require_signed_commits":true}]`:                                   "main takes only signed",
		`[{"rule_name":"drydock/*","enable_push":true},{"rule_name":"*/*","enable_push":false}]`: "",
	} {
		drivertest.Obstacles(t, Forge, map[string]string{"/repos/a/b/branch_protections": rules}, want)
	}
}
