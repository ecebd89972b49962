package console_test

import (
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
)

// signedIn starts a server with the workspace w, and a browser.
func signedIn(t *testing.T, addresses ...string) (*Server, *browser) {
	s := serve(t, addresses...)
	files := []Order{{"path": "data.json", "source": Order{"kind": "inline", "content": "{}\n"}}}
	want(t, s.Do(AdminToken, "PUT /v1/templates/t", JSON(Order{"name": "Plain", "files": files, "checks": Checks("grep edited data.json")})), 200)
	want(t, s.Do(AdminToken, "POST /v1/workspaces", `{"template": "t", "name": "w"}`), 201)
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	return s, b
}

func (b *browser) holds(label, want string) {
	b.t.Helper()
	if got := b.value(label); got != want {
		b.t.Errorf("%s holds %q, want %q", label, got, want)
	}
}

func TestAFormKeepsWhatIsTypedOrAsks(t *testing.T) {
	t.Parallel()
	s, b := signedIn(t)
	b.open("/runs/new")
	b.write("Task", "A second thought")
	b.write("Task", "")
	b.click("Suites") // Nothing is left of what was typed, so nothing is asked.
	b.see("No suites yet")
	b.click("Runs")
	b.click("New run")
	b.write("Task", "A long thought")
	Contains(t, b.asked(false, func() { b.click("Templates") }), "not saved", "Leave this page?")
	b.asked(false, func() { eval[bool](b, "history.back()") })
	b.asked(false, func() { b.click("Sign out") })

	// A choice that hides fields keeps their values.
	b.write("Repository", "https://git.example.com/shop.git")
	b.choose("Agent", "A shell command")
	b.write("Command", "my script")
	b.choose("Agent", "Another")
	b.write("Its name", "ours")
	b.choose("Agent", "Codex")
	b.choose("Source", "An archive")
	b.click("Open a pull request")
	b.write("Title", "My title")
	b.click("Open a pull request")
	Lacks(t, b.text(".code-block"), "my script", "shop.git", "My title")
	b.choose("Agent", "Another")
	b.holds("Its name", "ours")
	b.choose("Agent", "A shell command")
	b.choose("Source", "A git repository")
	b.click("Open a pull request")
	Contains(t, b.text(".code-block"), "command: my script", "shop.git", "My title")

	// Pasted lines stay lines, in any field.
	const lines = "cd web\nnpm ci\nnpm run build"
	b.click("Environment")
	b.click("Add init command")
	b.paste("Command", lines)
	b.holds("Command", lines)
	b.click("Add variable")
	b.write("Name of variable 1", "KEY")
	b.paste("Value of variable 1", "one\ntwo")
	b.holds("Value of variable 1", "one\ntwo")
	Contains(t, b.text(".code-block"), "KEY: |-", "- |-")

	b.click("Edit as YAML")
	b.asked(false, func() { b.click("Templates") })
	b.write("order.yaml", "taskPrompt: other")
	b.asked(true, func() { b.click("Cancel") })
	b.holds("Task", "A long thought")
	b.asked(true, func() { b.click("Settings") })

	b.click("Secrets")
	b.click("Add a secret")
	b.write("Value", "typed once")
	for range 3 { // A browser of its own accord closes a dialog at the second.
		b.asked(false, func() { b.keys("\x1b") })
	}
	b.asked(false, func() { b.click("Close") })
	b.holds("Value", "typed once")
	b.asked(true, func() { b.click("Cancel") })
	b.see("No secrets yet")

	// A reader is told before the form, and not after it.
	b.click("Sign out")
	b.see("You are signed out")
	b.signIn(s.Token("default", "read"))
	for _, form := range []string{"/runs/new", "/templates/new", "/templates/t/edit"} {
		b.open(form)
		b.see("Not allowed", "This needs a token with the scope")
	}
}

