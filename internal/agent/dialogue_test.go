package agent

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// sent returns the lines that wait for the agent to read them.
func sent(s *Stream) (lines []string) {
	for box := s.Stdin.(*outbox); len(box.lines) > 0; {
		lines = append(lines, string(<-box.lines))
	}
	return lines
}

func prints(s *Stream, lines ...string) { fmt.Fprintln(s, strings.Join(lines, "\n")) }

func TestClaudeCodeKeepsItsInputOpenUntilItHasReadEveryRemark(t *testing.T) {
	s := NewStream("claude-code", Turn{Prompt: "Fix it.", Streamed: true}, func(Event) {})
	if !s.Say("Use tabs.") {
		t.Fatal("it took no remark")
	}
	lines := sent(s)
	var remark struct{ UUID string }
	if err := json.Unmarshal([]byte(lines[2]), &remark); err != nil || !strings.Contains(lines[1], "interrupt") || !strings.Contains(lines[0], "Fix it.") {
		t.Fatalf("%v: %q", err, lines)
	}
	prints(s, `{"type": "result", "subtype": "error_during_execution", "is_error": true}`)
	if s.Concluded || s.Failure != "" || s.Stdin.(*outbox).closed {
		t.Fatalf("breaking off ended it: %q", s.Failure)
	}
	prints(s, `{"type": "user", "isReplay": true, "uuid": "`+remark.UUID+`", "message": {"content": "Use tabs."}}`, `{"type": "result", "subtype": "success"}`)
	if !s.Concluded || s.Say("Too late.") {
		t.Error("it is still open")
	}
}

func TestAnACPAgentIsPromptedAgainOnceItHasBrokenOff(t *testing.T) {
	const acted = `{"method": "session/update", "params": {"update": {"sessionUpdate": "agent_message_chunk", "content": {"text": "Looking."}}}}`
	for said, want := range map[string]string{acted: `"Use tabs.\n\nAnd spaces."`, "": `"Fix it.\n\nUse tabs.\n\nAnd spaces."`} {
		s := NewStream(ACP, Turn{Prompt: "Fix it."}, func(Event) {})
		prints(s, `{"id": 1, "result": {"protocolVersion": 1}}`, `{"id": 2, "result": {"sessionId": "s"}}`, said)
		sent(s)
		s.Say("Use tabs.")
		s.Say("And spaces.")
		prints(s, `{"id": 3, "result": {"stopReason": "cancelled"}}`)
		if lines := sent(s); len(lines) != 2 || !strings.Contains(lines[0], "session/cancel") || !strings.Contains(lines[1], want) {
			t.Errorf("it was sent %q", lines)
		}
		prints(s, `{"id": 4, "result": {"stopReason": "end_turn"}}`)
		if s.Failure != "" || !s.Concluded || s.Say("Too late.") {
			t.Errorf("failure %q, concluded %v", s.Failure, s.Concluded)
		}
	}
}

func TestAnAgentWithNoInputTakesNoRemark(t *testing.T) {
	for _, format := range []string{"codex", "claude-code"} {
		if NewStream(format, Turn{}, func(Event) {}).Say("Use tabs.") {
			t.Errorf("%s took one", format)
		}
	}
}
