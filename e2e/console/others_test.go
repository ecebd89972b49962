package console_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
)

func TestAColleaguesChangeIsNotOverwrittenUnasked(t *testing.T) {
	t.Parallel()
	s, b := signedIn(t)
	b.expect(412)
	b.expect(404)
	want(t, s.Do(AdminToken, "PUT /v1/templates/shared", "{}"), 200)
	b.open("/templates/shared/edit")
	b.write("Description", "mine")
	want(t, s.Do(AdminToken, "PUT /v1/templates/shared", `{"description": "theirs"}`), 200)
	Contains(t, b.asked(false, func() { b.click("Save template") }), "has been changed since you opened it")
	b.see("has been changed since you read it")
	want(t, s.Do(AdminToken, "GET /v1/templates/shared", ""), 200, "theirs")
	want(t, s.Do(AdminToken, "DELETE /v1/templates/shared", ""), 204)
	Contains(t, b.asked(false, func() { b.click("Save template") }), "has been deleted since you opened it")
	b.see("has been deleted since you read it")
	want(t, s.Do(AdminToken, "GET /v1/templates/shared", ""), 404)
	b.asked(true, func() { b.click("Save template") })
	b.see("Create workspace from this template", "mine")

	b.open("/settings/secrets")
	b.click("Add a secret")
	b.write("Name", "KEY")
	b.write("Value", "mine")
	want(t, s.Do(AdminToken, "PUT /v1/secrets/KEY", "theirs"), 204)
	theirs := s.Do(AdminToken, "GET /v1/secrets/KEY", "").Header.Get("ETag")
	b.click("Save secret")
	Contains(t, b.text(`[data-field="name"] .error`), "exists already")
	want(t, s.Do(AdminToken, "DELETE /v1/secrets/KEY", "", "If-Match", theirs), 204)
}

func TestASessionThatAColleagueEndsIsShownAsEnded(t *testing.T) {
	t.Parallel()
	s, b := signedIn(t)
	started := want(t, s.Do(AdminToken, "POST /v1/workspaces/w/sessions", JSON(Order{"name": "first", "agent": Order{"type": "command", "command": "true"}})), 200)
	b.expect(404)
	b.open("/workspaces/w?tab=sessions")
	b.write("Prompt", "half a thought")
	want(t, s.Do(AdminToken, "DELETE /v1/workspaces/w/sessions/"+regexp.MustCompile(`ses_\w+`).FindString(started.Body), ""), 204)
	b.see("This session has been ended")
	b.holds("Prompt", "half a thought")

	b.click("New session")
	b.write("Name", "second")
	b.choose("Agent", "A shell command")
	b.write("Command", "true")
	b.click("Start session")
	b.see("Conversation with second")
}

func TestAListFollowsTheProjectThatIsSignedInTo(t *testing.T) {
	t.Parallel()
	source, forge := HostRepo(t, Files{"file": "one\n"})
	s := serve(t, forge)
	submit := func(token, task string) {
		s.Submit(token, Script("", "true", Order{"workspaceSource": source, "taskPrompt": task}))
	}
	other := s.Token("other", "submit")
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.open("/runs")
	submit(AdminToken, "Of the first project")
	b.see("Of the first project")

	_, link, _ := strings.Cut(strings.TrimSpace(s.Remote(other).Must("console")), "#")
	eval[string](b, "location.hash = %s", link)
	b.see("other\nsubmit")
	b.settle()
	submit(other, "Of the second project")
	b.see("Of the second project")
	Lacks(t, b.text("main"), "Of the first project")
}

// losingAnswers signs a browser in through a proxy that drops the answer to the next POST once it is told to.
func losingAnswers(t *testing.T, s *Server) (*browser, *atomic.Bool) {
	var loseAnswer atomic.Bool
	proxy := proxyTo(t, s.URL)
	lossy := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && loseAnswer.Swap(false) {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		proxy.ServeHTTP(w, r)
	})
	b := newBrowser(t, "http://"+lossy)
	b.expect(504)
	b.signIn(AdminToken)
	return b, &loseAnswer
}

