package bitbucket

import (
	"testing"

	"github.com/drydock/drydock/internal/forge/driver/drivertest"
)

func TestEvents(t *testing.T) {
	drivertest.Events(t, Forge, [][3]string{
		{"repo:push", `{"push":{"changes":[{"new":{"type":"branch","name":"b","target":{"hash":"1"}}}]}}`, "push  b  false"},
	})
}

// Without its commit, one failure would be taken for another, or for one of the default branch.
func TestFailedCIHasItsCommit(t *testing.T) {
	e := drivertest.Read(Forge, "repo:commit_status_updated", `{"commit_status":{"name":"unit","state":"FAILED","links":{"commit":{"href":"https://example.com/a/b/commit/abc"}}}}`)
	e = drivertest.Complete(t, Forge, e, map[string]string{"/repositories/a/b": `{"mainbranch":{"name":"main"}}`})
	if got, want := e.Type+" "+e.Title+" "+e.Branch+"@"+e.Commit, "ci.failed unit @abc"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
