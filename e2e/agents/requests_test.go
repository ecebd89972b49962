package agents_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drydock/drydock/e2e/agents/model"
	"github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

// byHand is how a user starts each CLI on a task, with their own settings. The settings only name the test's model, and keep the CLI from other hosts.
func (u *user) byHand(c cli, url string) (argv, env []string, settings harness.Files) {
	switch c.program {
	case "claude":
		return []string{"claude", "--print", "--output-format", "stream-json", "--verbose", "--dangerously-skip-permissions", task}, []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "IS_SANDBOX=1"}, nil
	case "codex":
		return []string{"codex", "exec", "--dangerously-bypass-approvals-and-sandbox", task}, []string{"CODEX_API_KEY=" + map[bool]string{true: realKey}[c.name == "codex"]}, harness.Files{
			".codex/config.toml": fmt.Sprintf("openai_base_url = %q\nchatgpt_base_url = %q\ncheck_for_update_on_startup = false\n"+
				"analytics.enabled = false\nfeatures = {plugins = false, apps = false, unbounded_connection_retries = false}\n", url, u.url+"/backend-api"),
		}
	case "gemini":
		return []string{"gemini", "--approval-mode", "yolo", "--model", "gemini-2.5-pro", "--prompt", task}, []string{"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true"}, harness.Files{
			".gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}}`,
		}
	}
	return []string{"opencode", "run", "--auto", "--title", "Mine", task}, []string{"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1"}, harness.Files{
		".config/opencode/opencode.json":      `{"enabled_providers": ["anthropic"], "provider": {"anthropic": {"options": {"baseURL": "` + url + `/v1"}}}}`,
		".config/opencode/node_modules/.keep": "",
		".config/opencode/package-lock.json":  `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`,
	}
}

var (
	// ownToOneCall are the headers that differ between any two calls, and the fields that hold the prompt, the directory or an id.
	ownToOneCall = regexp.MustCompile(`(?i)session|thread|request-id|window-id|metadata|content-length|websocket-key|prompt_cache_key|previous_response_id|^(messages|input|contents|system|systemInstruction)$`)
	// The proxy has a connection of its own, and asks for replies that it can search for the credential.
	ofTheProxy = []string{"Connection", "Accept-Encoding", "Sec-Websocket-Extensions"}
)

// shapeOf lists all of a request that should be the same wherever it was made.
func shapeOf(t *testing.T, r model.Request) []string {
	shape := []string{"path " + r.Path + "?" + r.Query}
	add := func(kind, name, value string) {
		if ownToOneCall.MatchString(name) {
			value = "its own"
		}
		shape = append(shape, kind+" "+name+": "+value)
	}
	for name, values := range r.Header {
		if !slices.Contains(ofTheProxy, name) {
			add("header", name, strings.Join(values, ", "))
		}
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(r.Body), &fields); err != nil {
		t.Fatalf("%v in %.200q", err, r.Body)
	}
	var tools []string // Their descriptions name paths.
	for _, match := range regexp.MustCompile(`"name":"(\w+)"`).FindAllSubmatch(fields["tools"], -1) {
		tools = append(tools, string(match[1]))
	}
	fields["tools"] = json.RawMessage(strings.Join(tools, " "))
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		add("field", name, string(fields[name]))
	}
	return shape
}

// The model's service must not be able to tell a sandbox from the user's own machine, or it may treat the two differently.
func TestRequestsAreAsOutsideASandbox(t *testing.T) {
	chatGPT, subscription := codex.as("codex-chatgpt", codex.agent), claude.as("claude-code-subscription", claude.agent)
	each(t, append([]cli{chatGPT, subscription}, makers...), func(t *testing.T, c cli) {
		u := newUser(t)
		url := u.url + c.urlPath
		if c.name == chatGPT.name || c.name == subscription.name {
			_, urlName, files := loginOf(c, time.Now().Add(time.Hour))
			url = u.url + loginPath(c)
			u.Env = append(u.Env, urlName+"="+url)
			harness.Write(t, u.home, files)
		} else {
			u.Env = append(u.Env, c.keyName+"="+realKey, c.urlName+"="+url)
		}
		u.Run(u.order(c.agent, harness.Order{"checks": harness.Checks()})).Want(run.Unverified, "")
		inside := u.Conversation()

		argv, env, settings := u.byHand(c, url)
		harness.Write(t, u.home, settings)
		own := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		own.Dir, own.Env = u.repo, slices.DeleteFunc(slices.Concat(u.Env, env, u.confined()), func(v string) bool { return strings.HasSuffix(v, "=") })
		if output, err := own.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		in, out := shapeOf(t, inside[0]), shapeOf(t, u.Conversation()[len(inside)])
		for _, line := range slices.Concat(in, out) {
			if slices.Contains(in, line) != slices.Contains(out, line) {
				t.Errorf("only %s: %.900s", map[bool]string{true: "inside", false: "outside"}[slices.Contains(in, line)], line)
			}
		}
	})
}

// confined is the rest of a CLI's environment outside a sandbox. Its proxy is the test's, and refuses every host.
func (u *user) confined() []string {
	refuser := httptest.NewServer(http.NotFoundHandler())
	u.T.Cleanup(refuser.Close)
	return []string{
		"PATH=" + os.Getenv("PATH"), "PWD=" + u.repo, "NODE_EXTRA_CA_CERTS=" + filepath.Join(u.home, "roots.pem"),
		"HTTPS_PROXY=" + refuser.URL, "HTTP_PROXY=" + refuser.URL, "NO_PROXY=127.0.0.1",
	}
}
