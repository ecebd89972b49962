package agents_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/pkg/run"
)

// These tests need no maker's CLI: their agents are shell scripts.

func TestRefusedBeforeAnythingIsBuilt(t *testing.T) {
	u := newUser(t)
	u.install(nil)
	wantRefused(t, u.Drydock("run", task), "no coding agent is installed", "npm install -g @openai/codex")
	wantRefused(t, u.Drydock("run", task, "--agent", "claude"), `did you mean "claude-code"?`)
	wantRefused(t, u.Drydock("run", task, "--agent", "gemini"), "gemini, which is not on PATH", "npm install -g @google/gemini-cli")
	wantRefused(t, u.Run(u.order(harness.Order{"type": "acp", "command": "absent --acp"})), "agent.command", "absent is not on PATH")
	harness.Contains(t, u.Drydock("doctor").Stdout, "none is installed")

	harness.Write(t, filepath.Join(u.home, "tools"), harness.Files{"claude": "#!/bin/sh\n", "codex": "#!/bin/sh\n"})
	wantRefused(t, u.Drydock("run", task), "claude-code has no credential", "drydock secret set ANTHROPIC_API_KEY")
	u.Env = append(u.Env, "CODEX_API_KEY="+realKey)
	listed := u.Must("agents") + u.Must("agents", "--json") + u.Drydock("doctor").Stdout
	harness.Contains(t, listed, "$CODEX_API_KEY", "claude-code has no credential", "npm install -g opencode-ai")
	harness.Lacks(t, listed, realKey)
	harness.Lacks(t, u.Must("runs"), "run_")
}

func TestOwnAgent(t *testing.T) {
	u := newUser(t)
	u.install(harness.Files{"mine": `#!/bin/sh
echo "got: $*" | head -n 1; echo "$MOOD $(cat ~/.mine/settings)"
if [ -e ~/.mine/chats/1 ]; then ` + rightFix + `; ls ~/.mine; else ` + wrongFix + `; fi
mkdir -p ~/.mine/chats; touch ~/.mine/chats/1 ~/.mine/login`})
	file := filepath.Join(harness.Write(t, u.Home, harness.Files{"agents.yaml": `agents:
  - name: mine
    command: [mine, --yes]
    model: [-m, "{model}"]
    resume: [--continue]
    prompt: [--, "{prompt}"]
    env: {MOOD: calm}
    files: {.mine/settings: quiet}
    sessions: [.mine/chats/**]
`}), "agents.yaml")
	u.Must("validate", file)
	files := u.Drydock("run", task, "--model", "small", "--check", check, "--json").Want(run.Passed, "").Files()
	harness.Contains(t, files["agent.log"], "got: --yes -m small -- "+task, "calm quiet", "got: --yes -m small --continue -- ")
	harness.Lacks(t, files["agent.log"], "login", "--continue -- "+task)

	harness.Write(t, u.Home, harness.Files{"agents.yaml": "agents:\n  - name: mine\n    comand: [mine]\n"})
	wantRefused(t, u.Drydock("validate", file), "agents.yaml:3", `did you mean "command"?`)
	wantRefused(t, u.Drydock("run", task, "--agent", "mine"), "agents.yaml:3")
	u.Run(harness.Script(u.repo, "true")).Want(run.Unchanged, "")
}

// impostor returns a user whose claude is a script, in which "say" prints a line of its stream.
func impostor(t *testing.T, script string) *user {
	u := signedIn(t, claude)
	u.install(harness.Files{"claude": "#!/bin/sh\nsay() { printf '%s\\n' \"$1\"; }\n" + script})
	return u
}

const (
	sayInit = `say '{"type": "system", "subtype": "init", "session_id": "s1"}'` + "\n"
	sayCall = `say '{"type": "assistant", "message": {"content": [{"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "ls"}}]}}'` + "\n"
	sayDone = `say '{"type": "result", "subtype": "success"}'` + "\n"
)

