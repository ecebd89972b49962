package agent

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/agent/keychain"
	"github.com/drydock/drydock/pkg/order"
)

func claudeLogin(token string, left time.Duration) string {
	return fmt.Sprintf(`{"claudeAiOauth": {"accessToken": %q, "expiresAt": %d}}`, token, time.Now().Add(left).UnixMilli())
}

// signInOf returns the first credential of an agent's plan and where it was found, or else the error.
func signInOf(t *testing.T, catalog Catalog, agent string) string {
	plan, err := catalog.Plan(t.Context(), order.Order{Agent: order.Agent{Type: agent}}, stored(nil))
	if err != nil {
		return err.Error()
	}
	return plan.Credentials[0].Value + " from " + plan.Source
}

func TestALoginThatIsAboutToEndIsRefused(t *testing.T) {
	for left, want := range map[time.Duration]string{time.Hour: "KEY from the login", 4 * time.Minute: "expires at", -time.Second: "expired at"} {
		catalog := machine(t, nil, map[string]string{".claude/.credentials.json": claudeLogin("KEY", left)})
		if got := signInOf(t, catalog, "claude-code"); !strings.Contains(got, want) {
			t.Errorf("with %v left: %s", left, got)
		}
	}
}

func TestALoginIsReadAgain(t *testing.T) {
	codexLogin := func(token, account string) string {
		return fmt.Sprintf(`{"tokens": {"access_token": %q, "account_id": %q}}`, token, account)
	}
	for _, c := range []struct{ agent, file, before, after, want string }{
		{"claude-code", ".claude/.credentials.json", claudeLogin("OLD", time.Hour), claudeLogin("NEW", 4*time.Minute), "NEW"},
		{"claude-code", ".claude/.credentials.json", claudeLogin("OLD", time.Hour), claudeLogin("OLD", -time.Second), "use claude once"},
		{"claude-code", ".claude/.credentials.json", claudeLogin("OLD", time.Hour), "{}", "is gone"},
		{"codex", ".codex/auth.json", codexLogin("OLD", "a"), codexLogin("NEW", "a"), "NEW"},
		{"codex", ".codex/auth.json", codexLogin("OLD", "a"), codexLogin("NEW", "b"), "another account"},
		{"codex", ".codex/auth.json", codexLogin("OLD", "a"), codexLogin("NEW\n", "a"), "line break"},
	} {
		plan, err := machine(t, nil, map[string]string{c.file: c.before}).Plan(t.Context(), order.Order{Agent: order.Agent{Type: c.agent}}, stored(nil))
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(os.Getenv("HOME"), c.file), []byte(c.after), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, rule := range plan.Credentials {
			if value, err := rule.Renewer.Current(); !strings.Contains(fmt.Sprint(value, err), c.want) {
				t.Errorf("%s: got %q, %v", c.after, value, err)
			}
		}
	}
}

func TestClaudesLoginInTheKeychain(t *testing.T) {
	type m = map[string]string
	login, file := claudeLogin("KEY", time.Hour), m{".claude/.credentials.json": claudeLogin("FILED", time.Hour)}
	holds := func(service, text string) string {
		return `[ "$*" = "find-generic-password -a me -s ` + service + ` -w" ] || exit 44; echo '` + text + `'`
	}
	for name, c := range map[string]struct {
		security   string
		env, files m
		want       string
	}{
		"a subscription":       {security: holds("Claude Code-credentials", login), files: file, want: "KEY from the login in the Keychain"},
		"printed as hex":       {security: holds("Claude Code-credentials", hex.EncodeToString([]byte(login))), want: "KEY from"},
		"a key":                {security: holds("Claude Code", "KEY"), want: "KEY from the login in the Keychain"},
		"a moved directory":    {security: holds("Claude Code-credentials-71909130", login), env: m{"CLAUDE_CONFIG_DIR": "/moved"}, want: "KEY from"},
		"only the file":        {security: "exit 44", files: file, want: "FILED from"},
		"locked, with a file":  {security: "exit 36", files: file, want: "FILED from"},
		"locked":               {security: "exit 36", want: "security unlock-keychain"},
		"not signed in at all": {security: "exit 44", want: "log in with claude"},
	} {
		t.Run(name, func(t *testing.T) {
			catalog := machine(t, layered(c.env, m{"USER": "me"}), layered(c.files, m{"security": "#!/bin/sh\n" + c.security}))
			defer func(program string) { keychain.Program = program }(keychain.Program)
			keychain.Program = filepath.Join(os.Getenv("HOME"), "security")
			if got := signInOf(t, catalog, "claude-code"); !strings.Contains(got, c.want) {
				t.Error(got)
			}
		})
	}
}

func TestGeminisLoginIsOnlyForALicence(t *testing.T) {
	type m = map[string]string
	login, stale := m{".gemini/oauth_creds.json": `{"access_token": "KEY"}`}, m{".gemini/oauth_creds.json": `{"access_token": "KEY", "expiry_date": 1}`}
	for _, c := range []struct {
		env, files m
		want       string
	}{
		{nil, nil, "has no credential; set GEMINI_API_KEY"},
		{nil, login, "no longer serves individuals"},
		{nil, stale, "no longer serves individuals"},
		{m{"GOOGLE_CLOUD_PROJECT": "p"}, login, "KEY from the login"},
		{m{"GOOGLE_CLOUD_PROJECT_ID": "p"}, nil, "log in with gemini"},
	} {
		if got := signInOf(t, machine(t, c.env, c.files), "gemini"); !strings.Contains(got, c.want) {
			t.Errorf("%v, %v: %s", c.env, c.files, got)
		}
	}
}

func TestAnMCPServersLoginIsReadAgain(t *testing.T) {
	login := func(token string) string {
		return `{"mcpOAuth": {"docs|1": {"serverName": "docs", "serverUrl": "https://docs.example/mcp", "accessToken": "` + token + `"}}}`
	}
	catalog := machine(t, map[string]string{"ANTHROPIC_API_KEY": "KEY"}, map[string]string{
		".claude.json": `{"mcpServers": {"docs": {"type": "http", "url": "https://docs.example/mcp"}}}`, ".claude/.credentials.json": login("old-token"),
	})
	plan, err := catalog.Plan(t.Context(), order.Order{Agent: order.Agent{Type: "claude-code", MCP: []string{"docs"}}}, stored(nil))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(os.Getenv("HOME"), ".claude/.credentials.json"), []byte(login("new-token")), 0o600); err != nil {
		t.Fatal(err)
	}
	if value, err := plan.Credentials[1].Renewer.Current(); value != "new-token" || plan.Credentials[0].Renewer != nil {
		t.Errorf("got %q, %v", value, err)
	}
}
