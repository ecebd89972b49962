package console_test

import (
	"encoding/pem"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/drydock/drydock/e2e/agents/model"
	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
)

func TestARealAgentIsWatchedAndTold(t *testing.T) {
	t.Parallel()
	need.Program(t, "claude")
	script := &model.Server{}
	script.Play(model.Turn{Say: "First a long look.", Run: "echo '<b>looking</b>'; sleep 600"}, model.Turn{Run: "echo tabs >style"}, model.Turn{Say: "It has tabs now."})
	api := httptest.NewTLSServer(script)
	defer api.Close()
	roots := Write(t, t.TempDir(), Files{"roots.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw}))})
	source, forge := HostRepo(t, Files{"a": "1\n"})
	u := NewUser(t)
	u.Env = []string{"DRYDOCK_ALLOW_PRIVATE=" + forge + "," + api.Listener.Addr().String(), "SSL_CERT_FILE=" + filepath.Join(roots, "roots.pem")}
	s := u.Serve()
	s.Remote(AdminToken).Pipe("made-up-key", "secret", "set", "ANTHROPIC_API_KEY")
	s.Remote(AdminToken).Pipe(api.URL, "secret", "set", "ANTHROPIC_BASE_URL")
	r := s.Submit(AdminToken, Order{"taskPrompt": "Tidy up", "workspaceSource": source, "agent": Order{"type": "claude-code"}, "checks": Checks("test -e style")})

	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.open("/runs/" + r.ID)
	b.see("The agent is working", "First a long look.", "$ echo '<b>looking</b>'; sleep 600")
	Contains(t, b.text(".transcript .toolCall"), "Bash")
	b.write("Say something to the agent", "Use tabs.")
	b.inspect("run-say")
	b.click("Say it")
	b.see("Said to the agent", "Use tabs.", "Passed", "It has tabs now.")
	Contains(t, script.Conversation()[1].Body, "Use tabs.")
}
