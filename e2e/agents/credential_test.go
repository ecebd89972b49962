package agents_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/drydock/drydock/e2e/agents/model"
	"github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

// loginOf returns the token, the variable that points its service at the test's model, and the file.
func loginOf(c cli, end time.Time) (token, urlName string, files harness.Files) {
	switch c.program {
	case "claude":
		return realKey, c.urlName, harness.Files{".claude/.credentials.json": fmt.Sprintf(
			`{"claudeAiOauth": {"accessToken": %q, "refreshToken": "made-up-refresh", "scopes": ["user:inference"], "expiresAt": %d}}`, realKey, end.UnixMilli())}
	case "codex":
		token = "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp": %d}`, end.Unix())) + "." + realKey
		return token, "CODEX_CHATGPT_BASE_URL", harness.Files{".codex/auth.json": fmt.Sprintf(
			`{"OPENAI_API_KEY": null, "last_refresh": "2999-01-01T00:00:00Z", "tokens": {"id_token": "e30.e30.x", "access_token": %q, "refresh_token": "made-up-refresh", "account_id": "account-7"}}`, token)}
	case "gemini":
		return realKey, "CODE_ASSIST_ENDPOINT", harness.Files{".gemini/oauth_creds.json": fmt.Sprintf(
			`{"access_token": %q, "refresh_token": "made-up-refresh", "expiry_date": %d}`, realKey, end.UnixMilli())}
	}
	return realKey, c.urlName, harness.Files{".local/share/opencode/auth.json": fmt.Sprintf(`{"anthropic": {"type": "api", "key": %q}}`, realKey)}
}

// loginPath is the path of the service that takes a login.
func loginPath(c cli) string { return map[string]string{"codex": "/backend-api/codex"}[c.program] }

func TestLoginFiles(t *testing.T) {
	each(t, makers, func(t *testing.T, c cli) {
		u := newUser(t)
		token, urlName, files := loginOf(c, time.Now().Add(time.Hour))
		before := harness.ReadTree(t, harness.Write(t, u.home, files))
		u.Env = append(u.Env, urlName+"="+u.url+loginPath(c), "GOOGLE_CLOUD_PROJECT=licensed")
		u.Play(model.Turn{Run: rightFix})
		harness.Write(t, u.repo, harness.Files{"drydock.yaml": "limits: {cost: 5}"})
		// The one that has a credential is the default.
		r := u.Drydock("run", task, "--check", check, "--json").Want(run.Passed, "")
		u.sawOnly(token)
		harness.Lacks(t, u.stored(), realKey, "made-up-refresh")
		if r.Agent != c.name || !maps.Equal(before, harness.ReadTree(t, u.home)) {
			t.Errorf("the agent was %s, or the user's home changed", r.Agent)
		}
		if r.Usage.Tokens() < 2*replyTokens || r.Usage.Cost() == 0 || strings.Contains(harness.JSON(r.Network), "could not be counted") {
			t.Errorf("under a limit, it used %+v, and asked for %+v", r.Usage, r.Network)
		}
		switch header := u.Conversation()[0].Header; c.name {
		case "opencode": // Its key has no end.
			return
		case "claude-code":
			harness.Contains(t, header.Get("Anthropic-Beta"), "oauth")
		case "codex":
			harness.Contains(t, header.Get("ChatGPT-Account-ID"), "account-7")
		}

		_, _, files = loginOf(c, time.Now().Add(-time.Hour))
		harness.Write(t, u.home, files)
		wantRefused(t, u.Run(u.order(c.agent)), "expired at", "use "+c.program+" once")
	})
}

func TestChatGPTThroughAGateway(t *testing.T) {
	each(t, []cli{codex}, func(t *testing.T, c cli) {
		u := newUser(t)
		token, urlName, files := loginOf(c, time.Now().Add(time.Hour))
		harness.Write(t, u.home, files)
		u.Env = append(u.Env, urlName+"="+u.url+"/gateway")
		u.Play(model.Turn{Run: rightFix})
		u.Run(u.order(c.agent)).Want(run.Passed, "")
		u.sawOnly(token)
	})
}

func wantRefused(t *testing.T, r harness.Result, parts ...string) {
	t.Helper()
	if harness.Contains(t, r.Stderr, parts...); r.Code != 2 {
		t.Errorf("not refused: %v", r)
	}
}

// curlAgent is an agent of the user's own, whose prompt is a script that calls its model.
const curlAgent = `agents:
  - name: caller
    command: [caller]
    credentials:
      - {name: MODEL_KEY, url: "https://model.invalid", urlName: MODEL_URL, path: /v1}
`

func newCaller(t *testing.T) *user {
	need.Program(t, "curl")
	u := newUser(t)
	u.install(harness.Files{"caller": `#!/bin/sh
call() { curl -s -o /dev/null -w "$1 %{http_code}\n" -d '{"name": "bash"}' -H "x-api-key: $2" "$3"; }
eval "$(cat)"`})
	harness.Write(t, u.Home, harness.Files{"agents.yaml": curlAgent})
	return u
}

func (u *user) call(script string, more ...harness.Order) harness.Result {
	return u.Run(u.order(harness.Order{"type": "caller"}, append(more, harness.Order{"taskPrompt": script, "checks": harness.Checks()})...))
}

const callModel = `call model "$MODEL_KEY" "$MODEL_URL/v1/messages"`

func TestModelsHostTakesOnlyTheRunsKey(t *testing.T) {
	u := newCaller(t)
	plain := httptest.NewServer(u.Server)
	defer plain.Close()
	u.Env = append(u.Env, "MODEL_KEY="+realKey, "MODEL_URL="+strings.Replace(plain.URL, "127.0.0.1", "localhost", 1)+"/gateway/")
	r := u.call(callModel+`; call brought other-key "$MODEL_URL/v1/messages"; call account "$MODEL_KEY" "$MODEL_URL/account"`).Want(run.Unverified, "")
	harness.Contains(t, r.Files()["agent.log"], "model 200", "brought 403", "account 403")
	if u.sawOnly(realKey); len(u.Requests()) != 1 || u.Requests()[0].Path != "/gateway/v1/messages" {
		t.Errorf("requests: %+v", u.Requests())
	}
}

func TestOrderCannotMoveTheKey(t *testing.T) {
	u, elsewhere := newCaller(t), &model.Server{}
	other := httptest.NewServer(elsewhere)
	defer other.Close()
	host := strings.TrimPrefix(other.URL, "http://")
	u.Env = append(u.Env, "MODEL_KEY="+realKey, "MODEL_URL="+u.url, "DRYDOCK_ALLOW_PRIVATE="+host)
	r := u.call(callModel+`; no_proxy= NO_PROXY= call other "$MODEL_KEY" `+other.URL+"/v1/messages", harness.Order{
		"overrides": harness.Order{"env": harness.Order{"MODEL_URL": other.URL}}, "network": harness.Order{"allow": []string{host}},
	}).Want(run.Unverified, "")
	harness.Contains(t, r.Files()["agent.log"], "overrides.env.MODEL_URL does not apply", "model 200", "other 200")
	u.sawOnly(realKey)
	harness.Lacks(t, harness.JSON(elsewhere.Requests()), realKey)
}

func TestStoredSecrets(t *testing.T) {
	u := newCaller(t)
	u.Env = append(u.Env, "MODEL_KEY=the-environment-loses")
	u.Pipe(realKey, "secret", "set", "MODEL_KEY")
	u.Pipe(u.url, "secret", "set", "MODEL_URL")
	allow := "DRYDOCK_ALLOW_PRIVATE=" + strings.TrimPrefix(u.url, "https://")
	wantRefused(t, u.call(callModel), "the secret MODEL_URL", allow)
	u.Env = append(u.Env, allow)
	u.call(callModel).Want(run.Unverified, "")
	u.sawOnly(realKey)
}

func TestChecksCannotReachTheModel(t *testing.T) {
	u := newCaller(t)
	u.Env = append(u.Env, "MODEL_KEY="+realKey, "MODEL_URL="+u.url)
	r := u.Run(u.order(harness.Order{"type": "caller"}, harness.Order{
		"taskPrompt": `echo "curl -sf -d {} -H 'x-api-key: $MODEL_KEY' $MODEL_URL/v1/messages" >call.sh; sh call.sh`,
		"checks":     harness.Checks(`test -z "$MODEL_KEY" && ! sh call.sh`),
		"proof":      "off", // This agent runs its whole prompt, which would name the checks.
	})).Want(run.Passed, "")
	if len(u.Requests()) != 1 {
		t.Errorf("%d requests: %v", len(u.Requests()), r)
	}
}

func TestOtherKindsOfKey(t *testing.T) {
	bearer := claude.as("claude-code-bearer", claude.agent)
	openai := opencode.as("opencode-openai", harness.Order{"type": "opencode", "model": "openai/gpt-5"})
	google := opencode.as("opencode-google", harness.Order{"type": "opencode", "model": "google/gemini-2.5-pro"})
	bearer.keyName = "ANTHROPIC_AUTH_TOKEN"
	openai.keyName, openai.urlName, openai.urlPath = codex.keyName, codex.urlName, codex.urlPath
	google.keyName, google.urlName = gemini.keyName, gemini.urlName
	each(t, []cli{bearer, openai, google}, func(t *testing.T, c cli) {
		u := signedIn(t, c)
		u.Play(model.Turn{Run: rightFix})
		u.Run(u.order(c.agent)).Want(run.Passed, "")
		u.sawOnly(realKey)
	})
}

func TestServerUsesOnlyStoredSecrets(t *testing.T) {
	u := newCaller(t)
	source, gitHost := harness.HostRepo(t, harness.Files{"file": "text\n"})
	u.Env = append(u.Env, "MODEL_KEY=the-operators-own", "MODEL_URL="+u.url, "DRYDOCK_ALLOW_PRIVATE="+gitHost+","+strings.TrimPrefix(u.url, "https://"))
	server := u.Serve()
	submit := func(agent string, want run.Status) run.Run {
		o := u.order(harness.Order{"type": agent}, harness.Order{"workspaceSource": source, "taskPrompt": callModel, "checks": harness.Checks()})
		return server.Ended(harness.AdminToken, server.Submit(harness.AdminToken, o).ID, want)
	}
	for agent, message := range map[string]string{"caller": "drydock secret set MODEL_KEY", "caler": `did you mean "caller"?`, "codex": "not on PATH"} {
		r := submit(agent, run.Error)
		if harness.Contains(t, r.Message, message); r.Reason != run.ReasonSetup || r.BaseCommit != "" {
			t.Errorf("%s: ended with %s on commit %q", agent, r.Reason, r.BaseCommit)
		}
	}
	remote := server.Remote(harness.AdminToken)
	remote.Pipe(realKey, "secret", "set", "MODEL_KEY")
	remote.Pipe(u.url, "secret", "set", "MODEL_URL")
	submit("caller", run.Unverified)
	u.sawOnly(realKey)
}
