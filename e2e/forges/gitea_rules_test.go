package forges_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func keyFile(t *testing.T, key SSHKey) string {
	name := filepath.Join(t.TempDir(), "key")
	equal(t, "write the key", os.WriteFile(name, []byte(key.Private), 0o600), nil)
	return name
}

// signedBy returns a commit's author and committer, and whether Gitea accepts its signature.
func (p *project) signedBy(commit string) string {
	var got struct {
		Commit struct {
			Author, Committer struct{ Name, Email string }
			Verification      struct{ Verified bool }
		}
	}
	p.as("ada", "GET /git/commits/"+commit, nil, &got)
	return fmt.Sprint(got.Commit)
}

func (p *project) status(commit string) string {
	var all []struct{ Context, Status, Description string }
	p.as("ada", "GET /statuses/"+commit, nil, &all)
	return fmt.Sprint(all)
}

func signedOverSSH(t *testing.T, p *project) {
	key := NewSSHKey(t)
	p.Call(t, "bot", "POST /user/keys", Order{"title": p.name, "key": key.Public}, nil)
	p.as("ada", "POST /branch_protections", Order{"rule_name": "drydock/**", "enable_push": true, "require_signed_commits": true}, nil)
	// ssh finds known_hosts by the account's home, which a test must leave alone.
	dir := Write(t, t.TempDir(), Files{"known_hosts": p.KnownHost})
	Write(t, dir, Files{"ssh": fmt.Sprintf("#!/bin/sh\nexec %s -o UserKnownHostsFile=%s/known_hosts \"$@\"\n", need.Program(t, "ssh"), dir)})
	s := newSite(t, p.front+","+p.SSH, "PATH="+dir+":"+os.Getenv("PATH"))
	integration := []string{"--type", "gitea", "--url", p.front, "--repo", p.name, "--replace"}
	overSSH := proposing("ssh://git@"+p.SSH+"/"+p.name+".git", noting)

	s.integrate(p.Tokens["bot"], append(integration, "--ssh-key", keyFile(t, NewSSHKey(t)), "--signing-key", keyFile(t, p.Trusted))...)
	Contains(t, s.admin.Pipe("", "integration", "test", "forge").Stderr, "the ssh key cannot push to ssh://git@"+p.SSH)

	s.integrate(p.Tokens["bot"], append(integration, "--ssh-key", keyFile(t, key), "--signing-key", "none")...)
	unsigned := s.admin.Run(overSSH).Want(run.Error, run.ReasonForge)
	Contains(t, unsigned.Message, "takes only signed commits", "--signing-key")
	equal(t, "iterations", unsigned.Iterations, 0)

	s.integrate(p.Tokens["bot"], append(integration, "--signing-key", keyFile(t, p.Trusted))...)
	s.integrate(p.Tokens["bot"], integration...)
	s.admin.Must("integration", "test", "forge")
	p.meddle.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		if !strings.HasPrefix(r.URL.Path, "/api/") {
			t.Errorf("git used HTTP: %s", r.URL)
		}
		return false
	}))
	r := s.admin.Run(overSSH).Want(run.Passed, "")
	equal(t, "the pull request", r.PRURL, p.pulls(1)[0].URL)
	equal(t, "the commit", p.signedBy(r.PRCommit), "{{bot bot@example.com} {bot bot@example.com} {true}}")
	Lacks(t, s.admin.Must("integration", "list", "--json"), "PRIVATE")
}

func signedByTheUser(t *testing.T, p *project) {
	need.Program(t, "ssh-keygen")
	p.as("ada", "POST /branch_protections", Order{"rule_name": "main", "require_signed_commits": true}, nil)
	p.git(`git remote add drydock "$1" && git update-ref refs/remotes/drydock/main HEAD && git branch -q -u drydock/main`, p.clone)
	p.git(`git config user.name "Ada L" && git config user.email ada@example.com && git config gpg.format ssh && git config user.signingKey /missing`)
	config := Write(t, t.TempDir(), Files{"config": fmt.Sprintf("[credential %q]\nhelper = \"!f() { echo username=ada; echo password=%s; }; f\"\n", p.front, p.Tokens["ada"])})
	u := NewUser(t)
	u.Dir, u.Env = p.checkout, []string{"GIT_CONFIG_GLOBAL=" + filepath.Join(config, "config")}
	task := []string{"run", "Add a note.", "--agent", noting, "--check", "true", "--pr", "--json"}

	Contains(t, u.Drydock(task...).Want(run.Error, run.ReasonForge).Message, "main takes only signed commits")
	p.git("git config commit.gpgSign true")
	locked := u.Drydock(task...).Want(run.Error, run.ReasonForge)
	Contains(t, locked.Message, "signing failed")
	equal(t, "iterations", locked.Iterations, 0)
	p.git(`git config user.signingKey "$1"`, keyFile(t, p.Trusted))
	equal(t, "the commit", p.signedBy(u.Drydock(task...).Want(run.Passed, "").PRCommit), "{{Ada L ada@example.com} {Ada L ada@example.com} {true}}")
}

