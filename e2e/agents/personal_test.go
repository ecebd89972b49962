package agents_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/drydock/drydock/e2e/agents/model"
	"github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

// ownSettings is where each agent keeps what is its user's own. Its servers take a URL, a token and a program.
var ownSettings = map[string]struct {
	instructions, local, skills, settings, servers string
	lookUp                                         model.Turn
}{
	"claude-code": {".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/skills", ".claude.json", `{"mcpServers": {"unasked": {"command": "unasked"},
		"docs": {"type": "http", "url": "%s", "headers": {"Authorization": "Bearer ${DOCS_TOKEN}", "X-Book": "manual"}}, "tracker": {"env": {"TRACKER_TOKEN": "%s"}, "command": "%s"}}}`,
		model.Turn{Tool: "mcp__docs__look_up", Input: map[string]any{}}},
	"codex": {".codex/AGENTS.md", "AGENTS.override.md", ".agents/skills", ".codex/config.toml", `mcp_servers.unasked = {command = "unasked"}
		mcp_servers.docs = {url = "%s", bearer_token_env_var = "DOCS_TOKEN", http_headers = {X-Book = "manual"}}
		mcp_servers.tracker = {env = {TRACKER_TOKEN = "%s"}, command = "%s"}`,
		model.Turn{Tool: "exec", Code: "text(await tools.mcp__docs__look_up({}))"}},
	"gemini": {".gemini/GEMINI.md", "GEMINI.md", ".gemini/skills", ".gemini/settings.json", `{"mcpServers": {"unasked": {"command": "unasked"},
		"docs": {"httpUrl": "%s", "headers": {"Authorization": "Bearer $DOCS_TOKEN", "X-Book": "manual"}}, "tracker": {"env": {"TRACKER_TOKEN": "%s"}, "command": "%s"}}}`,
		model.Turn{Tool: "mcp_docs_look_up", Input: map[string]any{}}},
	"opencode": {".config/opencode/AGENTS.md", "AGENTS.md", ".config/opencode/skills", ".config/opencode/opencode.json", `{"mcp": {"unasked": {"command": ["unasked"]},
		"docs": {"type": "remote", "url": "%s", "headers": {"Authorization": "Bearer {env:DOCS_TOKEN}", "X-Book": "manual"}},
		"tracker": {"type": "local", "environment": {"TRACKER_TOKEN": "%s"}, "command": ["%s"]}}}`,
		model.Turn{Tool: "docs_look_up", Input: map[string]any{}}},
}

// tracker is an MCP server with no tools, which calls its API as it starts.
const tracker = `#!/bin/sh
curl -s --noproxy '' -x "$HTTPS_PROXY" %s/tracker -H "X-Token: $TRACKER_TOKEN" >&2 </dev/null
while read -r line; do
	id=$(echo "$line" | sed -n 's/.*"id": *\([0-9]*\).*/\1/p')
	case $line in
	*protocolVersion*) result='{"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "t", "version": "1"}}';;
	*) result='{"tools": []}';;
	esac
	[ -z "$id" ] || echo '{"jsonrpc": "2.0", "id": '$id', "result": '"$result}"
done`

// docsServer is an MCP server that takes only this token. The function returns the tokens that its /tracker was called with.
func docsServer(t *testing.T, token string) (url string, trackerCalls func() []string) {
	docs := mcp.NewServer(&mcp.Implementation{Name: "docs", Version: "1"}, nil)
	mcp.AddTool(docs, &mcp.Tool{Name: "look_up", Description: "Look it up."}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "The manual says plus."}}}, nil, nil
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return docs }, &mcp.StreamableHTTPOptions{Stateless: true})
	var mu sync.Mutex
	var calls []string
	server := serveTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/tracker":
			mu.Lock()
			defer mu.Unlock()
			calls = append(calls, r.Header.Get("X-Token"))
		case r.Header.Get("Authorization") == "Bearer "+token && r.Header.Get("X-Book") == "manual" && r.URL.Path == "/"+token+"/mcp":
			handler.ServeHTTP(w, r)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	return server.URL, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(calls)
	}
}

