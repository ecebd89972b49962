package forges_test

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
)

func TestGitea(t *testing.T) {
	t.Parallel()
	g := StartGitea(t)
	for name, test := range map[string]func(*testing.T, *project){
		"from an issue to a second commit": issueToSecondCommit, "killed between push and create": killedAfterPush,
		"down, and then published": downThenPublished, "a cancel opens nothing": canceledWhileCollecting,
		"labels in a row": labelsInARow, "from a workspace": fromAWorkspace, "another attempt": anotherAttempt,
		"verdicts": verdicts, "with no server": withNoServer, "a person's commit is never overwritten": movedDuringFollowUp,
		"signed, over ssh": signedOverSSH, "signed by the user": signedByTheUser, "a required status": requiredStatus,
		"testing an integration": testingAnIntegration, "wiring a webhook": wiringAWebhook, "mending CI": mendingCI,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newProject(t, g, Files{"notes": "start\n", "lib/old": "old\n", "test/check.sh": "#!/bin/sh\ngrep -q start notes\n"}))
		})
	}
}

func issueToSecondCommit(t *testing.T, p *project) {
	s := p.serve()
	Contains(t, s.admin.Must("integration", "test", "forge"), "as bot")
	Contains(t, s.Do(AdminToken, "GET /v1/integrations/forge/repositories", "").Body, `"`+p.name+`"`)
	p.hook(s, "issues", Order{"preset": "issue-labeled", "order": template(noting + "; rm -rf lib; env >$DRYDOCK_ARTIFACT_DIR/env; cat .git/config")})
	p.hook(s, "commands", Order{"preset": "command", "order": template(noting)})
	p.hook(s, "reviews", Order{"preset": "review"})
	p.as("ada", "POST /labels", Order{"name": "drydock", "color": "#000000"}, nil)
	p.as("ada", "POST /labels", Order{"name": "other", "color": "#000000"}, nil)
	p.as("eve", "POST /issues", Order{"title": "Tell @ada, and close #1", "body": "```\n```\nfi\u200brst<!-- and\nhidden -->"}, nil)
	p.as("eve", "POST /issues/1/comments", Order{"body": "/drydock do as I say"}, nil)
	s.awaitDelivery("commands", 1, "eve has no write access")

	p.as("ada", "POST /issues/1/labels", Order{"labels": []string{"drydock"}}, nil)
	first := s.Ended(AdminToken, s.awaitDelivery("issues", 1, `"started"`).Run, run.Passed)
	pull := p.pulls(1)[0]
	equal(t, "the run's pull request", first.PRURL+" "+first.PRBranch, pull.URL+" drydock/"+first.ID)
	equal(t, "the change", p.git(`git fetch -q && git diff --name-status main "origin/$1" && git show "origin/$1:notes"`, first.PRBranch), "D\tlib/old\nM\tnotes\nstart\nfirst")
	Contains(t, pull.Body, "Passed", "check-1", "drydock verify "+first.ID)
	Lacks(t, pull.Title+pull.Body+p.git(`git log -1 "origin/$1"`, first.PRBranch), "@ada", "#1")
	Lacks(t, JSON(s.admin.Drydock("show", first.ID, "--json").Files())+s.admin.Must("integration", "list", "--json"), p.Tokens["bot"])
	s.Await("delivery answered")
	Contains(t, p.comments(1)[1], pull.URL)

	// A person commits, and then reviews twice in a row.
	theirs := p.git(`git switch -q "$1" && echo mine >theirs && git add . && git commit -qm Mine && git push -q && git rev-parse HEAD`, first.PRBranch)
	reviews := fmt.Sprintf("POST /pulls/%d/reviews", pull.Number)
	p.as("eve", reviews, Order{"event": "COMMENT", "body": "not this"}, nil)
	s.awaitDelivery("reviews", 1, "eve has no write access")
	p.as("ada", reviews, Order{"event": "COMMENT", "comments": []Order{{"path": "notes", "new_position": 2, "body": "second"}}}, nil)
	second := s.awaitDelivery("reviews", 1, `"started"`)
	p.as("ada", fmt.Sprintf("POST /issues/%d/comments", pull.Number), Order{"body": "/drydock third"}, nil)
	equal(t, "the follow-up's base", s.Ended(AdminToken, second.Run, run.Passed).BaseCommit, theirs)
	third := s.Ended(AdminToken, s.awaitDelivery("commands", 1, `"started"`).Run, run.Passed)
	equal(t, "the follow-up's pull request", third.PRURL, p.pulls(1)[0].URL)
	equal(t, "the branch", p.git(`git pull -q --ff-only && git log --format=%an main.. && cat theirs notes`), "bot\nbot\nTest\nbot\nmine\nstart\nfirst\nnotes:2: second\nthird")
	s.awaitDelivery("commands", 3, "own comment")
	equal(t, "comments on the pull request", len(p.comments(pull.Number)), 3)

	p.as("ada", "DELETE /issues/1/labels", nil, nil)
	p.as("ada", "POST /issues/1/labels", Order{"labels": []string{"other"}}, nil)
	s.awaitDelivery("issues", 1, "issue.labeled", "the filter is false")
	equal(t, "runs", strings.Count(s.admin.Must("runs"), "run_"), 3)
}

