package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/pkg/order"
)

// machine gives the test an environment that holds nothing but env, a home with files, and a program
// for each agent. Plans connect to nothing.
func machine(t *testing.T, env, files map[string]string) Catalog {
	home := t.TempDir()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		t.Setenv(name, "")
	}
	for name, value := range layered(map[string]string{"HOME": home, "PATH": home}, env) {
		t.Setenv(name, strings.ReplaceAll(value, "~", home))
	}
	for name, text := range layered(map[string]string{"claude": "", "codex": "", "gemini": "", "opencode": "", "claude-agent-acp": ""}, files) {
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	guard, _ := egress.NewGuard([]string{"opened.example:80"})
	return Catalog{File: filepath.Join(home, ConfigFile), Guard: guard, Personal: true}
}

func stored(secrets map[string]string) Lookup {
	return func(_ context.Context, names ...string) (map[string][]byte, error) {
		found := map[string][]byte{}
		for _, name := range names {
			if value, ok := secrets[name]; ok {
				found[name] = []byte(value)
			}
		}
		return found, nil
	}
}

func TestWhereTheKeyGoes(t *testing.T) {
	type m = map[string]string
	key := m{"ANTHROPIC_API_KEY": "KEY"}
	at := func(url string) m { return layered(key, m{"ANTHROPIC_BASE_URL": url}) }
	login := m{".claude/.credentials.json": `{"claudeAiOauth": {"accessToken": "KEY"}}`}
	const claude, anthropic = "agent: {type: claude-code}", "KEY to api.anthropic.com:443/v1/messages"
	for name, test := range map[string]struct {
		order              string
		env, stored, files m
		server             bool
		want               string
	}{
		"variable":             {order: claude, env: key, want: anthropic},
		"secret beats others":  {order: claude, env: m{"ANTHROPIC_AUTH_TOKEN": "other"}, stored: key, want: anthropic},
		"login":                {order: claude, files: login, want: anthropic},
		"variable beats login": {order: claude, env: key, files: m{".claude/.credentials.json": "{"}, want: anthropic},
		"moved login": {
			order: "agent: {type: codex}", env: m{"CODEX_HOME": "~/moved"}, files: m{"moved/auth.json": `{"tokens": {"access_token": "KEY"}}`},
			want: "KEY to chatgpt.com:443/backend-api/codex",
		},
		"broken login":               {order: claude, files: m{".claude/.credentials.json": "{KEY"}, want: "is not JSON; log in with claude again"},
		"two lines":                  {order: claude, stored: m{"ANTHROPIC_API_KEY": "KEY\nmore"}, want: "has a line break"},
		"server ignores its user":    {order: claude, env: key, files: login, server: true, want: "has no credential; store a key with"},
		"server ignores their url":   {order: claude, env: at("http://127.0.0.1:1"), stored: key, server: true, want: anthropic},
		"user's private gateway":     {order: claude, env: at("http://10.0.0.5:4000/a/"), want: "KEY to model-gateway.internal/a/v1/messages via 10.0.0.5:4000, plain, opened"},
		"stored gateway":             {order: claude, stored: at("https://gateway.example"), want: "KEY to gateway.example:443/v1/messages via , not opened"},
		"stored private gateway":     {order: claude, stored: at("https://10.0.0.5"), want: "set DRYDOCK_ALLOW_PRIVATE=10.0.0.5:443"},
		"stored plain gateway":       {order: claude, stored: at("http://gateway.example"), want: "unencrypted"},
		"opened plain gateway":       {order: claude, stored: at("http://opened.example"), want: "KEY to opened.example:80/v1/messages via , plain"},
		"url with a password":        {order: claude, env: at("https://me:KEY@gateway.example"), want: "$ANTHROPIC_BASE_URL has a user"},
		"url with a wildcard":        {order: claude, env: at("https://*.example"), want: "is not a base URL"},
		"order's url is ignored":     {order: claude + "\noverrides: {env: {ANTHROPIC_BASE_URL: 'https://other.example'}}", env: key, want: anthropic},
		"order names its secret":     {order: claude + "\nsecrets: [{name: TEAM, env: ANTHROPIC_API_KEY, host: api.anthropic.com}]", stored: m{"TEAM": "KEY"}, want: anthropic},
		"order's secret, wrong host": {order: claude + "\nsecrets: [{name: TEAM, env: ANTHROPIC_API_KEY, host: other.example}]", stored: m{"TEAM": "KEY"}, want: "TEAM is bound to other.example"},
		"order's own gateway": {
			order:  claude + "\nsecrets: [{name: TEAM, env: ANTHROPIC_API_KEY, host: other.example}]\noverrides: {env: {ANTHROPIC_BASE_URL: 'https://other.example'}}",
			stored: m{"TEAM": "KEY"}, env: m{"ANTHROPIC_API_KEY": "the user's"}, want: "KEY to other.example:443/v1/messages via , not opened",
		},
		"provider of the model": {
			order: "agent: {type: opencode, model: openai/gpt-5}", env: m{"ANTHROPIC_API_KEY": "other", "OPENAI_API_KEY": "KEY"}, want: "KEY to api.openai.com:443/v1",
		},
		"unknown provider":   {order: "agent: {type: opencode, model: groq/x}", env: key, want: "starts with one of anthropic/, openai/"},
		"order's provider":   {order: "agent: {type: opencode, model: groq/x}\nsecrets: [{name: GROQ_API_KEY, host: api.groq.com}]", env: key, want: "nothing"},
		"gemini":             {order: "agent: {type: gemini}", env: m{"GEMINI_API_KEY": "KEY"}, want: "KEY to generativelanguage.googleapis.com:443"},
		"adapter":            {order: "agent: {type: acp, command: DEBUG=1 claude-agent-acp}", env: key, want: anthropic},
		"command gets none":  {order: "agent: {type: command, command: claude -p}", env: key, want: "nothing"},
		"installed by setup": {order: "agent: {type: acp, command: later}\nsetup: [install-it]", want: "nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			catalog := machine(t, test.env, test.files)
			catalog.Personal = !test.server
			o, err := order.Parse("order", []byte("taskPrompt: x\nworkspaceSource: {type: local, path: .}\n"+test.order))
			if err != nil {
				t.Fatal(err)
			}
			got, inBox := "nothing", ""
			if plan, err := catalog.Plan(t.Context(), o, stored(test.stored)); err != nil {
				problems, _ := errors.AsType[input.Problems](err)
				got, inBox = problems.Error(), strings.ReplaceAll(err.Error(), "_KEY", "")
			} else if inBox = strings.ReplaceAll(fmt.Sprint(plan.Env, plan.Files, plan.Argv(Turn{}, "", "")), "_KEY", ""); len(plan.Credentials) > 0 {
				c := plan.Credentials[0]
				got = fmt.Sprint(c.Value, " to ", c.Host, c.PathPrefix, " via ", c.Upstream,
					map[bool]string{true: ", plain"}[c.PlainHTTP], map[bool]string{true: ", opened", false: ", not opened"}[plan.Private != nil])
				if !c.Exclusive {
					t.Error("the host takes other keys")
				}
			}
			if !strings.Contains(got, test.want) || strings.Contains(inBox, "KEY") {
				t.Errorf("got %q, want %q; the box or the user sees %s", got, test.want, inBox)
			}
		})
	}
}