func TestSigningInAgainKeepsTheForm(t *testing.T) {
	t.Parallel()
	s := serve(t)
	token := s.Token("default", "admin")
	b := newBrowser(t, s.URL)
	b.signIn(token)
	b.open("/templates/new")
	b.write("Name", "Typed with care")
	s.Remote(AdminToken).Must("token", "revoke", regexp.MustCompile(`tok_\w+`).FindString(s.Do(token, "GET /v1/session", "").Body))
	b.expect(401)
	b.click("Create template")
	b.see("You are signed out", "What you have typed is kept")
	b.inspect("sign-in-again")
	b.write("Token", s.Token("other", "admin"))
	b.click("Sign in")
	b.see("You signed in to the project other", "sign in to the project default")

	// Another window will do.
	b.newWindow().load(strings.TrimSpace(s.Remote(AdminToken).Must("console")))
	b.holds("Name", "Typed with care")
	b.click("Create template")
	b.see("Create workspace from this template", "Typed with care")
	want(t, s.Do(AdminToken, "GET /v1/templates/typed-with-care", ""), 200)
}

func TestLeavingAFormAfterItsSessionHasEndedLeadsToSigningIn(t *testing.T) {
	t.Parallel()
	s := serve(t)
	b := newBrowser(t, s.URL)
	b.expect(401)
	for _, leave := range []func(){
		func() { b.asked(true, func() { b.click("Settings") }) },
		func() {
			b.click("Create template")
			b.see("What you have typed is kept")
			b.asked(true, func() { eval[bool](b, "history.back()") })
		},
	} {
		token := s.Token("default", "admin")
		b.signIn(token)
		b.click("Templates")
		b.click("New template")
		b.write("Name", "Given up")
		s.Remote(AdminToken).Must("token", "revoke", regexp.MustCompile(`tok_\w+`).FindString(s.Do(token, "GET /v1/session", "").Body))
		leave()
		Contains(t, b.text("main.sign-in"), "You are signed out")
	}
}

// slowProxy stands before a server. After hold, the requests with that method and path wait until release is called.
func slowProxy(t *testing.T, server string) (address string, hold func(route string) (release func())) {
	var gates sync.Map
	proxy := proxyTo(t, server)
	address = "http://" + listen(t, func(w http.ResponseWriter, r *http.Request) {
		if opened, held := gates.Load(r.Method + " " + r.URL.Path); held {
			select {
			case <-opened.(chan struct{}):
			case <-t.Context().Done():
			}
		}
		proxy.ServeHTTP(w, r)
	})
	return address, func(route string) func() {
		opened := make(chan struct{})
		gates.Store(route, opened)
		return func() { close(opened) }
	}
}

func TestASlowAnswerTakesNoTypingWithIt(t *testing.T) {
	t.Parallel()
	s := serve(t)
	address, hold := slowProxy(t, s.URL)
	b := newBrowser(t, address)
	b.signIn(AdminToken)

	// A form takes nothing while it is being saved.
	b.open("/settings/secrets")
	b.click("Add a secret")
	b.write("Value", "sent")
	b.write("Name", "KEY")
	release := hold("PUT /v1/secrets/KEY")
	b.keys("\rlate")
	b.holds("Name", "KEY")

	// The end of that save leaves alone the page that has been opened since.
	b.asked(true, func() { b.click("Close") })
	b.click("Templates")
	b.click("New template")
	b.write("Name", "Meanwhile")
	release()
	eval[bool](b, `user.until(() => performance.getEntriesByName(location.origin + "/v1/secrets/KEY").length)`)
	eval[bool](b, `(await import("/console/assets/router.js")).refresh()`) // The save's own may be yet to come.
	b.holds("Name", "Meanwhile")

	// Nor does a page take any once it is being left.
	release = hold("GET /v1/suites")
	b.asked(true, func() { b.click("Suites") })
	if eval[bool](b, `((box) => (box.focus(), box === document.activeElement))(document.querySelector("main input"))`) {
		t.Error("a form that is about to go can be typed in")
	}
	release()
	b.see("No suites yet")
}

