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

// serveForClaude starts a server whose Claude Code talks to a scripted model, and returns a source too.
func serveForClaude(t *testing.T) (*Server, *model.Server, Order) {
	need.Program(t, "claude")
	script := &model.Server{}
	api := httptest.NewTLSServer(script)
	t.Cleanup(api.Close)
	roots := Write(t, t.TempDir(), Files{"roots.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw}))})
	source, forge := HostRepo(t, Files{"a": "1\n"})
	u := NewUser(t)
	u.Env = []string{"DRYDOCK_ALLOW_PRIVATE=" + forge + "," + api.Listener.Addr().String(), "SSL_CERT_FILE=" + filepath.Join(roots, "roots.pem")}
	s := u.Serve()
	s.Remote(AdminToken).Pipe("made-up-key", "secret", "set", "ANTHROPIC_API_KEY")
	s.Remote(AdminToken).Pipe(api.URL, "secret", "set", "ANTHROPIC_BASE_URL")
	return s, script, source
}

func TestARealAgentIsWatchedAndTold(t *testing.T) {
	t.Parallel()
	s, script, source := serveForClaude(t)
	script.Play(model.Turn{Say: "First a long look.", Run: "echo '<b>looking</b>'; sleep 600"}, model.Turn{Run: "echo tabs >style"}, model.Turn{Say: "It has tabs now."})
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

func TestARealAgentInASessionAndInASuite(t *testing.T) {
	t.Parallel()
	s, script, source := serveForClaude(t)
	want(t, s.Do(AdminToken, "POST /v1/workspaces", JSON(Order{"name": "w", "workspaceSource": source})), 201)
	script.Play(model.Turn{Say: "I will wait.", Run: "until test -e go; do sleep 0.1; done; echo tabs >style"}, model.Turn{Say: "It has tabs now."})
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.open("/workspaces/w?tab=sessions")
	b.click("New session")
	b.choose("Agent", "Claude Code")
	b.click("Start session")
	b.write("Prompt", "Use tabs.")
	b.click("Send")
	b.see("I will wait.", "Working")
	b.click("Suites")
	b.see("No suites yet")
	want(t, s.Do(AdminToken, "PUT /v1/workspaces/w/files?path=go", ""), 200)
	b.open("/workspaces/w?tab=sessions")
	b.see("Use tabs.", "I will wait.", "It has tabs now.", "tokens")
	script.Play(model.Turn{Say: "You asked for tabs."})
	b.write("Prompt", "What did I ask?")
	b.click("Send")
	b.see("You asked for tabs.")
	Contains(t, script.Conversation()[2].Body, "Use tabs.", "What did I ask?")

	script.Play(model.Turn{Run: "touch done"}, model.Turn{Say: "Mended."})
	u := s.Remote(AdminToken)
	Write(t, u.Dir, Files{"real.yaml": "runners: {claude: {type: claude-code}}\ncases: [{id: one, taskPrompt: Mend it., checks: [{command: test -e done}]}]"})
	u.Must("suite", "run", "real.yaml")
	b.click("Suites")
	b.click("real")
	b.see("1 of 1 done", "100%")
	b.click("one by claude, repeat 1: Passed")
	b.see("The agent's answer", "Mended.")
}
