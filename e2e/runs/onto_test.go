package runs_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func TestAServerTakesWorkToItsBranchsNewHead(t *testing.T) {
	t.Parallel()
	root, repo := t.TempDir(), Repo(t, Files{"a": "one\n"})
	Sh(t, root, `git clone -q --bare "$1" repo.git`, repo)
	url := gittest.Serve(t, gittest.Handler(t, root))
	u := NewUser(t)
	u.Env = append(u.Env, "DRYDOCK_ALLOW_PRIVATE="+strings.TrimPrefix(url, "http://"))
	s := u.Serve()
	c := s.Client(AdminToken)
	first := s.Submit(AdminToken, Script("", `sed -i '/^[<=>]/d; s/one/mine/' a`, Order{"workspaceSource": Order{"type": "git", "repository": url + "/repo.git"}}))
	s.Ended(AdminToken, first.ID, run.Passed)
	remote := s.Remote(AdminToken)
	remote.Must("workspace", "create", "--source", url+"/repo.git", "--name", "w")
	head := Commit(t, repo, Files{"a": "theirs\n"})
	Sh(t, repo, `git push -q "$1/repo.git" HEAD`, root)
	remote.Must("workspace", "pull", "w")
	Contains(t, remote.Must("workspace", "exec", "w", "--", "cat a; git rev-parse HEAD @{upstream}"), "theirs\n"+head+"\n"+head)

	checking, err := c.VerifyOnto(t.Context(), first.ID, order.Revision{})
	if err != nil {
		t.Fatal(err)
	}
	if r := s.Ended(AdminToken, checking.Run.ID, run.Failed); r.Reason != run.ReasonConflict || r.BaseCommit != head {
		t.Errorf("%+v", r)
	}
	going, err := c.ContinueOnto(t.Context(), first.ID, "", order.Revision{Ref: head[:10]})
	if err != nil {
		t.Fatal(err)
	}
	s.Ended(AdminToken, going.ID, run.Passed)
	var again run.Run
	if err := json.Unmarshal([]byte(s.Do(AdminToken, "POST /v1/runs/"+going.ID+"/again", "").Body), &again); err != nil {
		t.Fatal(err)
	}
	if r := s.Ended(AdminToken, again.ID, run.Passed); r.BaseCommit != head {
		t.Errorf("run again on %s", r.BaseCommit)
	}
	Contains(t, s.Do(AdminToken, "GET /v1/runs/"+first.ID, "").Body, JSON([]string{checking.Run.ID, going.ID, again.ID}))
	forged := Order{"onto": Order{"upload": Order{"type": "local", "path": "/", "upload": strings.Repeat("0", 64)}}}
	Contains(t, s.Do(AdminToken, "POST /v1/runs/"+first.ID+"/verify", JSON(forged)).Body, "does not read its own disk")
}

func TestASubmodulesMoveSurvivesANewBaseAndASecondApply(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Dir, _ = withSubmodule(t)
	first := u.Run(Script(u.Dir, `test -f moved || git -C lib checkout -q HEAD~; echo more >>moved`)).Want(run.Passed, "")
	Commit(t, u.Dir, Files{"a": "theirs\n"})
	u.Must("apply", first.ID)
	r := u.Drydock("continue", first.ID, "Again.", "--onto", "HEAD", "--json").Want(run.Passed, "")
	wantChanged(t, r, "lib moved")
	u.Must("apply", r.ID)
	u.Must("apply", r.ID, "--branch", "b")
	wantOutput(t, u.Dir, `cat moved; git add -A; git diff --cached b; git diff --name-only HEAD b`, "more\nmore\nlib\nmoved")
}