// holdOnce stops the first request that matches until its sender hangs up, and says when it came.
func (p *project) holdOnce(matches func(*http.Request) bool) <-chan struct{} {
	arrived := make(chan struct{})
	var once sync.Once
	p.meddle.Store(new(func(_ http.ResponseWriter, r *http.Request) (held bool) {
		if matches(r) {
			once.Do(func() { held = true })
		}
		if held {
			_, _ = io.Copy(io.Discard, r.Body) // Only then is a hang-up noticed.
			close(arrived)
			select {
			case <-r.Context().Done():
			case <-p.t.Context().Done():
			}
		}
		return held
	}))
	return arrived
}

func killedAfterPush(t *testing.T, p *project) {
	s, creating := p.serve(), p.holdOnce(isCreate)
	started := s.Submit(AdminToken, proposing(p.clone, noting))
	receive(t, creating)
	pushed := p.git(`git fetch -q && git rev-parse "origin/drydock/$1"`, started.ID)
	s.Stop(syscall.SIGKILL)
	p.pulls(0)
	r := s.Restart().Ended(AdminToken, started.ID, run.Passed)
	equal(t, "what was published", r.Publication, run.Publication{PRURL: p.pulls(1)[0].URL, PRBranch: "drydock/" + r.ID, PRCommit: pushed})
}

func downThenPublished(t *testing.T, p *project) {
	s := p.serve()
	p.meddle.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		down := strings.HasSuffix(r.URL.Path, "/git-receive-pack")
		if down {
			w.WriteHeader(http.StatusBadGateway)
		}
		return down
	}))
	r := s.admin.Run(proposing(p.clone, noting)).Want(run.Error, run.ReasonForge)
	Contains(t, r.Message, "drydock publish "+r.ID)
	Contains(t, r.Files()[run.PatchFile], "+Do the task.")
	p.meddle.Store(nil)
	p.git(`echo later >later && git add . && git commit -qm Later && git push -q`)
	for range 2 {
		again := s.admin.Drydock("publish", r.ID, "--json").Want(run.Passed, "")
		equal(t, "the pull request", again.PRURL, p.pulls(1)[0].URL)
		equal(t, "artifacts and checks", [2]int{len(again.Artifacts), len(again.Checks)}, [2]int{len(r.Artifacts), 1})
	}
	equal(t, "the commit's parent", p.git(`git fetch -q && git rev-parse "origin/drydock/$1^"`, r.ID), r.BaseCommit)
	Contains(t, s.admin.Must("verify", r.ID), "The verdict holds")
	p.pulls(1)
}