func TestVersionIsNotDoubled(t *testing.T) {
	for _, url := range []string{"https://gateway.example", "https://gateway.example/v1/"} {
		catalog := machine(t, map[string]string{"ANTHROPIC_API_KEY": "KEY", "ANTHROPIC_BASE_URL": url}, nil)
		plan, err := catalog.Plan(t.Context(), order.Order{Agent: order.Agent{Type: "opencode"}}, stored(nil))
		if err != nil || !strings.Contains(fmt.Sprint(plan.Env), `"https://gateway.example/v1"`) {
			t.Errorf("%s: %+v, %v", url, plan, err)
		}
	}
}

func TestArgv(t *testing.T) {
	catalog := machine(t, nil, map[string]string{ConfigFile: `agents:
  - {name: codex, command: [codex, go], format: codex, model: ["-m={model}"], budget: [-b, "{cost}"], resume: [-r, "{session}"], prompt: [--, "{prompt}"]}`})
	plan, err := catalog.Plan(t.Context(), order.Order{Agent: order.Agent{Type: "codex", Args: []string{"{model}"}}}, stored(nil))
	if err != nil {
		t.Fatal(err)
	}
	turn := Turn{Model: "m", Cost: 0.25}
	turn.Session.ID = "s1"
	want := []string{"go", "-m=m", "-b", "0.25", "{model}", "-r", "s1", "--", "say {session}"}
	if got := plan.Argv(turn, "say {session}", ""); !slices.Equal(got[1:], want) || !filepath.IsAbs(got[0]) || plan.ReadsPrompt() {
		t.Errorf("got %q, want %q", got, want)
	}
	if !plan.CanResume("s1") || plan.CanResume("--help") || plan.CanResume("") {
		t.Error("CanResume is wrong about which ids are safe")
	}
}
