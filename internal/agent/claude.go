package agent

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/drydock/drydock/internal/agent/keychain"
	"github.com/drydock/drydock/internal/agent/personal"
	"github.com/drydock/drydock/pkg/run"
)

func init() {
	// A subscription's token can also manage the account, so every credential is held to one path.
	anthropic := func(name string, login *Login) Credential {
		return Credential{Name: name, Login: login, URL: "https://api.anthropic.com", URLName: "ANTHROPIC_BASE_URL", Path: "/v1/messages"}
	}
	logins := keychain.Item{Service: "Claude Code-credentials", MovedBy: "CLAUDE_CONFIG_DIR"}
	register(Agent{
		Name: "claude-code", title: "Claude Code", rank: 1, kit: claudeKit(), Install: "npm install -g @anthropic-ai/claude-code",
		Command: []string{
			"claude", "--print", "--output-format", "stream-json", "--verbose", "--dangerously-skip-permissions",
			"--include-partial-messages", // Only these carry a reply's output tokens.
			"--settings", `{"sandbox": {"enabled": false}, "skipWebFetchPreflight": true}`,
		},
		streamed: []string{"--input-format", "stream-json", "--replay-user-messages"},
		Model:    []string{"--model", "{model}"}, Budget: []string{"--max-budget-usd", "{cost}"}, Resume: []string{"--resume", "{session}"},
		Credentials: []Credential{
			anthropic("ANTHROPIC_AUTH_TOKEN", nil),
			anthropic("ANTHROPIC_API_KEY", &Login{
				File: "~/.claude.json", Moved: "$CLAUDE_CONFIG_DIR/.claude.json", Token: "primaryApiKey",
				keychain: keychain.Item{Service: "Claude Code", MovedBy: "CLAUDE_CONFIG_DIR"},
			}),
			anthropic("CLAUDE_CODE_OAUTH_TOKEN", &Login{
				File: "~/.claude/.credentials.json", Moved: "$CLAUDE_CONFIG_DIR/.credentials.json",
				Token: "claudeAiOauth.accessToken", Expires: "claudeAiOauth.expiresAt", keychain: logins,
			}),
		},
		Env:      map[string]string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1", "IS_SANDBOX": "1"},
		Inherit:  []string{"ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_OPUS_MODEL", "ANTHROPIC_DEFAULT_SONNET_MODEL", "ANTHROPIC_DEFAULT_HAIKU_MODEL"},
		Sessions: []string{".claude/projects/**"},
		adapters: []string{"claude-agent-acp", "claude-code-acp"},
		Personal: personal.Places{
			Home:    []string{".claude/CLAUDE.md", ".claude/rules", ".claude/skills", ".claude/agents", ".claude/commands"},
			Project: []string{"CLAUDE.local.md", "CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules", ".claude/skills", ".claude/agents", ".claude/commands"},
			Moved:   map[string]string{".claude": "$CLAUDE_CONFIG_DIR", ".claude.json": "$CLAUDE_CONFIG_DIR/.claude.json"},
		},
		mcp: &personal.Dialect{
			Files: []string{".claude.json"}, Key: "mcpServers", ByProject: "projects", Logins: ".claude/.credentials.json", Keychain: logins,
			Variables: `\$\{(?P<name>\w+)(?P<default>:-[^}]*)?\}`, Entry: claudeServer,
		},
		aliases: []string{"default", "best", "fable", "opus", "opusplan", "sonnet", "haiku"},
	}, newClaude)
}

func newClaude(s *Stream) decoder {
	c := &claude{Stream: s, replies: map[string]claudeReply{}}
	if s.turn.Streamed {
		c.input = newClaudeInput(s)
	}
	return c.line
}

func claudeServer(s personal.Server) map[string]any {
	switch {
	case s.URL == "":
		return stdioEntry(s)
	case s.SSE:
		return map[string]any{"type": "sse", "url": s.URL, "headers": s.Headers}
	}
	return map[string]any{"type": "http", "url": s.URL, "headers": s.Headers}
}

type claudeUsage struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

type claudeMessage struct {
	ID      string
	Usage   claudeUsage
	Content []struct {
		Type, Text, Thinking, ID, Name string
		Input                          map[string]any
		ToolUseID                      string `json:"tool_use_id"`
		IsError                        bool   `json:"is_error"`
		Content                        content
	}
}

