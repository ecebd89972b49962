package gitlab

import (
	"testing"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/driver/drivertest"
)

func TestEvents(t *testing.T) {
	drivertest.Events(t, Forge, [][3]string{
		{"", `{"object_kind":"issue","object_attributes":{"action":"update"},"changes":{"labels":{"previous":[{"title":"a"}],"current":[{"title":"a"},{"title":"b"}]}}}`, "issue.labeled   b false"},
		{"", `{"object_kind":"note","object_attributes":{"action":"update"},"issue":{"iid":1}}`, "gitlab.note.update    false"},
		{"", `{"object_kind":"push","ref":"refs/heads/a/b","after":"1","user_username":"ada"}`, "push ada a/b  false"},
	})
}

// Without its commit, one failure would be taken for another, or for one of the default branch.
func TestFailedCIHasItsCommit(t *testing.T) {
	e := drivertest.Read(Forge, "", `{"object_kind":"pipeline","object_attributes":{"status":"failed","sha":"merged"},"merge_request":{"iid":7,"source_branch":"topic"},
		"builds":[{"name":"unit","status":"failed"},{"name":"lint","status":"failed","allow_failure":true}]}`)
	e = drivertest.Complete(t, Forge, e, map[string]string{"/projects/a/b/merge_requests/7": `{"sha":"head"}`})
	if got, want := e.Type+" "+e.Title+" "+e.Branch+"@"+e.Commit, "ci.failed unit topic@head"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestObstacles(t *testing.T) {
	for rules, want := range map[string]string{
		`null`: "", `{"author_email_regex":"","branch_name_regex":null,"reject_unsigned_commits":null}`: "",
		`{"reject_unsigned_commits":true}`: "only signed", `{"author_email_regex":"@acme.test$"}`: "bot@example.com, must match",
		`{"branch_name_regex":"^feature/"}`: "drydock/1, must match", `{"commit_committer_check":true}`: "one of the account's own",
	} {
		drivertest.Obstacles(t, Forge, map[string]string{"/projects/a/b/push_rule": rules, "/user": `{"id":2,"email":"other@example.com"}`}, want)
	}
}

func TestAPipelineThatAStatusFailedIsNamedForIt(t *testing.T) {
	e := drivertest.Read(Forge, "", `{"object_kind":"pipeline","object_attributes":{"id":7,"status":"failed","sha":"abc"},"builds":[{"name":"unit","status":"success"}]}`)
	e = drivertest.Complete(t, Forge, e, map[string]string{"/projects/a/b/repository/commits/abc/statuses": `[{"name":"unit","status":"success"},{"name":"drydock","status":"failed"}]`})
	if e.Title != driver.StatusName || e.BuildID != "" {
		t.Errorf("got %+v", e)
	}
}