func TestExitZeroIsNotEnough(t *testing.T) {
	for script, message := range map[string]string{
		`say '{"type": "result", "subtype": "success", "is_error": true, "result": "Credit balance is too low"}'`: "claude-code: Credit balance is too low",
		`echo "Please log in" >&2`: "claude-code exited without finishing its turn:\nPlease log in",
	} {
		u := impostor(t, rightFix+"\n"+script)
		if r := u.Run(u.order(claude.agent)).Want(run.Failed, run.ReasonAgent); r.Message != message {
			t.Errorf("got %q, want %q", r.Message, message)
		}
	}
}

func TestLostConversationStartsAfresh(t *testing.T) {
	u := impostor(t, `case "$*" in *--resume*) echo "No conversation found" >&2; exit 1; esac`+"\n"+sayInit+
		`if [ "$DRYDOCK_ITERATION" = 1 ]; then `+wrongFix+"; else "+rightFix+"; fi\n"+sayDone)
	prompts := events(t, u.Run(u.order(claude.agent)).Want(run.Passed, "").Files(), agent.Prompt)
	harness.Contains(t, prompts[len(prompts)-1].Text, task, "the sum came to 6")
}

func TestAttemptsShareTheBudget(t *testing.T) {
	u := impostor(t, sayInit+rightFix+"\n"+strings.Repeat(sayCall, 3)+sayDone)
	limits := harness.Order{"limits": harness.Order{"steps": 4}}
	u.Run(u.order(claude.agent, limits)).Want(run.Passed, "")
	r := u.Run(u.order(claude.agent, limits), "--attempts", "2").Want(run.Failed, run.ReasonSteps)
	harness.Contains(t, r.Message, "2 attempts")
}

func TestHugeAndUnknownLines(t *testing.T) {
	u := impostor(t, sayInit+`say '{"type": "hologram", "message": 7}'
printf '{"type": "assistant", "message": {"content": [{"type": "text", "text": "'; head -c 70000000 /dev/zero | tr '\0' x; say '"}]}}'
printf '{"type": "assistant", "message": {"content": ['; yes 0, | head -n 10000000 | tr -d '\n'; say '0]}}'
`+rightFix+"\n"+sayCall+sayDone)
	files := u.Run(u.order(claude.agent)).Want(run.Passed, "").Files()
	got := events(t, files, agent.Message, agent.Omitted, agent.ToolCall)
	if len(got) != 3 || !got[0].Truncated || got[1].Type != agent.Omitted || len(files[run.TranscriptFile]) > 1<<20 {
		t.Errorf("%d events in %d bytes", len(got), len(files[run.TranscriptFile]))
	}
}

func TestCommandHasATranscript(t *testing.T) {
	u := newUser(t)
	u.install(harness.Files{"chatter": "#!/bin/sh\ncat; echo first; yes more | head -c 30000000"})
	got := events(t, u.Run(harness.Script(u.repo, "chatter")).Want(run.Unchanged, "").Files())
	if last := got[len(got)-1]; got[0].Type != agent.Message || !strings.HasPrefix(got[0].Text, "first") || last.Type != agent.Omitted {
		t.Errorf("the transcript goes from %.40q to %+v", got[0].Text, last)
	}
}

func TestUnknownACPAgent(t *testing.T) {
	u := newUser(t)
	u.install(harness.Files{"stranger": `#!/bin/sh
answer() { echo '{"jsonrpc": "2.0", "id": '$1', "result": '"$2"'}'; }
read -r line; answer 1 '{"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}'
read -r line; answer 2 '{"sessionId": "s1"}'
case $line in *session/load*) ls ~/.stranger >&2; ` + rightFix + `;; *) ` + wrongFix + `; esac
mkdir -p ~/.stranger; touch ~/.stranger/chat ~/.stranger/auth.json
read -r line; answer 3 '{"stopReason": "end_turn"}'
[ "$DRYDOCK_ITERATION" = 1 ] || exec tail -f /dev/null`})
	log := u.Run(u.order(harness.Order{"type": "acp", "command": "stranger"})).Want(run.Passed, "").Files()["agent.log"]
	harness.Contains(t, log, "chat")
	harness.Lacks(t, log, "auth.json")

	r := u.Run(u.order(harness.Order{"type": "acp", "command": "echo no such flag >&2; exit 64"})).Want(run.Failed, run.ReasonAgent)
	harness.Contains(t, r.Message, "exited with 64", "no such flag")
}
