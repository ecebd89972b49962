package console_test

import (
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
)

func TestTheTriggerFormKeepsWhatIsTyped(t *testing.T) {
	t.Parallel()
	s := serve(t)
	want(t, s.Do(AdminToken, "PUT /v1/integrations/hub", JSON(Order{"type": "github", "repositories": []string{"acme/*"}, "token": "t"})), 200)
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.open("/settings/triggers")
	b.click("Add a trigger")
	b.write("Name", "reviews")
	b.write("Task", "Mind the style")
	b.click("Add check")
	b.write("Command", "make test")
	b.choose("Set off by", "A schedule")
	b.write("Schedule", "@daily")
	Contains(t, b.value("Task")+"|"+b.value("Command"), "Mind the style|make test")
	b.choose("Set off by", "A git provider")
	b.choose("When", "A review of Drydock's pull request")
	b.click("Save trigger")
	b.see("Copy it now", "Pull request reviews")
	secret := b.text(".field + .field .copyable code")
	b.write("Repositories", "acme/shop")
	b.click("Replace the secret")
	b.click("Replace")
	eval[bool](b, "user.until(() => !document.body.innerText.includes(%s))", secret)
	b.holds("Repositories", "acme/shop")
	b.asked(true, func() { b.click("Done") })
	Lacks(t, want(t, s.Do(AdminToken, "GET /v1/triggers/reviews", ""), 200, "Mind the style").Body, "make test", "@daily")

	b.click("Edit reviews")
	b.write("Task", "Mine")
	want(t, s.Do(AdminToken, "PUT /v1/triggers/reviews", JSON(Order{"integration": "hub", "preset": "mend-ci"})), 200)
	b.expect(412)
	Contains(t, b.asked(false, func() { b.click("Save trigger") }), "has been changed since you opened it")
	want(t, s.Do(AdminToken, "GET /v1/triggers/reviews", ""), 200, `"mend":2`)
}

func TestWhatBecameOfDeliveries(t *testing.T) {
	t.Parallel()
	s := serve(t)
	o := Script("", "true", Order{"workspaceSource": Order{"type": "git", "repository": "https://example.com/a/b"}, "secrets": []Order{{"name": "MISSING"}}})
	want(t, s.Do(AdminToken, "PUT /v1/triggers/often", JSON(Order{"schedule": "* * * * * *", "order": o})), 200)
	want(t, s.Do(AdminToken, "PUT /v1/triggers/alerts", JSON(Order{"kind": "standard", "order": o})), 200)
	want(t, s.Do("", "POST /hooks/default.alerts", "{}"), 401)
	Eventually(t, "the schedule to fail", func() bool {
		return strings.Contains(s.Do(AdminToken, "GET /v1/triggers/often/deliveries", "").Body, `"failed"`)
	})
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.open("/settings/triggers")
	b.see("Failed", "Refused")
	b.click("Deliveries alerts")
	b.see("Webhook", "the signature is missing, wrong or too old")
	Lacks(t, b.text("table"), "Schedule")
}

func TestConnectingAndWiringGitea(t *testing.T) {
	t.Parallel()
	g := StartGitea(t)
	repository := g.Host(t, Repo(t, Files{"file": "one\n"}))
	s := serve(t, strings.TrimPrefix(g.URL, "http://"))
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.open("/settings/integrations")
	b.click("Connect a git provider")
	b.choose("Provider", "Gitea")
	b.write("Address", g.URL)
	b.write("Access token", g.ReadOnlyToken)
	b.click("Choose from the forge")
	b.click(repository)
	b.write("Filter repositories", "ada")
	b.keys("\r")
	b.click("Connect") // Enter has left the dialog open.
	b.expect(424)
	b.click("Test gitea")
	b.see(repository + ": it takes no push")
	b.click("Credential gitea")
	b.write("Access token", g.Tokens["bot"])
	b.click("Save")
	b.see("Gitea at")
	b.click("Test gitea")
	b.see("It works, as bot", "on "+repository)

	b.click("Triggers")
	b.click("Add a trigger")
	b.write("Name", "issues")
	b.click("Save trigger")
	b.see("Issue Labeled")
	b.write("This server's address", s.URL) // The forge would not trust a test's TLS proxy.
	b.click("Create the webhook")
	b.see("Made in " + repository)
	b.inspect("settings-webhook")
	b.click("Done")
	b.click("Webhook issues")
	b.click("Replace the secret")
	b.click("Replace")
	b.see("whsec_", "Made in "+repository)
	b.click("Done")
	g.Call(t, "ada", "POST /repos/"+repository+"/issues", Order{"title": "One"}, nil)
	Eventually(t, "a delivery with the new secret", func() bool {
		return strings.Contains(s.Do(AdminToken, "GET /v1/triggers/issues/deliveries", "").Body, "issue.opened")
	})

	b.click("Integrations")
	b.expect(409)
	b.click("Delete gitea")
	b.click("Delete")
	b.see("in use by the trigger issues")
}
