package agent

import (
	"cmp"

	"github.com/drydock/drydock/internal/agent/personal"
	"github.com/drydock/drydock/pkg/run"
)

func init() {
	// Only the credential's provider is enabled, or OpenCode would prefer its own hosted models.
	provider := func(id, name, url, urlName, version string) Credential {
		return Credential{
			Name: name, URL: url, URLName: urlName, Models: id + "/",
			Login: &Login{File: "~/.local/share/opencode/auth.json", Moved: "$XDG_DATA_HOME/opencode/auth.json", Token: id + ".key"},
			// Only for a key in its variable does it add the provider's own headers.
			Env: map[string]string{name: "{key}", "OPENCODE_CONFIG_CONTENT": `{"enabled_providers": ["` + id + `"], "share": "disabled", "snapshot": false, ` +
				`"provider": {"` + id + `": {"options": {"apiKey": "{key}", "baseURL": "{url}` + version + `"}}}}`},
		}
	}
	register(Agent{
		Name: "opencode", title: "OpenCode", rank: 4, kit: opencodeKit(), Install: "npm install -g opencode-ai",
		Command: []string{"opencode", "run", "--format", "json", "--auto", "--title", "Drydock"}, // With a title, it asks no model for one.
		Model:   []string{"--model", "{model}"}, Resume: []string{"--session", "{session}"},
		Credentials: []Credential{
			provider("anthropic", "ANTHROPIC_API_KEY", "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "/v1"),
			provider("openai", "OPENAI_API_KEY", "https://api.openai.com/v1", "OPENAI_BASE_URL", ""),
			provider("google", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL", "/v1beta"),
			provider("openrouter", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1", "OPENROUTER_BASE_URL", ""),
			provider("opencode", "OPENCODE_API_KEY", "https://opencode.ai/zen/v1", "OPENCODE_BASE_URL", ""),
		},
		Env: map[string]string{"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_LSP_DOWNLOAD": "1"},
		// Unless these say that it has it, it downloads its plugin kit at every start.
		Files: map[string]string{
			".config/opencode/node_modules/.keep": "",
			".config/opencode/package-lock.json":  `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`,
		},
		Sessions: []string{".local/share/opencode/opencode.db", ".local/share/opencode/opencode.db-wal"},
		Personal: personal.Places{
			Home: []string{
				".config/opencode/AGENTS.md", ".config/opencode/skills", ".config/opencode/skill", ".claude/CLAUDE.md", ".claude/skills", ".agents/skills",
			},
			Project: []string{"AGENTS.md", "CLAUDE.md", ".opencode/skills", ".opencode/skill", ".claude/skills", ".agents/skills"},
			Moved:   map[string]string{".config": "$XDG_CONFIG_HOME", ".local/share": "$XDG_DATA_HOME"},
		},
		mcp: &personal.Dialect{
			Files: []string{".config/opencode/config.json", ".config/opencode/opencode.json", ".config/opencode/opencode.jsonc"}, Key: "mcp",
			Logins: ".local/share/opencode/mcp-auth.json", Variables: `\{env:(?P<name>\w+)\}|\{file:(?P<file>[^}]+)\}`, Entry: opencodeServer,
		},
	}, func(s *Stream) decoder { return opencode{s}.line })
}

func opencodeServer(s personal.Server) map[string]any {
	if s.URL == "" {
		return map[string]any{"type": "local", "command": s.Command, "environment": s.Env}
	}
	return map[string]any{"type": "remote", "url": s.URL, "headers": s.Headers, "oauth": false}
}

type opencode struct{ *Stream }

func (o opencode) line(data []byte) {
	var l struct {
		Type, SessionID string
		Part            struct {
			Text, Tool, CallID string
			State              struct {
				Status, Output, Error string
				Input                 map[string]any
				Metadata              struct{ Exit *int }
			}
			Cost   *float64
			Tokens struct {
				Input, Output, Reasoning int64
				Cache                    struct{ Read, Write int64 }
			}
		}
		Error struct {
			Name string
			Data struct {
				Message    string
				StatusCode int
			}
		}
	}
	if !o.parse(data, &l) {
		return
	}
	o.announce(l.SessionID)
	part, state := l.Part, l.Part.State
	switch l.Type {
	case "text":
		o.emit(Event{Type: Message, Text: part.Text})
	case "reasoning":
		o.emit(Event{Type: Thinking, Text: part.Text})
	case "tool_use": // Sent once, when the tool has ended.
		exit := state.Metadata.Exit
		o.emit(call(part.CallID, part.Tool, state.Input))
		o.emit(Event{Type: ToolResult, ID: part.CallID, Text: cmp.Or(state.Output, state.Error), ExitCode: exit, Failed: state.Status == "error" || exit != nil && *exit != 0})
	case "step_start": // It has recovered, as it does from a full context.
		o.Failure = ""
	case "step_finish":
		t := part.Tokens
		u := run.Usage{InputTokens: t.Input + t.Cache.Read + t.Cache.Write, CachedTokens: t.Cache.Read, OutputTokens: t.Output + t.Reasoning, CostUSD: part.Cost}
		if u.Cost() == 0 { // Which is also what it says of a model whose price it doesn't know.
			u.CostUSD = nil
		}
		o.spend(u)
		o.Concluded = true // Nothing marks the end of the last step.
	case "error":
		o.fail(withStatus(cmp.Or(l.Error.Data.Message, l.Error.Name), l.Error.Data.StatusCode))
	}
}
