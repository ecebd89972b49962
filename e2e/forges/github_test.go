package forges_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestGitHubsRefusals(t *testing.T) {
	t.Parallel()
	f, d := fakeGitHub(t)
	s := newSite(t, f.url)
	s.integrate(f.token, append(d.flags, "--url", f.url, "--repo", f.name)...)
	clone := f.url + "/" + f.name + ".git"
	refusedFirst := func(change func(), parts ...string) {
		t.Helper()
		f.locked(change)
		r := s.admin.Run(proposing(clone, noting)).Want(run.Error, run.ReasonForge)
		Contains(t, r.Message, parts...)
		equal(t, "iterations", r.Iterations, 0)
		f.locked(func() { f.noPulls, f.rules = false, nil })
	}
	refusedFirst(func() { f.noPulls = true }, "can push, but cannot open a pull request")
	refusedFirst(func() {
		f.rules = []Order{
			{"type": "required_signatures", "ruleset_id": 1},
			{"type": "commit_author_email_pattern", "ruleset_id": 1, "parameters": Order{"operator": "ends_with", "pattern": "@acme.test"}},
		}
	}, "takes only signed commits", "2+drydock[bot]@users.noreply.127.0.0.1, must match")

	edits := s.admin.Run(proposing(clone, "mkdir -p .github/workflows && echo 'on: push' >.github/workflows/ci.yml")).Want(run.Error, run.ReasonForge)
	Contains(t, edits.Message, "the change edits a workflow")
	Sh(t, t.TempDir(), `git clone -q "$1" . && mkdir -p .github/workflows && echo 'on: push' >.github/workflows/ci.yml && git add . && git commit -qm CI && git push -q`, f.dir)
	behind := s.admin.Run(proposing("", noting, Order{"workspaceSource": Order{"type": "git", "repository": clone, "commit": edits.BaseCommit}})).Want(run.Error, run.ReasonForge)
	Contains(t, behind.Message, "the change edits no workflow", "drydock continue "+behind.ID+" --onto main")
	equal(t, "the pull request", s.admin.Drydock("continue", behind.ID, "--onto", "main", "Keep the change as it is.", "--json").Want(run.Passed, "").PRURL, f.url+"/pull/1")
}
