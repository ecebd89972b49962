package agent

import (
	"fmt"
	"strings"
	"testing"
)

func TestBringsAnMCPServerWithoutItsCredential(t *testing.T) {
	type m = map[string]string
	const url, secret = "https://mcp.example/v1/mcp", "s3cret"
	const remote, toRemote = `{"mcpServers": {"docs": {"url": "` + url + `"}}}`, "s3cret to mcp.example:443/v1/mcp"
	const program = `{"mcpServers": {"docs": {"command": "codex", "env": {"API_KEY": "s3cret"}}}}`
	for name, test := range map[string]struct {
		agent, want string
		files       m
	}{
		"a variable": {"claude-code, mcp: [docs]", toRemote, m{".claude.json": `{"mcpServers": {"docs": {"type": "http", "url": "` + url + `", "headers": {"X-Team": "${TOKEN}${NONE:-}"}}}}`}},
		"the project's own": {"claude-code, mcp: [docs]", "s3cret to mcp.example:443/v1", m{
			".claude.json": `{"mcpServers": {"docs": {"command": "no"}}, "projects": {"/project": {"mcpServers": {"docs": {"type": "sse", "url": "https://mcp.example/v1/events?key=s3cret"}}}}}`,
		}},
		"a login": {"claude-code, mcp: [docs]", toRemote, m{".claude.json": remote, ".claude/.credentials.json": `{"claudeAiOauth": {"accessToken": "no"}, "mcpOAuth": {
			"docs|1": {"serverName": "docs", "serverUrl": "https://old.example", "accessToken": "no"}, "docs|2": {"serverName": "docs", "serverUrl": "` + url + `", "accessToken": "s3cret"}}}`}},
		"an expired login": {"gemini, mcp: [docs]", "has expired", m{
			".gemini/settings.json": remote, ".gemini/mcp-oauth-tokens.json": `[{"serverName": "docs", "mcpServerUrl": "` + url + `", "token": {"accessToken": "s3cret", "expiresAt": 1700000000000}}]`,
		}},
		"Gemini's": {"gemini, mcp: [docs]", `"excludeTools":["drop"]`, m{".gemini/settings.json": `{"mcpServers": {"docs": {"httpUrl": "` + url + `", "headers": {"A": "$TOKEN"}, "excludeTools": ["drop"]}}}`}},
		"Codex's":  {"codex, mcp: [docs]", toRemote, m{".codex/config.toml": "[mcp_servers.docs]\nurl = '" + url + "'\nbearer_token_env_var = 'TOKEN'"}},
		"OpenCode's": {"opencode, mcp: [docs]", "s3cret to mcp-1.internal/mcp via localhost:9", m{
			".config/opencode/key": secret + "\n", ".config/opencode/opencode.jsonc": `{"mcp": {"docs": {"url": "http://localhost:9/mcp", "headers": {"A": "{file:key}"}},}} // mine`,
		}},
		"a program":          {"claude-code, mcp: [docs@api.example]", "s3cret to api.example", m{".claude.json": program}},
		"with no host":       {"claude-code, mcp: [docs]", "credential in API_KEY, which must stay outside", m{".claude.json": program}},
		"a plain header":     {"claude-code, mcp: [docs]", toRemote, m{".claude.json": `{"mcpServers": {"docs": {"url": "` + url + `", "headers": {"X-Team": "s3cret"}}}}`}},
		"a plain variable":   {"claude-code, mcp: [docs]", "may have a credential in GH", m{".claude.json": strings.Replace(program, "API_KEY", "GH", 1)}},
		"a misspelt name":    {"claude-code, mcp: [doc]", `did you mean "docs"?`, m{".claude.json": remote}},
		"a missing variable": {"claude-code, mcp: [docs]", "needs the variable NONE", m{".claude.json": `{"mcpServers": {"docs": {"url": "${NONE}"}}}`}},
		"a broken file":      {"claude-code, mcp: [docs]", "is malformed", m{".claude.json": `{s3cret`}},
		"a command":          {"command, command: ./fix, mcp: [docs]", "does not know where", nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := machine(t, m{"ANTHROPIC_API_KEY": "KEY", "OPENAI_API_KEY": "KEY", "GEMINI_API_KEY": "KEY", "TOKEN": secret}, test.files)
			p, err := planOf(t, c, "agent: {type: "+test.agent+"}")
			inBox := fmt.Sprint(err)
			if err == nil {
				inBox = fmt.Sprint(p.Files, p.Env)
			}
			got := inBox
			for i := 0; err == nil && i < len(p.Credentials); i++ {
				c := p.Credentials[i]
				got += fmt.Sprintf("\n%s to %s%s via %s", c.Value, c.Host, c.PathPrefix, c.Upstream)
			}
			if !strings.Contains(got, test.want) || strings.Contains(inBox, secret) {
				t.Errorf("got %s\nwant %s", got, test.want)
			}
		})
	}
}
