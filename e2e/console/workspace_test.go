package console_test

import (
	"regexp"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
)

func TestFromAnEmptyInstallToAWorkspacesHistory(t *testing.T) {
	t.Parallel()
	server := NewUser(t).Start("", "serve", "--listen=127.0.0.1:0", "--nats-listen=127.0.0.1:0", "--drain=0s")
	link := regexp.MustCompile(`(http://\S+)/console/#link=\w+`).FindStringSubmatch(server.Await("#link="))
	b := newBrowser(t, link[1])
	b.load(link[0])
	b.see("No run ended")
	Lacks(t, eval[string](b, "location.href"), "link")
	b.inspect("overview-empty")

	b.click("Workspaces")
	b.see("No workspaces yet")
	// By keyboard: the dialog opens at its first field, and gives the focus back.
	b.keys("\t\r")
	b.see("Create a template now")
	b.keys("\x1b")
	eval[bool](b, `user.until(() => !document.querySelector("dialog") && document.activeElement.matches("button:not([aria-disabled])"))`)
	b.keys("\r")
	b.see("Create a template now")
	b.keys("scratch")
	b.inspect("workspace-new")
	b.click("Create a template now")
	b.write("Name", "Shop floor")
	b.click("Add variable")
	b.write("Name of variable 1", "GREETING")
	b.write("Value of variable 1", "ahoy")
	b.click("Add init command")
	b.write("Command", "echo ready > init.txt")
	b.click("Add file")
	b.write("Path", "../notes.md")
	b.write("Content", "# Notes\n")
	b.click("Limits")
	b.write("Memory", "1Gi")

	// An error is shown at its field, and what was typed stays.
	b.expect(422)
	b.click("Create template")
	Contains(t, b.text(`[data-field="files[0].path"] .error`), "../notes.md")
	b.inspect("template-in-dialog")
	b.write("Path", "notes.md")
	b.click("Create template")
	b.click("Create workspace")
	b.see("scratch", "Running", "init.txt")

	b.click("notes.md")
	b.write("Content of notes.md", "# Notes\nFrom the editor.\n")
	b.click("Save")
	b.see("25 B")
	b.inspect("workspace-files")

	// A save does not quietly replace what something else has written since.
	eval[bool](b, `!!(await (await import("/console/assets/api.js")).send("PUT", "/v1/workspaces/scratch/files?path=notes.md", "theirs"))`)
	b.write("Content of notes.md", "# Notes\nFrom the editor.\nTwice.\n")
	b.expect(412)
	Contains(t, b.asked(true, func() { b.click("Save") }), "has been changed since you opened it")
	b.see("32 B")

	b.click("Terminal")
	b.see("End the shell")
	b.keys("echo $GREETING-$((6*7)) | tee made.txt; printf '\\e[38;2;255;138;61mcolour\\e[0m\\n'; cat notes.md\r")
	b.see("ahoy-42", "From the editor.")
	b.inspect("workspace-terminal")
	b.keys("exit\r")
	b.see("exit code 0")

	b.click("History")
	b.see("made.txt", "ahoy-42")
	b.inspect("workspace-history")
	b.click(b.text(".commits li:nth-child(2) .subject"))
	b.see("From the editor.")
	b.click("Restore to here")
	b.click("Restore")
	b.see("restore to", "deleted")
	b.click("Files")
	b.see("init.txt")
	Lacks(t, b.text(".browser"), "made.txt")

	b.click("Sessions")
	b.click("New session")
	b.write("Name", "helper")
	b.choose("Agent", "A shell command")
	b.write("Command", `echo "I was told: $DRYDOCK_PROMPT"`)
	b.click("Start session")
	b.write("Prompt", "tidy up")
	b.click("Send")
	b.see("I was told: tidy up")
	b.inspect("workspace-sessions")

	b.click("Fork")
	b.write("Name", "second")
	b.click("Create fork")
	b.see("second", "from ws_", "notes.md")
	b.click("Delete")
	b.expect(404) // Its page may ask for it once more.
	b.click("Delete workspace")
	b.see("New workspace", "scratch")
	Lacks(t, b.text("table"), "second")
	b.inspect("workspaces")

	b.click("Templates")
	b.see("Shop floor", "Create workspace from this template")
	b.inspect("templates")
	b.click("Edit Shop floor")
	b.see("Edit Shop floor")
	b.inspect("template-edit")
}

func TestASlowWorkspaceShowsItsPhaseAndARevokedTokenEndsItsTerminal(t *testing.T) {
	t.Parallel()
	address, open := gate(t)
	s := serve(t, address)
	want(t, s.Do(AdminToken, "PUT /v1/templates/slow", JSON(Order{"files": []Order{{"path": "slow.txt", "source": Order{"kind": "url", "url": "http://" + address}}}})), 200)
	token := s.Token("default", "submit")
	b := newBrowser(t, s.URL)
	b.signIn(token)
	b.click("Workspaces")
	b.click("New workspace")
	b.click("Create workspace")
	b.see("Pending", "Setting up")
	open()
	b.see("slow.txt")
	b.click("Terminal")
	b.see("End the shell")

	// This socket is none of the console's, so only the server can close it.
	eval[bool](b, `(window.shell = (await import("/console/assets/live.js")).attach(location.pathname.replace("/console", "/v1") + "/exec", {command: "echo up; sleep 100000"}, new AbortController().signal, () => (window.up = true)), user.until(() => window.up))`)
	b.expect(401)
	s.Remote(AdminToken).Must("token", "revoke", regexp.MustCompile(`tok_\w+`).FindString(s.Do(token, "GET /v1/session", "").Body))
	b.see("You are signed out")
	Contains(t, eval[string](b, "(await shell.exit).error"), "closed")
	b.inspect("sign-in")
}

func TestAFileIsUploadedRenamedAndVerified(t *testing.T) {
	t.Parallel()
	s := serve(t)
	const name = "ü &#+%41.bin"
	want(t, s.Do(AdminToken, "PUT /v1/templates/t", JSON(Order{
		"checks": Checks(`test "$(od -An -tx1 data/moved | xargs)" = "00 ff 0d 0a"`),
		"files":  []Order{{"path": "taken", "source": Order{"kind": "inline", "content": "x"}}},
	})), 200)
	want(t, s.Do(AdminToken, "POST /v1/workspaces", `{"template": "t", "name": "w"}`), 201)
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.open("/workspaces/w")
	b.see("taken")
	eval[bool](b, `((picked, input) => (picked.items.add(new File([new Uint8Array([0, 255, 13, 10])], %s)), input.files = picked.files, input.dispatchEvent(new Event("change"))))(
		new DataTransfer(), document.querySelector("input[type=file]"))`, name)
	b.see(name, "4 B")
	b.click(name)
	b.see("cannot be edited here")

	b.click("Rename " + name)
	b.write("New path", "taken")
	b.expect(409)
	b.click("Rename")
	b.see("exists")
	b.write("New path", "data/moved")
	b.click("Rename")
	b.see("No file is open")

	b.click("Suspend")
	b.see("Suspended")
	b.click("Verify")
	b.click("Start the run")
	b.see("Passed")
}
