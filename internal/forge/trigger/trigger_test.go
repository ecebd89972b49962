package trigger

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge/bitbucket"
	"github.com/drydock/drydock/internal/forge/callback"
	"github.com/drydock/drydock/internal/forge/gitea"
	"github.com/drydock/drydock/internal/forge/github"
	"github.com/drydock/drydock/internal/forge/gitlab"
	_ "github.com/drydock/drydock/internal/testkit/seeded"
)

const plainOrder = `order: {taskPrompt: x, agent: {type: codex}, workspaceSource: {type: git, repository: "https://example.com/a/b"}`

func parse(text string) (t Trigger, err error) {
	if _, err := input.Decode("", []byte("name: t\n"+text), &t); err != nil {
		return t, err
	}
	return t, t.Complete(map[bool]string{true: github.Type}[t.Integration != ""]).Err()
}

func must(t *testing.T, text string) Trigger {
	t.Helper()
	parsed, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestWhatIsRefusedWhenSaved(t *testing.T) {
	const p = `"${{ payload.x }}"`
	with := func(fields string) string { return "kind: standard\n" + plainOrder + ", " + fields + "}" }
	for text, want := range map[string]string{
		with("setup: [" + p + "]"):                                                      "order.setup[0]: cannot",
		with("checks: [{command: [sh, " + p + "]}]"):                                    "order.checks[0].command[1]: cannot",
		with("network: {allow: [" + p + "]}"):                                           "order.network.allow[0]: cannot",
		with("secrets: [{name: " + p + "}]"):                                            "order.secrets[0].name: cannot",
		with("callback: {url: " + p + ", secret: s}"):                                   "order.callback.url: cannot",
		with("template: " + p):                                                          "order.template: cannot",
		with("artifacts: [" + p + "]"):                                                  "order.artifacts[0]: cannot",
		with("overrides: {env: {" + p + ": x}}"):                                        "a name cannot",
		with("overrides: {env: {BASH_ENV: " + p + "}}"):                                 "BASH_ENV: cannot",
		with("overrides: {files: [{path: " + p + ", source: {kind: inline}}]}"):         "path: cannot",
		with(`labels: {a: "${{ event.titel }}"}`):                                       "did you mean 'event.title'",
		with(`labels: {a: "${{ event.title"}`):                                          "not closed",
		with("maxIterations: 99"):                                                       "order.maxIterations",
		with("keep: never") + "\nfilter: event.title":                                   "write a condition",
		with("keep: never") + "\nsecret: short":                                         "secret",
		"kind: standard\norder: {workspaceSource: {type: git, repository: " + p + "}}":  "integration: required",
		"integration: i\npreset: review\nmend: 1":                                       "mend: is for the event ci.failed",
		"integration: i\npreset: mend-ci\nmend: 11":                                     "mend: write a number",
		"kind: github\npreset: review":                                                  "integration: name one",
		"integration: i\npreset: command":                                               "order.agent.type",
		"integration: i\npreset: review\nevents: [reviewed]":                            "review",
		"integration: i\npreset: review\norder: {agent: {type: codex}}":                 "only taskPrompt",
		"schedule: '@daily'\norder: {taskPrompt: x, workspaceSource: {type: local}}":    "own disk",
		"schedule: '@every 1h'\n" + plainOrder + "}":                                    "schedule",
		"schedule: 0 0 30 2 *\n" + plainOrder + "}":                                     "never comes",
		"schedule: '@daily'\ntimeZone: Europe/Atlantis\n" + plainOrder + "}":            "timeZone",
		"schedule: '@daily'\nsecret: a-secret-that-is-long-enough\n" + plainOrder + "}": "secret",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestAPayloadOnlyFillsValues(t *testing.T) {
	tr := must(t, "kind: standard\n"+strings.Replace(plainOrder, "x", `"Do ${{ payload.x }} ${{ payload.id }}"`, 1)+`, setup: ["go list -f '{{.Dir}}'"], overrides: {env: {TITLE: "${{ payload.x }}"}}}`)
	decide := func(text string) (Decision, error) {
		body, _ := json.Marshal(map[string]any{"x": text, "id": 12345678})
		return tr.Decide(t.Context(), Site{}, Occasion{Body: body})
	}
	pieces := rapid.SampledFrom([]string{`"`, `\`, "\n", "}", "}}", "${{ payload }}", ", setup: [evil]", `","checks":[]`, "$(id)", "é"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		got, err := decide(text)
		want, _ := decide("")
		want.Order.TaskPrompt, want.Order.Overrides.Env["TITLE"] = "Do "+text+" 12345678", text
		if err != nil || !reflect.DeepEqual(got.Order, want.Order) {
			t.Fatalf("%v\n%s", err, got.Order.JSON())
		}
	})
}

func TestACostlyFilterIsStopped(t *testing.T) {
	tr := must(t, "kind: standard\nfilter: payload.l.all(a, payload.l.all(b, payload.l.all(c, a == c)))\n"+plainOrder+"}")
	d, err := tr.Decide(t.Context(), Site{}, Occasion{Body: []byte(`{"l": [` + strings.Repeat("1,", 5000) + "1]}")})
	if err != nil || !strings.Contains(d.Ignored, "could not be evaluated") {
		t.Errorf("%v, %+v", err, d)
	}
}

func TestSchedules(t *testing.T) {
	for _, c := range []struct{ schedule, after, want string }{
		{"30 6 * * MON", "2026-01-01T00:00:00Z", "2026-01-05T06:30:00+01:00"},
		{"30 6 * * MON", "2026-07-01T00:00:00Z", "2026-07-06T06:30:00+02:00"},
		{"0 0 15 * FRI", "2026-01-01T00:00:00Z", "2026-01-02T00:00:00+01:00"}, // Either day, as in crontab.
		{"30 2 * * *", "2026-03-28T12:00:00Z", "2026-03-29T03:30:00+02:00"},   // The clocks skip 02:30.
		{"30 2 * * *", "2026-10-25T00:30:00Z", "2026-10-26T02:30:00+01:00"},   // And show it twice.
		{"30 * * * *", "2026-10-25T00:30:00Z", "2026-10-25T02:30:00+01:00"},
	} {
		tr := must(t, "timeZone: Europe/Berlin\nschedule: "+c.schedule+"\n"+plainOrder+"}")
		after, _ := time.Parse(time.RFC3339, c.after)
		if got := tr.Next(after).Format(time.RFC3339); got != c.want {
			t.Errorf("%s after %s: got %s, want %s", c.schedule, c.after, got, c.want)
		}
	}
}

func TestGitLabsSigningToken(t *testing.T) {
	tr, now := Trigger{Kind: gitlab.Type, Secret: NewSecret()}, time.Now()
	signer, _ := callback.Signer([]byte(tr.Secret))
	signature, _ := signer.Sign("1", now, []byte("{}"))
	header := http.Header{"Webhook-Id": {"1"}, "Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {signature}}
	if _, err := tr.Accept(header, []byte("{}"), now); err != nil {
		t.Error(err)
	}
	if _, err := tr.Accept(header, []byte("{ }"), now); err == nil {
		t.Error("another body was accepted")
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("a ${{ b }} ${{ }} }} ${{")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := expand(text, func(string) (string, error) { return "\x00", nil })
		if err == nil && (strings.Contains(got, opening) || !strings.Contains(text, opening) && got != text) {
			t.Fatalf("%q became %q", text, got)
		}
	})
}

func FuzzUnsignedIsRefused(f *testing.F) {
	f.Add("sha256=", []byte("{}"))
	f.Add("", []byte(""))
	f.Fuzz(func(t *testing.T, signature string, body []byte) {
		header := http.Header{}
		for _, name := range []string{"X-Hub-Signature-256", "X-Hub-Signature", "X-Gitea-Signature", "X-Gitlab-Token", "Webhook-Signature"} {
			header.Set(name, signature)
		}
		for _, kind := range []string{github.Type, gitlab.Type, bitbucket.Type, gitea.Type, Standard, Cron} {
			for _, secret := range []string{"", NewSecret()} {
				if _, err := (Trigger{Kind: kind, Secret: secret}).Accept(header, body, time.Now()); err == nil {
					t.Fatalf("%s accepted it", kind)
				}
			}
		}
		_, _ = Occasion{Body: body}.payload()
	})
}

func TestGitLabsConfidentialEventsStartNothing(t *testing.T) {
	for _, payload := range []string{
		`{"object_kind": "issue", "event_type": "confidential_issue", "object_attributes": {"action": "open"}}`,
		`{"object_kind": "note", "issue": {"iid": 1, "confidential": true}, "object_attributes": {"note": "/drydock fix"}}`,
		`{"object_kind": "note", "issue": {"iid": 1}, "object_attributes": {"note": "/drydock fix", "internal": true}}`,
	} {
		d, err := Trigger{Kind: gitlab.Type, Integration: "i"}.Decide(t.Context(), Site{}, Occasion{Body: []byte(payload)})
		if err != nil || !strings.Contains(d.Ignored, "confidential") {
			t.Errorf("%s: %q, %v", payload, d.Ignored, err)
		}
	}
}