func TestStartingAgainAfterALostAnswerStartsOneRun(t *testing.T) {
	t.Parallel()
	source, forge := HostRepo(t, Files{"file": "one\n"})
	s := serve(t, forge)
	b, loseAnswer := losingAnswers(t, s)
	runs := func(count int) {
		t.Helper()
		if got := strings.Count(s.Do(AdminToken, "GET /v1/runs", "").Body, `"title"`); got != count {
			t.Errorf("there are %d runs, want %d", got, count)
		}
	}
	b.open("/runs/new")
	b.write("Task", "Rename the field idempotencyKey: it is too long")
	b.write("Repository", source["repository"].(string))
	b.choose("Agent", "A shell command")
	b.write("Command", "echo two >file")
	b.click("Add check")
	b.write("Command", "grep two file")
	loseAnswer.Store(true)
	b.click("Start the run")
	b.see("The server is back now")
	b.click("Start the run")
	b.see("Passed")
	runs(1)

	first := b.text(".about")
	loseAnswer.Store(true)
	b.click("Run again")
	b.see("cannot be reached")
	b.click("Run again")
	eval[bool](b, "user.until(() => !document.body.innerText.includes(%s))", first)
	runs(2)
}

func TestALostAnswerDoublesNoWorkspaceAndNoPrompt(t *testing.T) {
	t.Parallel()
	s := serve(t)
	want(t, s.Do(AdminToken, "PUT /v1/templates/t", JSON(Order{"name": "Plain"})), 200)
	b, loseAnswer := losingAnswers(t, s)
	twice := func(button string) {
		t.Helper()
		loseAnswer.Store(true)
		b.click(button)
		b.see("The server is back now")
		b.click(button)
	}
	b.open("/workspaces")
	b.click("New workspace")
	b.write("Name", "w")
	b.click("Create workspace")
	b.see("Running")

	b.click("Fork")
	b.write("Name", "copy") // A second one would be refused for its name.
	twice("Create fork")
	b.see("from ws_")

	want(t, s.Do(AdminToken, "POST /v1/workspaces/w/sessions", JSON(Order{"agent": Order{"type": "command", "command": "true"}})), 200)
	b.open("/workspaces/w?tab=sessions")
	b.write("Prompt", "only once")
	twice("Send")
	eval[bool](b, "user.until(() => document.querySelector('textarea').value === '')")
	session := regexp.MustCompile(`ses_\w+`).FindString(s.Do(AdminToken, "GET /v1/workspaces/w/sessions", "").Body)
	prompts := want(t, s.Do(AdminToken, "GET /v1/workspaces/w/sessions/"+session+"/prompts", ""), 200, "only once")
	Lacks(t, prompts.Body, `"number":2`)
}

func TestAWorkspaceThatIsStillBeingCreatedIsNotAskedForAnew(t *testing.T) {
	t.Parallel()
	s := serve(t)
	want(t, s.Do(AdminToken, "PUT /v1/templates/t", JSON(Order{"initCommands": []string{"sleep 1000"}})), 200)
	proxy := proxyTo(t, s.URL)
	keys, givenUp := make(chan string, 3), make(chan *http.Request, 1)
	var timedOut atomic.Bool
	impatient := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || r.URL.Path != "/v1/workspaces" {
			proxy.ServeHTTP(w, r)
			return
		}
		keys <- r.Header.Get("Idempotency-Key")
		if timedOut.Swap(true) {
			proxy.ServeHTTP(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		goesOn := r.Clone(t.Context())
		goesOn.Body = io.NopCloser(bytes.NewReader(body))
		givenUp <- goesOn
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	b := newBrowser(t, "http://"+impatient)
	b.expect(504)
	b.expect(409)
	b.signIn(AdminToken)
	b.open("/workspaces")
	b.click("New workspace")
	b.click("Create workspace")
	b.see("The server is back now")
	go proxy.ServeHTTP(httptest.NewRecorder(), <-givenUp) // Only now, or a slow page would find the workspace and go to it.
	Eventually(t, "the workspace's record", func() bool { return strings.Contains(s.Do(AdminToken, "GET /v1/workspaces", "").Body, "ws_") })
	b.click("Create workspace")
	b.see("is still creating")
	b.click("Create workspace")
	if first, second, third := <-keys, <-keys, <-keys; second != first || third != first {
		t.Errorf("the keys were %s, %s and %s", first, second, third)
	}
}
