package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	. "github.com/drydock/drydock/e2e/harness"
)

func TestEditingATriggerKeepsWhatItsURLsHide(t *testing.T) {
	t.Parallel()
	asked := make(chan string, 100)
	files := listen(t, func(w http.ResponseWriter, r *http.Request) {
		asked <- r.URL.RawQuery
		w.WriteHeader(http.StatusNotFound)
	})
	s := serve(t, files)
	o := Script("", "true", Order{"workspaceSource": Order{"type": "url", "url": "http://" + files + "/a.zip?signature=hidden"}})
	want(t, s.Do(AdminToken, "PUT /v1/triggers/t", JSON(Order{"kind": "standard", "secret": "whsec_c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0", "order": o})), 200)
	shown := want(t, s.Do(AdminToken, "GET /v1/triggers/t", ""), 200).Body
	Lacks(t, shown+want(t, s.Do(AdminToken, "PUT /v1/triggers/t?edited=true", shown), 200).Body, "hidden")

	hook, err := standardwebhooks.NewWebhook("whsec_c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Now()
	signature, _ := hook.Sign("1", now, []byte("{}"))
	want(t, s.Do("", "POST /hooks/default.t", "{}", "Webhook-Id", "1", "Webhook-Timestamp", fmt.Sprint(now.Unix()), "Webhook-Signature", signature), 202)
	Contains(t, <-asked, "signature=hidden")
}

func TestSettings(t *testing.T) {
	t.Parallel()
	forge := listen(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{"/api/v1/user": `{"id": 1, "login": "bot"}`, "/api/v1/user/repos": `[{"full_name": "shop/web"}, {"full_name": "shop/api"}]`}[r.URL.Path])
	})
	s := serve(t, forge)
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.click("Settings")
	b.see("No integrations yet")
	b.click("Connect a git provider")
	b.choose("Provider", "Gitea")
	b.write("Address", "http://"+forge)
	b.write("Access token", "the-forges-token")
	b.click("Choose from the forge")
	b.click("shop/web")
	b.inspect("settings-connect")
	b.click("Connect")
	b.see("Gitea at", "shop/web")
	b.click("Repositories gitea")
	b.write("Repositories", "shop/*")
	b.click("Save")
	b.see("Gitea at", "shop/*")
	b.expect(424)
	b.click("Test gitea")
	b.see("works on 0 of the 2 repositories")
	b.inspect("settings-integrations")

	b.click("Providers")
	b.click("Add a provider")
	b.write("ID", "big-disk")
	b.choose("Type", "kubernetes")
	b.see("Namespace")
	Lacks(t, b.text("form"), "Root path")
	b.inspect("settings-provider")
	b.choose("Type", "local")
	b.write("Root path", t.TempDir())
	b.click("Save provider")
	b.see("Where sandboxes run", "big-disk")
	b.inspect("settings-providers")

	b.click("Secrets")
	b.click("Add a secret")
	b.write("Name", "NPM_TOKEN")
	b.write("Value", "the-secrets-value\n")
	b.click("Save secret")
	b.see("Replace", "NPM_TOKEN")
	b.inspect("settings-secrets")

	b.click("Documents")
	b.click("Add a document")
	b.write("ID", "style-guide")
	b.write("Or its text", "Short lines.")
	b.click("Save document")
	b.see("style-guide", "12 B")
	b.inspect("settings-documents")

	want(t, s.Do(AdminToken, "POST /v1/providers", JSON(Order{"id": "engine", "type": "docker", "host": "unix://" + t.TempDir() + "/unused.sock"})), 200)

	// A template with a file from each of the four sources.
	b.open("/templates/new")
	b.write("Name", "Four files")
	b.choose("Provider", "engine")
	b.see("Dockerfile", "Registry secret")
	Lacks(t, b.text("form"), "Base path", "PVC size")
	b.inspect("template-docker")
	b.choose("Provider", "big-disk")
	b.write("Base path", "team")
	for _, f := range [][3]string{{"Text", "Content", "text"}, {"A URL", "URL", "http://" + forge + "/file"}, {"A document", "Document", "style-guide"}, {"A secret", "Secret", "NPM_TOKEN"}} {
		b.click("Add file")
		b.write("Path", f[1])
		if b.choose("From", f[0]); f[1] == "Document" || f[1] == "Secret" {
			b.choose(f[1], f[2])
		} else {
			b.write(f[1], f[2])
		}
	}
	b.click("Create template")
	b.see("Create workspace from this template", "Four files")
	want(t, s.Do(AdminToken, "GET /v1/templates/four-files", ""), 200, `"providerId":"big-disk"`, `"basePath":"team"`, `"content":"text"`, forge+`/file"`, `"id":"style-guide"`, `"name":"NPM_TOKEN"`)

	b.open("/settings/triggers")
	b.click("Add a trigger")
	b.write("Name", "issues")
	b.choose("Agent", "A shell command")
	b.write("Command", "true")
	b.inspect("settings-trigger")
	b.click("Save trigger")
	b.see("Copy it now", "/hooks/")
	b.click("Done")
	b.click("Edit issues")
	b.click("Save trigger")
	b.see("Latest delivery")
	b.click("Add a trigger")
	b.write("Name", "nightly")
	b.choose("Set off by", "A schedule")
	b.write("Schedule", "0 0 29 2 *")
	b.write("Task", "Update the dependencies")
	b.write("Repository", "http://"+forge+"/shop/web.git")
	b.click("Save trigger")
	b.see("Latest delivery", "Scheduled")
	b.inspect("settings-triggers")
	b.click("Deliveries nightly")
	b.see("Recent deliveries", "Scheduled")
	b.inspect("settings-deliveries")
	b.keys("\x1b")

	b.click("Tokens")
	b.click("Create a token")
	b.write("What it is for", "Dashboard")
	b.choose("Scope", "read")
	b.click("Create token")
	reader := strings.TrimSpace(b.text(".copyable code"))
	b.click("Done")
	b.see("Dashboard", "this session")
	b.inspect("settings-tokens")

	// A reader is offered nothing that it may not do, and is refused it all the same.
	b.click("Sign out")
	b.see("You are signed out")
	b.signIn(reader)
	Lacks(t, b.text("main"), "New run", "Workers")
	b.open("/settings/secrets")
	Lacks(t, b.text("main"), "Add a secret", "Delete", "Tokens")
	b.expect(403)
	Contains(t, eval[string](b, `(await import("/console/assets/api.js")).send("DELETE", "/v1/secrets/NPM_TOKEN").catch((error) => error.message)`), "needs a token with the scope admin")
}