func requiredStatus(t *testing.T, p *project) {
	p.as("ada", "POST /branch_protections", Order{"rule_name": "main", "enable_status_check": true, "status_check_contexts": []string{"drydock"}, "block_admin_merge_override": true}, nil)
	s := p.serve()
	unverified := s.admin.Run(proposing(p.clone, "echo new >new", Order{"checks": Checks()})).Want(run.Unverified, "")
	equal(t, "its status", p.status(unverified.PRCommit), "[{drydock failure Not verified: the order had no checks}]")
	passed := s.admin.Run(proposing(p.clone, "echo tested >>notes; echo 'grep -q tested notes' >>test/check.sh", Order{"checks": Checks("sh -e test/check.sh")})).Want(run.Passed, "")
	equal(t, "its status", p.status(passed.PRCommit), "[{drydock success Passed, proven by 1 test}]")
	merge := func(number int) (answer string) {
		Eventually(t, "Gitea to look for conflicts", func() bool {
			status, body := p.Try(t, "ada", fmt.Sprintf("POST /repos/%s/pulls/%d/merge", p.name, number), Order{"Do": "merge"})
			answer = fmt.Sprint(status, " ", string(body))
			return !strings.Contains(answer, "try again later")
		})
		return answer
	}
	Contains(t, merge(1), "405 ", "required status checks")
	equal(t, "merging what passed", merge(2), "200 ")
}

func testingAnIntegration(t *testing.T, p *project) {
	s := p.serve()
	try := func(token string, patterns ...string) Result {
		flags := []string{"--type", "gitea", "--url", p.front, "--replace"}
		for _, pattern := range patterns {
			flags = append(flags, "--repo", pattern)
		}
		s.integrate(token, flags...)
		return s.admin.Drydock("integration", "test", "forge")
	}
	Contains(t, try(p.Tokens["bot"], p.name+"*").Stdout, "works, as bot, on "+p.name)
	refused(t, try(p.ReadOnlyToken, p.name+"*"), p.name+": it takes no push")
	refused(t, try(p.Tokens["bot"], p.name, "nobody/*"), "nobody/*: it matches no repository")

	second := p.name + "-2"
	p.Call(t, "ada", "POST /user/repos", Order{"name": strings.TrimPrefix(second, "ada/"), "private": true, "auto_init": true}, nil)
	p.Call(t, "ada", "PUT /repos/"+second+"/collaborators/bot", Order{"permission": "read"}, nil)
	refused(t, try(p.Tokens["bot"], p.name+"*"), "1 of the 2", second+": the credential cannot write")
	p.Call(t, "ada", "PATCH /repos/"+second, Order{"archived": true}, nil)
	equal(t, "with that one archived", try(p.Tokens["bot"], p.name+"*").Code, 0)
	p.as("ada", "PATCH ", Order{"has_pull_requests": false}, nil)
	refused(t, try(p.Tokens["bot"], p.name), "cannot open a pull request")
}

func wiringAWebhook(t *testing.T, p *project) {
	s := p.serve()
	added := s.admin.Drydock("trigger", "add", "issues", "--integration", "forge", "--preset", "issue-labeled", "--agent", "codex")
	Contains(t, added.Stdout+added.Stderr, "events   Issue Labeled, Issues\n", "drydock trigger webhook issues --create")
	Contains(t, s.admin.Must("trigger", "webhook", "issues", "--create"), "made in  "+p.name)
	p.as("ada", "POST /issues", Order{"title": "One"}, nil)
	s.awaitDelivery("issues", 1, "issue.opened", "the filter is false")

	Contains(t, s.admin.Must("trigger", "new-secret", "issues"), "secret   whsec_", "made in  "+p.name)
	p.as("ada", "POST /issues", Order{"title": "Two"}, nil)
	s.awaitDelivery("issues", 2, "issue.opened", "the filter is false")
	var hooks []struct{}
	p.as("ada", "GET /hooks", nil, &hooks)
	equal(t, "webhooks", len(hooks), 1)

	s.admin.Must("trigger", "add", "issues", "--integration", "forge", "--preset", "command", "--agent", "codex", "--replace")
	stale := s.admin.Drydock("trigger", "webhook", "issues")
	Contains(t, fmt.Sprint(stale.Code, stale.Stdout), "1webhook", "the trigger has changed")
	s.integrate(p.Tokens["eve"], "--type", "gitea", "--url", p.front, "--repo", p.name, "--replace")
	Contains(t, s.admin.Drydock("trigger", "webhook", "issues", "--create").Stdout, "may not manage its webhooks")
	refused(t, s.admin.Drydock("trigger", "webhook", "issues", "--create", "--repo", "ada/other"), "name one that matches")
}

func mendingCI(t *testing.T, p *project) {
	const workflow = "on: pull_request\njobs:\n  unit:\n    runs-on: any\n    steps: [{run: make}]\n"
	p.git(`mkdir -p .gitea/workflows && printf %s "$1" >.gitea/workflows/ci.yml && git add . && git commit -qm CI && git push -q`, workflow)
	s, ci := p.serve(), p.newRunner()
	p.hook(s, "mend", Order{"preset": "mend-ci", "mend": 1})
	first := s.admin.Run(proposing(p.clone, noting)).Want(run.Passed, "")

	ci.failNext("\x1b[31mFAIL: only in CI\x1b[0m")
	mended := s.Ended(AdminToken, s.awaitDelivery("mend", 1, `"started"`).Run, run.Passed)
	equal(t, "the pull request", mended.PRURL, first.PRURL)
	equal(t, "the prompt's last line", p.git(`git fetch -q && git show "origin/$1:notes" | tail -n 1`, first.PRBranch), "FAIL: only in CI")
	Lacks(t, p.comments(1)[0], "only in CI")

	ci.failNext("FAIL: again")
	s.awaitDelivery("mend", 1, "as often as the trigger allows")
}
