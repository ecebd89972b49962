package agent

import (
	"cmp"

	"github.com/drydock/drydock/internal/agent/personal"
	"github.com/drydock/drydock/pkg/run"
)

func init() {
	settings := func(auth string) map[string]string {
		return map[string]string{".gemini/settings.json": `{
  "security": {"auth": {"selectedType": "` + auth + `"}},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "sessionRetention": {"enabled": false}},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false}
}`}
	}
	codeAssist := &licence{
		variables: []string{"GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID"},
		otherwise: "Google no longer serves individuals' logins to Gemini CLI; with a licence for Gemini Code Assist, set GOOGLE_CLOUD_PROJECT",
	}
	register(Agent{
		Name: "gemini", title: "Gemini CLI", rank: 3, kit: geminiKit(), Install: "npm install -g @google/gemini-cli",
		Command: []string{"gemini", "--output-format", "stream-json", "--approval-mode", "yolo"},
		Model:   []string{"--model", "{model}"}, Resume: []string{"--resume", "{session}"},
		Credentials: []Credential{
			{Name: "GEMINI_API_KEY", URL: "https://generativelanguage.googleapis.com", URLName: "GOOGLE_GEMINI_BASE_URL", Files: settings("gemini-api-key")},
			{
				URL: "https://cloudcode-pa.googleapis.com", URLName: "CODE_ASSIST_ENDPOINT", Files: settings("oauth-personal"),
				Login: &Login{File: "~/.gemini/oauth_creds.json", Moved: "$GEMINI_CLI_HOME/.gemini/oauth_creds.json", Token: "access_token", Expires: "expiry_date", licence: codeAssist},
				Env:   map[string]string{"GOOGLE_GENAI_USE_GCA": "true", "GOOGLE_CLOUD_ACCESS_TOKEN": "{key}", "CODE_ASSIST_ENDPOINT": "{url}"},
			},
		},
		Env: map[string]string{
			"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_SANDBOX": "false",
			"GEMINI_CLI_NO_RELAUNCH": "true", // It would start again with a heap sized for the host, not for the box.
		},
		Inherit:  append([]string{"GEMINI_MODEL"}, codeAssist.variables...),
		Sessions: []string{".gemini/projects.json", ".gemini/tmp/*/.project_root", ".gemini/tmp/*/chats/**"},
		Personal: personal.Places{
			Home:    []string{".gemini/GEMINI.md", ".gemini/skills", ".agents/skills"},
			Project: []string{"GEMINI.md", ".gemini/GEMINI.md", ".gemini/skills", ".agents/skills"},
			Moved:   map[string]string{".gemini": "$GEMINI_CLI_HOME/.gemini", ".agents": "$GEMINI_CLI_HOME/.agents"},
		},
		mcp: &personal.Dialect{
			Files: []string{".gemini/settings.json"}, Key: "mcpServers", Logins: ".gemini/mcp-oauth-tokens.json",
			Variables: `\$(?P<name>[A-Za-z_]\w*)|\$\{(?P<name>\w+)(?P<default>:-[^}]*)?\}`, Entry: geminiServer,
		},
		aliases: []string{"auto", "auto-gemini-2.5", "auto-gemini-3", "pro", "flash", "flash-lite"},
	}, func(s *Stream) decoder { return gemini{s}.line })
}

func geminiServer(s personal.Server) map[string]any {
	if s.URL != "" { // With no type, it tries both protocols.
		return map[string]any{"url": s.URL, "headers": s.Headers}
	}
	// It would withhold the first of these from a server, for its name.
	s.Env = layered(map[string]string{"NODE_EXTRA_CA_CERTS": "$SSL_CERT_FILE", "SSL_CERT_FILE": "$SSL_CERT_FILE"}, s.Env)
	return stdioEntry(s)
}

type gemini struct{ *Stream }

func (g gemini) line(data []byte) {
	var l struct {
		Type, Role, Content, Status, Output, Severity, Message string

		SessionID  string `json:"session_id"`
		ToolName   string `json:"tool_name"`
		ToolID     string `json:"tool_id"`
		Parameters map[string]any
		Error      struct{ Message string }
		Stats      struct {
			Total  int64 `json:"total_tokens"`
			Input  int64 `json:"input_tokens"`
			Output int64 `json:"output_tokens"`
			Cached int64
		}
	}
	if !g.parse(data, &l) {
		return
	}
	switch {
	case l.Type == "init":
		g.announce(l.SessionID)
	case l.Type == "message" && l.Role == "assistant":
		g.piece(Message, l.Content)
	case l.Type == "tool_use":
		g.emit(call(l.ToolID, l.ToolName, l.Parameters))
	case l.Type == "tool_result":
		g.emit(Event{Type: ToolResult, ID: l.ToolID, Text: cmp.Or(l.Output, l.Error.Message), Failed: l.Status == "error"})
	case l.Type == "error" && l.Severity == "warning":
		g.emit(Event{Type: Error, Text: l.Message})
	case l.Type == "error": // Such as the turn limit, after which the result may still say "success".
		g.fail(l.Message)
	case l.Type == "result":
		// Thinking is in the total alone, and is billed as output.
		g.settle(run.Usage{InputTokens: l.Stats.Input, CachedTokens: l.Stats.Cached, OutputTokens: max(l.Stats.Output, l.Stats.Total-l.Stats.Input)})
		g.Concluded = true
		if l.Status == "error" {
			g.fail(cmp.Or(l.Error.Message, g.Failure))
		}
	}
}