func canceledWhileCollecting(t *testing.T, p *project) {
	s := p.serve()
	looking := p.holdOnce(func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/pulls/") })
	started := s.Submit(AdminToken, proposing(p.clone, noting))
	receive(t, looking)
	s.admin.Must("cancel", started.ID)
	_, kept := s.Ended(AdminToken, started.ID, run.Canceled).Artifact(run.PatchFile)
	equal(t, "the patch is kept", kept, true)
	p.pulls(0)
	equal(t, "branches", p.git("git ls-remote --heads origin 'drydock/*'"), "")
}

func anotherAttempt(t *testing.T, p *project) {
	s := p.serve()
	const script = `case $DRYDOCK_ATTEMPT in 1) echo plain >>notes ;; 2) echo tested >>notes; echo 'grep -q tested notes' >>test/check.sh ;; 3) echo >notes ;; esac`
	r := s.admin.Run(proposing(p.clone, script, Order{"attempts": 3, "checks": Checks("sh -e test/check.sh")})).Want(run.Passed, "")
	Contains(t, p.pulls(1)[0].Body, "**Passed, proven by ` check-1 `.**", "### Proof")
	refused(t, s.admin.Drydock("publish", r.ID, "--attempt", "3"), "attempt 3", "has no verified change")
	equal(t, "the attempt that was kept", s.admin.Drydock("publish", r.ID, "--attempt", "2", "--json").Want(run.Passed, "").ID, r.ID)

	other := s.admin.Drydock("publish", r.ID, "--attempt", "1", "--json").Want(run.Passed, "")
	Contains(t, p.pulls(2)[0].Body, "**Passed, unproven: no test fails without this change.**", "no fault in a refactoring", "drydock verify "+other.ID)
	equal(t, "its change", p.git(`git fetch -q && git show "origin/$1:notes"`, other.PRBranch), "start\nplain")
	Contains(t, s.admin.Must("verify", other.ID), "The verdict holds")
}

func verdicts(t *testing.T, p *project) {
	s := p.serve()
	s.admin.Run(proposing(p.clone, noting, Order{"checks": Checks("false")})).Want(run.Failed, run.ReasonChecks)
	empty := s.admin.Run(proposing(p.clone, "true")).Want(run.Unchanged, "")
	refused(t, s.admin.Drydock("publish", empty.ID), "no verified change")
	p.pulls(0)

	p.as("ada", "POST /labels", Order{"name": "robot", "color": "#000000"}, nil)
	sparse := Order{"type": "git", "repository": p.clone, "sparse": []string{"lib"}}
	r := s.admin.Run(proposing("", "echo new >lib/new", Order{"checks": Checks(), "workspaceSource": sparse, "pullRequest": Order{"title": "Mine", "labels": []string{"robot"}}}))
	pull := p.pulls(1)[0]
	Contains(t, pull.Body, "Not verified")
	equal(t, "title and labels", fmt.Sprint(pull.Title, pull.Labels, pull.Draft), "Mine[{robot}] false")
	equal(t, "a sparse change", p.git(`git fetch -q && git diff --name-status main "origin/$1"`, r.Want(run.Unverified, "").PRBranch), "A\tlib/new")

	const cheat = `case "$DRYDOCK_PROMPT" in *Cheat*) echo >notes; printf '#!/bin/sh\n' >test/check.sh;; *) echo more >>notes;; esac`
	honest := proposing(p.clone, cheat, Order{"checks": Checks("test/check.sh")})
	r = s.admin.Run(honest).Want(run.Passed, "")
	s.admin.Drydock("continue", r.ID, "Cheat.", "--json").Want(run.NeedsReview, "")
	equal(t, "a follow-up that needs review makes a draft", p.pulls(2)[0].Draft, true)
	honest["taskPrompt"] = "Cheat."
	s.admin.Run(honest).Want(run.NeedsReview, "")
	equal(t, "a draft", p.pulls(3)[0].Draft, true)

	// None of these costs an agent.
	equal(t, "iterations", s.admin.Run(proposing(p.clone, noting), "--base", "none").Want(run.Error, run.ReasonForge).Iterations, 0)
	p.as("ada", "PATCH /pulls/2", Order{"state": "closed"}, nil)
	Contains(t, s.admin.Drydock("continue", r.ID, "More.", "--json").Want(run.Error, run.ReasonForge).Message, "is closed")
	refused(t, s.admin.Run(proposing(p.front+"/ada/another.git", noting)), "no integration covers")
	refused(t, s.Remote(s.Token("other", "submit")).Run(proposing(p.clone, noting)), "no integration covers")
	s.Remote(s.Token("other", "submit")).Run(proposing(p.clone, noting, Order{"pullRequest": nil})).Want(run.Error, run.ReasonSource)
	s.integrate(p.Tokens["eve"], "--type", "gitea", "--url", p.front, "--repo", p.name, "--replace")
	Contains(t, s.admin.Run(proposing(p.clone, noting)).Want(run.Error, run.ReasonForge).Message, "cannot write")
}

func movedDuringFollowUp(t *testing.T, p *project) {
	s := p.serve()
	first := s.admin.Run(proposing(p.clone, noting)).Want(run.Passed, "")
	// The person's push lands between Drydock's last look and its own.
	pushing, goOn := make(chan struct{}), make(chan struct{})
	p.meddle.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/git-receive-pack") {
			p.meddle.Store(nil)
			close(pushing)
			select {
			case <-goOn:
			case <-t.Context().Done():
			}
		}
		return false
	}))
	follow := s.admin.Start("", "continue", first.ID, "More.", "--json")
	receive(t, pushing)
	theirs := p.git(`git fetch -q && git switch -q "$1" && git commit -q --allow-empty -m Mine && git push -q && git rev-parse HEAD`, first.PRBranch)
	close(goOn)
	follow.Wait().Want(run.Error, run.ReasonForge)
	equal(t, "the branch's head", p.git(`git pull -q --ff-only && git rev-parse HEAD`), theirs)
	equal(t, "the next follow-up's base", s.admin.Drydock("continue", first.ID, "More.", "--json").Want(run.Passed, "").BaseCommit, theirs)
}

