package forges_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/forge/callback"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/run"
)

func TestStandardWebhook(t *testing.T) {
	t.Parallel()
	f := newFake(t, "acme/shop", "x-access-token")
	s := newSite(t, f.url)
	s.integrate(f.token, "--type", "git", "--url", f.url, "--repo", "acme/*")
	fields := Order{"kind": "standard", "integration": "forge", "filter": "payload.data.level >= 2", "order": Script("", noting, Order{
		"taskPrompt": "${{ payload.data.text }}", "workspaceSource": Order{"type": "git", "repository": f.url + "/${{ payload.data.repo }}.git"},
	})}
	added := s.addTrigger("failing", fields)
	signer, _ := callback.Signer([]byte(added.Secret))
	post := func(id string, at time.Time, body string) Response {
		signature, _ := signer.Sign(id, at, []byte(body))
		return s.Do("", "POST "+added.Hook, body, "Webhook-Id", id, "Webhook-Timestamp", strconv.FormatInt(at.Unix(), 10), "Webhook-Signature", signature, "Expect", "100-continue")
	}
	const text = `"}, "checks": [], "x": {"$(id) ${{ payload }}`
	alert := func(repo string, level int) string {
		return JSON(Order{"type": "alert", "data": Order{"text": text, "repo": repo, "level": level}})
	}
	equal(t, "unsigned", s.Do("", "POST "+added.Hook, alert(f.name, 2)).Status, 401)
	equal(t, "old", post("a", time.Now().Add(-time.Hour), alert(f.name, 2)).Status, 401)
	equal(t, "nested", post("a", time.Now(), `{"a":`+strings.Repeat("[", 1e6)).Status, 422)
	equal(t, "large", post("a", time.Now(), strings.Repeat(" ", 5<<20)).Status, 413)
	equal(t, "another project's", s.Do("", "POST /hooks/other.failing", "{}").Status, 404)

	post("a", time.Now(), alert(f.name, 2))
	r := s.Ended(AdminToken, s.awaitDelivery("failing", 1, `"started"`).Run, run.Passed)
	Contains(t, s.admin.Must("diff", r.ID), "+"+text)
	Contains(t, post("a", time.Now().Add(time.Second), alert(f.name, 2)).Body, r.ID)
	post("b", time.Now(), alert(f.name, 1))
	s.awaitDelivery("failing", 1, "the filter is false")
	post("c", time.Now(), alert("acme/../other/shop", 2))
	s.awaitDelivery("failing", 1, `"failed"`, "does not cover")
	Contains(t, s.admin.Must("trigger", "deliveries", "failing"), r.ID+" passed", "ignored", "refused", "the signature is missing, wrong or too old", "nested more than")

	refused(t, s.admin.Pipe(JSON(fields), "trigger", "add", "failing", "-"), "already")
	Lacks(t, s.admin.Pipe(JSON(fields), "trigger", "add", "failing", "-", "--replace").Stdout+s.admin.Must("trigger", "show", "failing")+s.admin.Must("trigger", "list", "--json"), "whsec_")
	equal(t, "with the secret that it kept", post("d", time.Now(), "{}").Status, 202)
	refused(t, s.admin.Pipe("kind: standard\norder:\n  setup: ['echo ${{ payload.x }}']\n", "trigger", "add", "bad", "-"), ":3: order.setup[0]: cannot have a placeholder")
	s.admin.Must("trigger", "delete", "failing")
	equal(t, "deleted", post("e", time.Now(), "{}").Status, 404)
	Lacks(t, s.Stop(syscall.SIGTERM).Stderr+JSON(ReadTree(t, s.Host.Home)), added.Secret, f.token)
}

func TestAScheduleStartsOneRunForEachTime(t *testing.T) {
	t.Parallel()
	source, address := HostRepo(t, Files{"notes": ""})
	s := newSite(t, address)
	s.addTrigger("often", Order{"schedule": "* * * * * *", "timeZone": "Asia/Kolkata", "order": Script("", noting, Order{"taskPrompt": "${{ event.time }}", "workspaceSource": source})})
	s.awaitDelivery("often", 1, `"started"`)
	s.Stop(syscall.SIGTERM)
	s.Server = s.Restart()
	s.awaitDelivery("often", 3, `"started"`)
	scheduled := 0
	for _, d := range s.deliveries("often") {
		if d.Outcome == api.DeliveryScheduled {
			scheduled++
		}
	}
	equal(t, "times ahead", scheduled, 1)
	s.admin.Must("trigger", "delete", "often")
	times := strings.Fields(s.admin.Must("runs"))
	for i, word := range times {
		if strings.HasSuffix(word, "+05:30") && strings.Contains(strings.Join(times[i+1:], " "), word) {
			t.Errorf("two runs for %s", word)
		}
	}
	Contains(t, strings.Join(times, " "), "+05:30")
}

func TestExamples(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Pipe("token", "integration", "add", "github", "--type", "github", "--repo", "acme/*")
	examples, _ := filepath.Glob("../../examples/triggers/*.yaml")
	for _, example := range examples {
		path, _ := filepath.Abs(example)
		u.Must("trigger", "add", filepath.Base(path), path)
	}
	equal(t, "triggers", strings.Count(u.Must("trigger", "list"), "\n"), 1+max(len(examples), 1))
}

func TestWhatATriggerUsesCannotBeDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t, "127.0.0.1:1")
	s.integrate("token", "--type", "gitea", "--url", "https://git.example.com", "--repo", "acme/*")
	for _, name := range []string{"DEPLOY", "SIGNER", "OPENAI_API_KEY", "UNUSED"} {
		s.admin.Pipe("value", "secret", "set", name)
	}
	s.admin.Pipe("text", "document", "add", "guide", "-")
	s.admin.Must("provider", "add", "box", "--type", "docker")
	s.admin.Pipe("{id: base}", "template", "add", "-")
	s.addTrigger("nightly", Order{"schedule": "0 0 29 2 *", "order": Order{
		"taskPrompt": "Tidy.", "agent": Order{"type": "codex"}, "template": "base", "sandbox": Order{"provider": "box"},
		"workspaceSource": Order{"type": "git", "repository": "https://git.example.com/acme/shop.git"},
		"secrets":         []Order{{"name": "DEPLOY"}}, "callback": Order{"url": "https://example.com/", "secret": "SIGNER"},
		"overrides": Order{"files": []Order{{"path": "GUIDE", "source": Order{"kind": "document", "id": "guide"}}}},
	}})
	used := [][2]string{{"integration", "forge"}, {"secret", "DEPLOY"}, {"secret", "SIGNER"}, {"secret", "OPENAI_API_KEY"}, {"document", "guide"}, {"provider", "box"}, {"template", "base"}}
	for _, thing := range used {
		refused(t, s.admin.Drydock(thing[0], "delete", thing[1]), "in use by the trigger nightly")
	}
	s.admin.Must("secret", "delete", "UNUSED")
	s.admin.Must("trigger", "delete", "nightly")
	for _, thing := range used {
		s.admin.Must(thing[0], "delete", thing[1])
	}
}
