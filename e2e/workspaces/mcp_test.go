package workspaces_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	. "github.com/drydock/drydock/e2e/harness"
)

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

// connect returns a way to call tools. An answer that is an error starts with "error: ".
func connect(t *testing.T, transport mcp.Transport) func(tool string, arguments Order) string {
	session := must[*mcp.ClientSession](t)(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))
	t.Cleanup(func() { _ = session.Close() })
	return func(tool string, arguments Order) string {
		t.Helper()
		result := must[*mcp.CallToolResult](t)(session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments}))
		return map[bool]string{true: "error: "}[result.IsError] + result.Content[0].(*mcp.TextContent).Text
	}
}

func idIn(answer string) string {
	var v struct{ ID string }
	_ = json.Unmarshal([]byte(answer), &v)
	return v.ID
}

func TestMCPClientCreatesEditsTestsAndSubmits(t *testing.T) {
	template := JSON(Order{"id": "t", "files": inline(Files{"answer": "41\n"}), "checks": Checks("grep -x 42 answer")})
	walk := func(t *testing.T, call func(string, Order) string) {
		Contains(t, call("list_templates", nil), "go-service", `"id":"t"`)
		Contains(t, call("create_workspace", Order{"template": "t", "name": "w"}), `"running"`)
		session := idIn(call("start_session", Order{"workspace": "w", "name": "model"}))
		Contains(t, call("exec", Order{"workspace": "w", "command": "grep -x 42 answer"}), `"exitCode":1`)
		Contains(t, call("edit_file", Order{"workspace": "w", "path": "answer", "old": "40", "new": "42"}), "error: old: is not in the file")
		Contains(t, call("edit_file", Order{"workspace": "w", "session": session, "path": "answer", "old": "41", "new": "42"}), `"commit"`)
		equal(t, call("read_file", Order{"workspace": "w", "path": "answer", "offset": 1}), "2\n")
		Contains(t, call("exec", Order{"workspace": "w", "command": "grep -x 42 answer"}), `"exitCode":0`)
		Contains(t, call("history", Order{"workspace": "w"}), `"agent":"model"`)
		submitted := call("submit_workspace", Order{"workspace": "w"})
		Contains(t, submitted+call("read_artifact", Order{"run": idIn(submitted), "name": "changes.patch"}), `"status":"passed"`, "+42")
		o := fromTemplate("t", "echo 42 >answer", nil)
		Contains(t, call("wait_for_run", Order{"run": idIn(call("submit_order", Order{"order": o}))}), `"status":"passed"`)
		told := idIn(call("submit_order", Order{"order": fromTemplate("t", "case $DRYDOCK_PROMPT in *forty-two*) echo 42 >answer;; *) echo 7 >answer; sleep 600;; esac", nil)}))
		Eventually(t, "the agent's draft", func() bool { return strings.Contains(call("diff_run", Order{"run": told}), "+7") })
		call("say_to_run", Order{"run": told, "text": "It is forty-two."})
		Contains(t, call("wait_for_run", Order{"run": told}), `"status":"passed"`)
		Contains(t, call("create_workspace", Order{"workspaceSource": Order{"type": "local", "path": Repo(t, nil)}}), "error: ", "workspaceSource")
	}
	t.Run("stdio", func(t *testing.T) {
		t.Parallel()
		u := localUser(t)
		u.Pipe(template, "template", "add", "-")
		walk(t, connect(t, &mcp.CommandTransport{Command: u.Command("mcp")}))
	})
	t.Run("HTTP", func(t *testing.T) {
		t.Parallel()
		s := NewUser(t).Serve()
		s.Host.Pipe(template, "template", "add", "-")
		as := func(token string) func(string, Order) string {
			return connect(t, &mcp.StreamableClientTransport{Endpoint: s.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(token)}})
		}
		walk(t, as(s.Token("default", "submit")))
		Contains(t, as(s.Token("default", "read"))("exec", Order{"workspace": "w", "command": "true"}), "error: ", "scope submit")
		Contains(t, as(s.Token("other", "admin"))("exec", Order{"workspace": "w", "command": "true"}), "error: there is no workspace")
	})
}
