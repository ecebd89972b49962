package console_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestAPageSaysWhenItHasNoWordFromTheServer(t *testing.T) {
	t.Parallel()
	source, forge := HostRepo(t, Files{"file": "one\n"})
	s := serve(t, forge)
	r := s.Submit(AdminToken, Script("", "echo at work; sleep 100000", Order{"workspaceSource": source, "taskPrompt": "Wait for ever"}))
	b := newBrowser(t, s.URL)
	b.expect(502)
	b.expected = append(b.expected, "establish a connection", "was interrupted") // Firefox's words for a socket.
	b.signIn(AdminToken)
	other := b.newWindow()
	other.open("/settings/secrets")
	b.open("/runs/" + r.ID)
	b.see("The agent is working", "at work")

	s.Stop(syscall.SIGKILL)
	b.see("Not known", "It was executing when the server last answered", "The server cannot be reached. This page may be out of date")
	Lacks(t, b.text("main"), "The agent is working")
	b.inspect("run-unheard")
	other.click("Runs")
	other.see("Runs", "The server cannot be reached")
	other.click("Templates")
	other.see("This page could not be shown")
	timeline := func() string {
		return eval[string](b, `((place) => new Promise((resolve) => new MutationObserver(() => resolve(place.innerText)).observe(place, {childList: true})))(document.querySelector(".timeline").parentNode)`)
	}
	if before, after := timeline(), timeline(); before != after {
		t.Errorf("the clock went on from %q to %q", before, after)
	}
	s.Restart()
	other.see("go-service")
	eval[bool](b, `user.until(() => !/Not known|out of date|cannot be reached/.test(document.body.innerText))`)
}

func TestARunsPageClaimsOnlyWhatHappened(t *testing.T) {
	t.Parallel()
	source, forge := HostRepo(t, Files{"file": "one\n"})
	s := serve(t, forge)
	silent := s.Submit(AdminToken, Script("", "echo two >file", Order{"workspaceSource": source, "checks": Checks("true")}))
	gaveUp := s.Submit(AdminToken, Script("", "grep -q two file && sleep 100000; echo two >file", Order{"workspaceSource": source, "checks": Checks("grep one file"), "maxIterations": 2}))
	listing := artifact(t, s, run.TestsFile, JSON(Order{"checks": []Order{{"name": "unit", "tests": []Order{
		{"name": "mended", "status": "passed", "baseline": "failed"}, {"name": "edited", "status": "passed", "baseline": "failed"},
		{"name": "loud", "status": "failed", "baseline": "failed", "output": strings.Repeat("want 1, got 2; ", 20)},
	}}}}))
	edited := seed(t, s, 1, func(_ int, r *run.Run) {
		r.Status, r.Iterations, r.Artifacts = run.NeedsReview, 1, []run.Artifact{listing}
		r.Checks = []run.Check{{Name: "unit", Status: run.Passed, Tests: &run.Tests{Passed: 2, Fixed: run.Names{Count: 1, Names: []string{"mended"}}}}}
	})
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)

	s.Ended(AdminToken, silent.ID, run.Passed)
	b.open("/runs/" + silent.ID + "?tab=transcript")
	Lacks(t, strings.ToLower(b.text("main")), "no agent")

	b.open("/runs/" + gaveUp.ID)
	b.see("Agent 2", "sent back")
	b.click("Cancel run")
	b.click("Stop it")
	b.see("Canceled", "Run again")
	b.click("Tests")
	b.settle()
	Lacks(t, b.text("main"), "No checks ran")

	b.open("/runs/" + edited + "?tab=tests")
	Contains(t, strings.Join(strings.Fields(b.text(".tests")), " "), "edited Passes as edited", "mended Fixed")
	b.click("loud")
	b.inspect("run-edited-tests")
	b.resize(390)
	if width := eval[int](b, `document.querySelector(".tests pre").clientWidth`); width < 300 {
		t.Errorf("on a phone, a test's output is %d pixels wide", width)
	}
}

func TestTheOverviewShowsABadDayAndLeavesOutTheQueue(t *testing.T) {
	t.Parallel()
	s := serve(t)
	add := func(status run.Status, age time.Duration) {
		seed(t, s, 1, func(_ int, r *run.Run) {
			r.Status, r.CreatedAt, r.TimingsMs = status, time.Now().Add(-age), map[string]int64{"queue": 600_000, "total": 604_000}
		})
	}
	add(run.Failed, 72*time.Hour)
	add(run.Error, 72*time.Hour)
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.see("4.0 s")
	const passRate = ".halves > :nth-child(2)"
	eval[bool](b, `document.querySelector(%s).open = true`, passRate+" details")
	Contains(t, b.text(passRate+" tbody"), "0%")
	add(run.Passed, 24*time.Hour)
	eval[bool](b, `user.until(() => document.querySelector(%s)?.innerText.includes("100%%"))`, passRate+" details[open] tbody")
}

func TestAnOperatorsTokenIsCalledThat(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, serve(t).URL)
	b.signIn(AdminToken)
	b.open("/settings/tokens")
	b.see("admin of every project")
	b.click("Create a token")
	b.choose("Scope", "admin")
	b.see("It controls the whole server")
	b.write("Project", "shop")
	Lacks(t, b.text("form"), "It controls the whole server")
}

func TestMessagesSpeakOfTheConsole(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, serve(t).URL)
	b.expect(422)
	b.signIn(AdminToken)
	refusal := func(path string, body Order) string {
		return eval[string](b, `(await import("/console/assets/api.js")).send("POST", %s, %s).catch((error) => JSON.stringify([error.message, error.errors]))`, path, body)
	}
	secret := refusal("/v1/templates", Order{"id": "t", "files": []Order{{"path": "a", "source": Order{"kind": "secret", "name": "KEY"}}}})
	Contains(t, secret, "store it under Settings, Secrets")
	missing := refusal("/v1/tokens", Order{"scope": "read"})
	Contains(t, missing, "name: required")
	Lacks(t, secret+missing, "drydock", "body")
}
