package forges_test

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/run"
)

func TestFakes(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) (*fake, dialect){"github": fakeGitHub, "gitlab": fakeGitLab, "bitbucket": fakeBitbucket} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, d := start(t)
			s := newSite(t, f.url)
			s.integrate(f.token, append(d.flags, "--url", f.url, "--repo", "ACME/**")...)
			s.admin.Must("integration", "test", "forge", f.name)
			s.admin.Pipe("the-value", "secret", "set", "DEPLOY")
			o := template(noting + `; echo "secret: ${DEPLOY:+set}."; case "$DRYDOCK_PROMPT" in *cheat*) sed -i /start/d notes; printf '#!/bin/sh\n' >test/check.sh;; esac`)
			o["checks"], o["secrets"] = Checks("test/check.sh"), []Order{{"name": "DEPLOY"}}
			o["keep"] = "always"
			commands := s.addTrigger("commands", Order{"integration": "forge", "preset": "command", "order": o})
			reviews := s.addTrigger("reviews", Order{"integration": "forge", "preset": "review"})
			failures := s.addTrigger("failures", Order{"integration": "forge", "preset": "failed-ci", "order": o})
			mends := s.addTrigger("mends", Order{"integration": "forge", "preset": "mend-ci"})
			s.admin.Must("trigger", "webhook", "commands", "--create", "--repo", f.name)
			commands.Secret = wordAfter(s.admin.Must("trigger", "new-secret", "commands"), "secret   ", "\n")
			// deliver returns the function that sends an event to a trigger, and waits for what becomes of it.
			deliver := func(to api.Trigger) func(string, Order) api.Delivery {
				return func(event string, payload Order) (got api.Delivery) {
					body := JSON(payload)
					equal(t, "with another secret", s.Do("", "POST "+to.Hook, body, d.headers(event, "whsec_other", body)...).Status, 401)
					r := s.Do("", "POST "+to.Hook, body, d.headers(event, to.Secret, body)...)
					if err := json.Unmarshal([]byte(r.Body), &got); err != nil || r.Status != 202 {
						t.Fatal(r)
					}
					Eventually(t, "a decision", func() bool {
						got = s.awaitDelivery(to.Name, 1, got.ID)
						return got.Outcome != api.DeliveryPending && got.Outcome != api.DeliveryWaiting
					})
					return got
				}
			}
			ignored := func(got api.Delivery, why string) {
				t.Helper()
				Contains(t, got.Outcome+": "+got.Reason, "ignored: ", why)
			}

			ignored(deliver(commands)(d.command("eve", "/drydock go")), "no write access")
			ignored(deliver(commands)(d.command("bot", "/drydock go")), map[bool]string{true: "no write access", false: "own account"}[name == "bitbucket"])
			ignored(deliver(commands)(d.command("ada", "Shall we /drydock go")), "filter")
			long := "/drydock " + strings.Repeat("@all fixes #1 ", 8000)
			event, payload := d.command("ada", long)
			Contains(t, s.admin.Pipe(JSON(payload), "trigger", "test", "commands", "-", "--event", event).Stdout, f.url+"/"+f.name+".git")
			started := deliver(commands)(event, payload)
			equal(t, "a redelivery", deliver(commands)(event, payload).ID, started.ID)
			first := s.Ended(AdminToken, started.Run, run.Passed)
			equal(t, "the pull request", first.PRURL, f.url+"/pull/1")
			Contains(t, s.admin.Must("logs", first.ID), "secret: set.")
			s.Await("delivery answered")

			second := s.Ended(AdminToken, deliver(reviews)(d.review("ada", first.PRBranch, "cheat")).Run, run.NeedsReview)
			equal(t, "the branch", Sh(t, f.dir, `git rev-list --count "main..$1" && git show "$1:notes"`, first.PRBranch), "2\nfirst\nnotes:2: cheat")
			ignored(deliver(reviews)(d.review("ada", "theirs", "more")), "not about a pull request of Drydock's")
			ignored(deliver(reviews)(d.review("ada", run.BranchOf(run.NewID()), "more")), "no run that made the branch")

			ignored(deliver(failures)(d.failure("unit", first.PRBranch, second.PRCommit)), "own branch")
			fix := s.Ended(AdminToken, deliver(failures)(d.failure("unit", "main", first.BaseCommit)).Run, run.Passed)
			ignored(deliver(failures)(d.failure("lint", "main", first.BaseCommit)), "already started "+fix.ID)
			Contains(t, Sh(t, f.dir, `git show "$1:notes" | tail -n 1`, fix.PRBranch), "the log's end")

			ignored(deliver(mends)(d.failure("unit", first.PRBranch, first.PRCommit)), "not Drydock's last")
			mended := s.Ended(AdminToken, deliver(mends)(d.failure("unit", fix.PRBranch, fix.PRCommit)).Run, run.Passed)
			equal(t, "the branch that was mended", mended.PRBranch, fix.PRBranch)

			Sh(t, f.dir, `for ref in pull/999/head merge-requests/999/head pull-requests/999/from; do git update-ref refs/$ref main; done`)
			forked := s.Ended(AdminToken, deliver(commands)(d.fork("/drydock look")).Run, run.Passed)
			Contains(t, s.admin.Must("logs", forked.ID), "secret: .")
			s.admin.Must("workspace", "create", "--run", forked.ID, "--name", "fork")
			withSecret := Order{"command": "test ! -e key", "files": []Order{{"path": "key", "source": Order{"kind": "secret", "name": "DEPLOY"}}}}
			submitted := s.Do(AdminToken, "POST /v1/workspaces/fork/submit", JSON(Order{"checks": []Order{withSecret}}))
			s.Ended(AdminToken, path.Base(submitted.Header.Get("Location")), run.Passed)

			f.mu.Lock()
			defer f.mu.Unlock()
			equal(t, "pull requests, the first's base and draft, comments", fmt.Sprint(len(f.pulls), f.pulls[0].base, f.pulls[0].draft, len(f.comments[1]), len(f.comments[50])), "2maintrue 1 1")
			Contains(t, strings.Join(f.statuses, "\n"), first.PRCommit+" drydock succ", second.PRCommit+" drydock fail")
			equal(t, "webhooks", len(f.hooks), 1)
			Contains(t, JSON(f.hooks), s.URL+commands.Hook, commands.Secret)
			Lacks(t, f.pulls[1].body, "the log's end")
			Lacks(t, f.pulls[0].title+f.pulls[0].body, "@all", "#1")
		})
	}
}