type claudeLine struct {
	Type, Subtype string
	UUID          string
	IsReplay      bool
	SessionID     string `json:"session_id"`
	Parent        string `json:"parent_tool_use_id"`
	Message       claudeMessage
	Event         struct {
		Type    string
		Message claudeMessage
		Usage   claudeUsage
	}
	Error       content
	ErrorStatus int `json:"error_status"`

	IsError    bool `json:"is_error"`
	APIStatus  int  `json:"api_error_status"`
	Result     string
	Errors     []string
	Cost       *float64 `json:"total_cost_usd"`
	ModelUsage map[string]struct{ InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int64 }
}

type claude struct {
	*Stream
	// replies holds the latest reply of the agent, and of each subagent by the call that started it.
	replies map[string]claudeReply
	input   *claudeInput // Nil if it got its prompt as plain text.
}

type claudeReply struct {
	id      string
	counted run.Usage
}

func (c *claude) line(data []byte) {
	var l claudeLine
	if !c.parse(data, &l) {
		return
	}
	switch {
	case l.Type == "system" && l.Subtype == "init":
		c.announce(l.SessionID)
	case l.Type == "system" && l.Subtype == "api_retry":
		c.emit(Event{Type: Error, Text: withStatus(string(l.Error), l.ErrorStatus) + "; trying again"})
	case l.Type == "stream_event" && l.Event.Type == "message_start":
		c.count(l.Parent, l.Event.Message.ID, l.Event.Message.Usage)
	case l.Type == "stream_event" && l.Event.Type == "message_delta":
		c.count(l.Parent, c.replies[l.Parent].id, l.Event.Usage)
	case l.IsReplay && c.input != nil:
		delete(c.input.unread, l.UUID)
	case l.Type == "assistant" && l.Error == "", l.Type == "user": // The result repeats an error.
		c.message(l)
	case l.Type == "result":
		c.result(l)
	}
}

func (c *claude) message(l claudeLine) {
	if l.Type == "assistant" {
		c.count(l.Parent, l.Message.ID, l.Message.Usage)
	}
	for _, block := range l.Message.Content {
		switch {
		case block.Type == "tool_result":
			delete(c.replies, cmp.Or(block.ToolUseID, "?"))
			c.emit(Event{Type: ToolResult, ID: block.ToolUseID, Text: string(block.Content), Failed: block.IsError})
		case l.Type == "user":
		case block.Type == "text":
			c.emit(Event{Type: Message, Text: block.Text})
		case block.Type == "thinking":
			c.emit(Event{Type: Thinking, Text: block.Thinking})
		case block.Type == "tool_use" || block.Type == "server_tool_use":
			c.emit(call(block.ID, block.Name, block.Input))
		}
	}
}

// count takes a reply's usage, which is repeated with each of its blocks and grows at its end.
func (c *claude) count(parent, id string, u claudeUsage) {
	reply, known := c.replies[parent]
	if len(parent)+len(id) > maxID || !known && len(c.replies) >= maxOpen {
		return
	}
	if reply.id != id {
		reply = claudeReply{id: id}
	}
	now := run.Usage{
		InputTokens:  max(u.Input+u.CacheRead+u.CacheWrite, reply.counted.InputTokens),
		CachedTokens: max(u.CacheRead, reply.counted.CachedTokens), OutputTokens: max(u.Output, reply.counted.OutputTokens),
	}
	c.replies[parent] = claudeReply{id, now}
	c.spend(minus(now, reply.counted))
}

func (c *claude) result(l claudeLine) {
	sum := run.Usage{CostUSD: l.Cost}
	for _, m := range l.ModelUsage {
		sum = sum.Plus(run.Usage{
			InputTokens: m.InputTokens + m.CacheReadInputTokens + m.CacheCreationInputTokens, CachedTokens: m.CacheReadInputTokens, OutputTokens: m.OutputTokens,
		})
	}
	c.settleSession(sum)
	c.OverBudget = l.Subtype == "error_max_budget_usd"
	if c.input != nil && !c.input.turnEnded() {
		return // It broke off for a remark.
	}
	c.Concluded = true
	if l.IsError || strings.HasPrefix(l.Subtype, "error") {
		c.fail(withStatus(cmp.Or(strings.Join(l.Errors, "; "), l.Result, l.Subtype), l.APIStatus))
	} else {
		c.Failure = ""
	}
}

func withStatus(message string, status int) string {
	if status == 0 || strings.Contains(message, fmt.Sprint(status)) {
		return message
	}
	return fmt.Sprintf("%s (HTTP %d)", message, status)
}