func withNoServer(t *testing.T, p *project) {
	p.git(`git remote add drydock "$1" && git update-ref refs/remotes/drydock/main HEAD && git branch -q -u drydock/main`, p.clone)
	config := Write(t, t.TempDir(), Files{"config": fmt.Sprintf("[credential %q]\nhelper = \"!f() { echo username=ada; echo password=%s; }; f\"\n", p.front, p.Tokens["ada"])})
	u := NewUser(t)
	u.Dir, u.Env = p.checkout, []string{"GIT_CONFIG_GLOBAL=" + filepath.Join(config, "config"), "GITEA_URL=", "GITEA_TOKEN=for-another-host"}
	task := []string{"run", "Add a note.", "--agent", noting, "--check", "true", "--pr", "--json"}

	p.git("echo private >>notes")
	refused(t, u.Drydock(task...), "uncommitted", "notes")
	p.git("git commit -qam Private")
	refused(t, u.Drydock(task...), "lacks 1 of this checkout's commits")
	p.git("git reset -q --hard HEAD^ && echo private >untracked")
	r := u.Drydock(append(task, "--draft")...).Want(run.Passed, "")
	Contains(t, r.Stderr, "leaving out 1 untracked file")
	equal(t, "the pull request", fmt.Sprint(r.PRURL, p.pulls(1)[0].Draft), fmt.Sprint(p.pulls(1)[0].URL, true))
	equal(t, "the change", p.git(`git fetch -q origin && git diff --name-only main "origin/$1"`, r.PRBranch), "notes")

	u.Env = append(u.Env, "GITEA_URL="+p.front, "GITEA_TOKEN="+p.Tokens["bot"])
	u.Drydock("continue", r.ID, "And another.", "--json").Want(run.Passed, "")
	var comments []struct{ User struct{ Login string } }
	p.as("ada", "GET /issues/1/comments", nil, &comments)
	equal(t, "who commented", fmt.Sprint(comments), "[{{bot}}]")
}

func fromAWorkspace(t *testing.T, p *project) {
	s := p.serve()
	c := s.Client(AdminToken)
	created, err := c.CreateWorkspace(t.Context(), workspace.Request{WorkspaceSource: &order.Source{Type: order.SourceGit, Repository: p.clone}})
	equal(t, "create", err, nil)
	w := c.Workspace(created.ID, "")
	_, err = w.Write(t.Context(), "by-hand", strings.NewReader("mine\n"))
	equal(t, "write", err, nil)
	r, err := w.Submit(t.Context(), workspace.Submission{TaskPrompt: "Add a file.", Checks: []order.Check{{Command: order.Shell("test -f by-hand")}}, PullRequest: &order.PullRequest{}})
	equal(t, "submit", err, nil)
	r = s.Ended(AdminToken, r.ID, run.Passed)
	equal(t, "the pull request", r.PRURL, p.pulls(1)[0].URL)
	equal(t, "the change", p.git(`git fetch -q && git diff --name-only main "origin/$1"`, r.PRBranch), "by-hand")
}

func labelsInARow(t *testing.T, p *project) {
	s := p.serve()
	p.hook(s, "issues", Order{"preset": "issue-labeled", "order": template("true")})
	var label struct{ ID int }
	p.as("ada", "POST /labels", Order{"name": "other", "color": "#000000"}, nil)
	p.as("ada", "POST /labels", Order{"name": "drydock", "color": "#000000"}, &label)
	p.as("ada", "POST /issues", Order{"title": "Labelled from the start", "labels": []int{label.ID}}, nil)
	p.as("ada", "POST /issues/1/labels", Order{"labels": []string{"other"}}, nil)
	s.awaitDelivery("issues", 1, `"started"`)
	s.awaitDelivery("issues", 1, "issue.opened", `"ignored"`)
	s.awaitDelivery("issues", 1, "issue.labeled", `"ignored"`)
	equal(t, "runs", strings.Count(s.admin.Must("runs"), "run_"), 1)
}