func TestAnEditorsTextIsNotLeftBehind(t *testing.T) {
	t.Parallel()
	s, b := signedIn(t)
	b.open("/workspaces/w")
	b.expect(412)
	b.expect(422)
	b.click("New file")
	for path, refusal := range map[string]string{"data.json/": "names a directory", "data.json": "exists already", "./data.json": "exists already"} {
		b.write("Path", path)
		b.click("Create file")
		b.see(path + `" ` + refusal)
	}
	b.asked(true, func() { b.click("Cancel") })
	b.click("data.json")
	b.holds("Content of data.json", "{}\n")

	b.write("Content of data.json", "edited")
	b.click("Delete data.json")
	b.see("Your edits to data.json are not saved")
	b.click("Cancel")
	b.click("History")
	b.asked(false, func() { b.click("Runs") })
	b.click("Verify")
	b.click("Save and go on")
	b.click("Start the run")
	b.see("Passed")

	b.open("/workspaces/w")
	b.click("data.json")
	b.write("Content of data.json", "edited for the fork")
	b.click("Fork")
	b.click("Save and go on")
	b.write("Name", "second")
	b.click("Create fork")
	b.see("from ws_")
	want(t, s.Do(AdminToken, "GET /v1/workspaces/second/files?path=data.json", ""), 200, "edited for the fork")
}

func TestAWorkspaceOfARepositoryNeedsNoTemplate(t *testing.T) {
	t.Parallel()
	source, forge := HostRepo(t, Files{"data.json": "the repository's\n"})
	s, b := signedIn(t, forge)
	b.open("/workspaces")
	b.click("New workspace")
	b.write("Name", "plain")
	b.holds("Template", "t")
	b.write("Repository", source["repository"].(string))
	b.holds("Template", "")
	b.click("Create workspace")
	b.see("Running", "data.json")
	want(t, s.Do(AdminToken, "GET /v1/workspaces/plain/files?path=data.json", ""), 200, "the repository's")

	files := []Order{{"path": "team", "source": Order{"kind": "inline", "content": "{{team}}"}}}
	want(t, s.Do(AdminToken, "PUT /v1/templates/v", JSON(Order{"name": "Varied", "files": files, "variables": []Order{{"name": "team", "default": "nobody"}}})), 200)
	b.click("Workspaces")
	b.click("New workspace")
	b.write("Name", "varied")
	b.choose("Template", "Varied")
	b.write("team", "billing")
	b.write("Repository", source["repository"].(string))
	b.see("replace those of the repository")
	b.inspect("workspace-from-git")
	b.click("Create workspace")
	b.see("Running", "data.json", "team")
	want(t, s.Do(AdminToken, "GET /v1/workspaces/varied/files?path=team", ""), 200, "billing")
}

func TestATurnOutlastsThePage(t *testing.T) {
	t.Parallel()
	s, b := signedIn(t)
	b.open("/workspaces/w")
	b.click("data.json")
	b.write("Content of data.json", "mine")
	b.click("Sessions")
	b.click("New session")
	b.write("Name", "helper")
	b.choose("Agent", "A shell command")
	b.write("Command", `echo "$DRYDOCK_PROMPT" >data.json; echo "began $DRYDOCK_PROMPT"; until test -e go; do sleep 0.1; done; rm go; echo "ended $DRYDOCK_PROMPT"`)
	b.click("Start session")
	b.write("Prompt", "first")
	b.click("Send")
	b.see("began first", "Working")

	b.click("Files")
	b.expect(412)
	b.asked(false, func() { b.click("Save") })
	want(t, s.Do(AdminToken, "GET /v1/workspaces/w/files?path=data.json", ""), 200, "first")
	b.asked(true, func() { b.click("Runs") })
	b.see("No runs yet")
	want(t, s.Do(AdminToken, "PUT /v1/workspaces/w/files?path=go", ""), 200)
	b.open("/workspaces/w?tab=sessions")
	b.see("began first", "ended first")

	b.write("Prompt", "second")
	b.click("Send")
	b.see("began second")
	b.inspect("workspace-conversation")
	b.expect(409)
	b.click("Suspend")
	b.see("the turn of helper")
	b.click("Stop it and suspend")
	b.see("The workspace is suspended")
	want(t, s.Do(AdminToken, "GET /v1/workspaces/w", ""), 200, `"phase":"suspended"`)
	b.click("Wake it")
	b.see("The agent did not finish: the workspace was suspended")
	b.click("History")
	b.see("(unfinished) prompt second")
	Contains(t, b.text(".commits"), "\nprompt first") // Its work was committed in mid-turn, and then its end.
}