func TestAnyOtherRemoteGetsABranch(t *testing.T) {
	t.Parallel()
	f := newFake(t, "srv/git/shop", "me")
	s := newSite(t, f.url)
	s.integrate(f.token, "--type", "git", "--url", f.url, "--username", "me", "--repo", "srv/git/*")
	clone := f.url + "/" + f.name + ".git"
	// A private submodule comes through the same integration, and an edit inside it cannot be published.
	Sh(t, t.TempDir(), `git clone -q "$1" . && git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),inner" &&
		printf '[submodule "inner"]\npath = inner\nurl = ../shop.git\n' >.gitmodules && git add .gitmodules && git commit -qm Inner && git push -q`, f.dir)
	r := s.admin.Run(proposing(clone, "cp inner/notes copy")).Want(run.Passed, "")
	equal(t, "the change", r.PRURL+Sh(t, f.dir, `git diff --name-status main "$1"`, r.PRBranch), "A\tcopy")
	r = s.admin.Run(proposing(clone, "echo more >>inner/notes")).Want(run.Error, run.ReasonForge)
	Contains(t, r.Message+r.Files()[run.PatchFile], "in the submodule inner", "+more")
	refused(t, s.admin.Run(proposing("", "true", Order{"workspaceSource": Order{"type": "url", "url": f.url + "/a.zip"}})), "no repository to push to")
}
