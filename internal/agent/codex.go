package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/agent/personal"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/pkg/run"
)

func init() {
	command := []string{"codex", "exec", "--json", "--dangerously-bypass-approvals-and-sandbox", "--skip-git-repo-check"}
	// Arguments leave config.toml to the order. Only the built-in provider sends Codex's version, by which models are offered.
	for _, setting := range []string{
		`model_provider="openai"`, `openai_base_url="{url}"`, `cli_auth_credentials_store="file"`,
		"check_for_update_on_startup=false", "analytics.enabled=false", "features.plugins=false", "features.apps=false",
		"features.unbounded_connection_retries=false",
	} {
		command = append(command, "-c", setting)
	}
	key := map[string]string{"CODEX_API_KEY": "{key}"}
	const url, file, moved = "https://api.openai.com/v1", "~/.codex/auth.json", "$CODEX_HOME/auth.json"
	register(Agent{
		Name: "codex", title: "Codex", rank: 2, kit: codexKit(), Install: "npm install -g @openai/codex",
		Command: command, Model: []string{"--model", "{model}"}, Resume: []string{"resume", "{session}", "-"},
		Credentials: []Credential{
			{Name: "CODEX_API_KEY", URL: url, URLName: "OPENAI_BASE_URL", Env: key},
			{Name: "OPENAI_API_KEY", URL: url, URLName: "OPENAI_BASE_URL", Env: key, Login: &Login{File: file, Moved: moved, Token: "OPENAI_API_KEY"}},
			{
				URL: "https://chatgpt.com/backend-api/codex", URLName: "CODEX_CHATGPT_BASE_URL", widen: reachChatGPT,
				Env: map[string]string{}, Files: map[string]string{".codex/auth.json": chatGPTLogin},
				Login: &Login{File: file, Moved: moved, Token: "tokens.access_token", Account: "tokens.account_id"},
			},
		},
		Inherit:  []string{"OPENAI_ORGANIZATION", "OPENAI_PROJECT"},
		Sessions: []string{".codex/sessions/**"},
		Personal: personal.Places{
			Home:    []string{".codex/AGENTS.md", ".codex/AGENTS.override.md", ".codex/skills", ".agents/skills"},
			Project: []string{"AGENTS.override.md", "AGENTS.md", ".codex/skills", ".agents/skills"},
			Moved:   map[string]string{".codex": "$CODEX_HOME"},
		},
		mcp: &personal.Dialect{Files: []string{".codex/config.toml"}, Key: "mcp_servers", Logins: ".codex/.credentials.json", Entry: codexServer},
	}, func(s *Stream) decoder { return (&codex{Stream: s, started: map[string]bool{}}).line })
}

// codexServer is required, or Codex would start its turn without waiting for it.
func codexServer(s personal.Server) map[string]any {
	if s.URL != "" {
		return map[string]any{"url": s.URL, "http_headers": s.Headers, "required": true}
	}
	entry := stdioEntry(s)
	entry["required"] = true
	entry["env_vars"] = append(egress.TrustVariables(), "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY") // It passes on few others.
	return entry
}

type codexItem struct {
	ID, Type, Status, Text, Message string
	Command                         string
	Output                          string `json:"aggregated_output"`
	ExitCode                        *int   `json:"exit_code"`
	Changes                         []struct{ Path string }
	Server, Tool, Query             string
	Arguments                       map[string]any
	Result                          content
	Error                           struct{ Message string }
}

type codex struct {
	*Stream
	started map[string]bool
}

func (c *codex) line(data []byte) {
	var l struct {
		Type, Message string
		ThreadID      string `json:"thread_id"`
		Item          codexItem
		Error         struct{ Message string }
		Usage         struct {
			Input  int64 `json:"input_tokens"`
			Cached int64 `json:"cached_input_tokens"`
			Output int64 `json:"output_tokens"`
		}
	}
	if !c.parse(data, &l) {
		return
	}
	switch l.Type {
	case "thread.started":
		c.announce(l.ThreadID)
	case "item.started", "item.completed":
		c.item(l.Item, l.Type == "item.completed")
	case "error": // Also sent before a retry, so a turn that completes takes it back.
		c.fail(l.Message)
	case "turn.failed":
		c.fail(l.Error.Message)
		c.Concluded = true
	case "turn.completed":
		c.Failure, c.Concluded = "", true
		c.settleSession(run.Usage{InputTokens: l.Usage.Input, CachedTokens: l.Usage.Cached, OutputTokens: l.Usage.Output})
	}
}

func (c *codex) item(item codexItem, completed bool) {
	e := Event{Type: ToolCall, ID: item.ID, Tool: item.Type, Action: Other}
	switch item.Type {
	case "command_execution":
		e.Action, e.Command = Run, unwrapShell(item.Command)
	case "file_change":
		e.Action = Edit
		for _, change := range item.Changes {
			e.Paths = append(e.Paths, change.Path)
		}
	case "web_search":
		e.Action, e.Input = Fetch, map[string]any{"query": item.Query}
	case "mcp_tool_call":
		e.Tool, e.Input = "mcp__"+item.Server+"__"+item.Tool, item.Arguments
	case "collab_tool_call":
		e.Tool = cmp.Or(item.Tool, item.Type)
	default:
		if kind := map[string]Kind{"agent_message": Message, "reasoning": Thinking, "error": Error}[item.Type]; kind != "" && completed {
			c.emit(Event{Type: kind, Text: cmp.Or(item.Text, item.Message)})
		}
		return
	}
	if !c.started[item.ID] {
		c.emit(e)
	}
	if completed {
		delete(c.started, item.ID)
		c.emit(Event{
			Type: ToolResult, ID: item.ID, Text: cmp.Or(item.Output, string(item.Result), item.Error.Message),
			ExitCode: item.ExitCode, Failed: item.Status == "failed" || item.Status == "declined",
		})
	} else if len(c.started) < maxOpen && len(item.ID) <= maxID {
		c.started[item.ID] = true
	}
}

// unwrapShell returns the script of a command like bash -lc 'script', which is what the model wrote.
func unwrapShell(command string) string {
	words, err := shellquote.Split(command)
	if err == nil && len(words) == 3 && strings.HasSuffix(words[0], "sh") && slices.Contains([]string{"-c", "-lc"}, words[1]) {
		return words[2]
	}
	return command
}