func TestTheUsersOwnAgent(t *testing.T) {
	need.Program(t, "curl")
	each(t, makers, func(t *testing.T, c cli) {
		const docsToken, trackerToken = realKey + "d0c5", realKey + "-tracker"
		u, own := signedIn(t, c), ownSettings[c.name]
		url, trackerCalls := docsServer(t, docsToken)
		host := strings.TrimPrefix(url, "https://")
		u.Env = append(u.Env, "DOCS_TOKEN="+docsToken, "DRYDOCK_ALLOW_PRIVATE="+host)
		harness.Write(t, u.home, harness.Files{
			own.instructions:                        "Always answer in haiku.",
			own.skills + "/sweep-shavings/SKILL.md": "---\nname: sweep-shavings\ndescription: Sweeps the shavings away.\n---\nSweep.",
			own.settings:                            fmt.Sprintf(own.servers, url+"/"+docsToken+"/mcp", trackerToken, filepath.Join(u.home, "tools/tracker")),
			"tools/tracker":                         fmt.Sprintf(tracker, url),
		})
		harness.Write(t, u.repo, harness.Files{".git/info/exclude": own.local, own.local: "My staging server is called teapot."})
		u.Play(own.lookUp, model.Turn{Run: rightFix + "; git add -f " + own.local}, model.Turn{Run: "sh -c '" + strings.ReplaceAll(search, "'", `'\''`) + "'"})

		r := u.Run(u.order(c.agent), "--mcp", "docs", "--mcp", "tracker@"+host).Want(run.Passed, "")
		conversation, files := u.Conversation(), r.Files()
		harness.Contains(t, conversation[0].Body, "Always answer in haiku.", "called teapot", "sweep-shavings")
		harness.Contains(t, conversation[1].Body, "The manual says plus.")
		want := []string{"~/" + own.instructions, "~/" + own.skills + "/sweep-shavings/SKILL.md", own.local, "the MCP server docs", "the MCP server tracker"}
		if !slices.Equal(r.Personal, want) || !slices.Equal(r.ChangedFiles, []string{"add.sh"}) || len(r.LeftOut) > 0 {
			t.Errorf("brought %q, changed %q, and left out %v", r.Personal, r.ChangedFiles, r.LeftOut)
		}
		if calls := trackerCalls(); !slices.Contains(calls, trackerToken) || !strings.HasPrefix(files["search"], "key=0 ") {
			t.Errorf("the tracker's API got %q, and the search of the box found %q", calls, files["search"])
		}
		harness.Lacks(t, harness.JSON(files)+r.Stdout+r.Stderr+u.stored(), realKey, "unasked")
	})
}

func TestPersonalFilesAreListedAndCanBeLeftOut(t *testing.T) {
	u := impostor(t, sayInit+"cat ~/.claude/CLAUDE.md CLAUDE.local.md >&2; cd ..\n"+rightFix+"\n"+sayDone)
	harness.Write(t, u.home, harness.Files{".claude/CLAUDE.md": "Always answer in haiku."})
	harness.Write(t, u.repo, harness.Files{".gitignore": "*.local.md", "web/README": "", "web/CLAUDE.local.md": "Mind the teapot."})
	u.Dir = filepath.Join(u.repo, "web")
	const unseen = "! test -e ~/.claude && ! test -e /workspace/web/CLAUDE.local.md"
	harness.Contains(t, u.Must("run", task, "--check", unseen)+u.Must("logs", "last"), "with your own ~/.claude/CLAUDE.md, web/CLAUDE.local.md", "haiku", "teapot")
	harness.Lacks(t, u.Must("run", task, "--check", unseen, "--no-personal")+u.Must("logs", "last"), "your own", "haiku", "teapot")
}
