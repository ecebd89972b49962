package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/run"
)

// recorded returns what a real CLI printed while it talked to the scripted model of e2e/agents. Its
// paths are changed to a box's, and its lists of its own tools and commands are cut.
func recorded(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// play decodes output that arrives in small pieces, and returns a line for each event but usage.
func play(format string, turn Turn, output []byte) (s *Stream, lines []string) {
	s = NewStream(format, turn, func(e Event) {
		text, _, _ := strings.Cut(e.Text, "\n")
		if e.Type == ToolResult {
			text = fmt.Sprint("failed=", e.Failed)
		}
		if e.Type != Spent {
			lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(e.Type, " ", e.Tool, " ", e.Action, " ", e.Command, strings.Join(e.Paths, " "), text)), " "))
		}
	})
	for piece := range slices.Chunk(output, 61) {
		_, _ = s.Write(piece)
	}
	s.Close()
	return s, lines
}

func replies(n, steps int64, dollars float64) run.Usage {
	u := run.Usage{InputTokens: 1000 * n, CachedTokens: 400 * n, OutputTokens: 50 * n, Steps: steps}
	if dollars > 0 {
		u.CostUSD = &dollars
	}
	return u
}

func wantUsage(t *testing.T, got, want run.Usage) {
	t.Helper()
	sameCost := (got.CostUSD == nil) == (want.CostUSD == nil) && math.Abs(got.Cost()-want.Cost()) < 1e-9
	dollars := got.Cost()
	if got.CostUSD, want.CostUSD = nil, nil; got != want || !sameCost {
		t.Errorf("got %+v and $%v, want %+v", got, dollars, want)
	}
}

func TestRecordedConversations(t *testing.T) {
	for name, test := range map[string]struct {
		format         string
		calls          []string
		first, resumed run.Usage
	}{
		"claude-code": {
			"claude-code", []string{"toolCall Bash run echo hi; exit 3", "toolResult failed=true", "toolCall Read read a.txt", "toolResult failed=false"},
			replies(3, 2, 0.01044), replies(1, 0, 0.00348),
		},
		"codex": {
			"codex", []string{"toolCall command_execution run echo hi; exit 3", "toolResult failed=true", "toolCall file_change edit b.txt", "toolResult failed=false"},
			replies(3, 2, 0), replies(1, 0, 0),
		},
		"gemini": {
			"gemini", []string{"toolCall run_shell_command run echo hi; exit 3", "toolResult failed=false", "toolCall read_file read a.txt", "toolResult failed=false"},
			replies(3, 2, 0), replies(1, 0, 0),
		},
		"opencode": {
			"opencode", []string{"toolCall bash run echo hi; exit 3", "toolResult failed=true", "toolCall read read a.txt", "toolResult failed=false"},
			replies(3, 2, 0.00801), replies(1, 0, 0.00267),
		},
		"acp-gemini":   {ACP, []string{"toolCall execute run echo hi > c.txt; cat c.txt", "toolResult failed=false"}, replies(2, 1, 0), replies(1, 0, 0)},
		"acp-opencode": {ACP, []string{"toolCall bash run echo hi > c.txt; cat c.txt", "toolResult failed=false"}, replies(1, 1, 0.00534), replies(1, 0, 0.00267)},
	} {
		t.Run(name, func(t *testing.T) {
			first, got := play(test.format, Turn{Prompt: "fix"}, recorded(t, name+"-first"))
			if want := slices.Concat([]string{"prompt fix", "message Looking."}, test.calls, []string{"message Fixed."}); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
			wantUsage(t, first.Usage, test.first)

			resumed, got := play(test.format, Turn{Prompt: "fix", FollowUp: "more", Session: first.Session}, recorded(t, name+"-resumed"))
			if want := []string{"prompt more", "message Again."}; !slices.Equal(got, want) {
				t.Errorf("resumed: got %q, want %q", got, want)
			}
			wantUsage(t, resumed.Usage, test.resumed)
			for _, s := range []*Stream{first, resumed} {
				if s.Failure != "" || !s.Concluded || s.Session.ID == "" || s.Session.ID != first.Session.ID {
					t.Errorf("failure %q, concluded %v, session %q", s.Failure, s.Concluded, s.Session.ID)
				}
			}
		})
	}
}

func TestFailures(t *testing.T) {
	const opening = `{"id": 1, "result": {"protocolVersion": 1}}` + "\n" + `{"id": 2, "result": {"sessionId": "s"}}` + "\n"
	for _, test := range []struct{ format, output, want string }{
		{"claude-code", string(recorded(t, "claude-code-refused")), "Invalid API key · Fix external API key (HTTP 401)"},
		{"claude-code", string(recorded(t, "claude-code-turns")), "Reached maximum number of turns (1)"},
		{"codex", string(recorded(t, "codex-refused")), "unexpected status 401 Unauthorized: Incorrect API key, url: http://127.0.0.1:8099/v1/responses"},
		{"gemini", string(recorded(t, "gemini-refused")), "[API Error: API key not valid]"},
		{"opencode", string(recorded(t, "opencode-refused")), "invalid x-api-key (HTTP 401)"},

		{"codex", `{"type": "error", "message": "Reconnecting"}` + "\n" + `{"type": "turn.completed"}`, ""},
		{"gemini", `{"type": "error", "severity": "error", "message": "Too many turns"}` + "\n" + `{"type": "result", "status": "success"}`, "Too many turns"},
		{"gemini", `{"type": "error", "severity": "warning", "message": "Slow"}`, ""},
		{"opencode", `{"type": "error", "error": {"name": "ContextOverflowError"}}` + "\n" + `{"type": "step_start"}`, ""},
		{ACP, `{"id": 1, "result": {"protocolVersion": 9}}`, "it speaks version 9 of the Agent Client Protocol, and Drydock speaks 1"},
		{ACP, opening + `{"id": 3, "error": {"code": -32000, "message": "Authentication required"}}`, "Authentication required"},
		{ACP, opening + `{"id": 3, "result": {"stopReason": "max_turn_requests"}}`, "it stopped early: max_turn_requests"},
		{ACP, strings.Repeat(`{"id": 5, "method": "fs/read_text_file"}`+"\n", 2*maxOpen), "it keeps asking and does not read the answers"},
	} {
		if s, _ := play(test.format, Turn{}, []byte(test.output)); s.Failure != test.want {
			t.Errorf("%s: got %q, want %q", test.format, s.Failure, test.want)
		}
	}
}

func TestTotalsThatStartAgainOnAResume(t *testing.T) {
	for _, before := range []run.Usage{replies(1, 0, 0.00348), replies(9, 0, 1)} {
		s, _ := play("claude-code", Turn{Session: run.Session{ID: "s", Totals: before}}, recorded(t, "claude-code-first"))
		wantUsage(t, s.Usage, replies(3, 2, 0.01044))
	}
}

func TestStrangeLines(t *testing.T) {
	_, got := play("codex", Turn{Prompt: "fix"}, []byte(`a warning

{"type": "from.the.future", "item": [1]}
{"cut off
{"type": "item.completed", "usage": "changed", "item": {"type": "agent_message", "text": "Still read."}}`))
	if want := []string{"prompt fix", "message a warning", `message {"cut off`, "message Still read."}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACPDialogue(t *testing.T) {
	s, _ := play(ACP, Turn{Prompt: "everything", FollowUp: "more", Model: "small", Session: run.Session{ID: "old"}}, []byte(`
{"id": 1, "result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}}
{"id": 2, "error": {"code": -32002, "message": "Not found"}}
{"id": 3, "result": {"sessionId": "new", "configOptions": [{"id": "m", "category": "model"}]}}
{"id": 4, "result": {}}
{"id": "a", "method": "session/request_permission", "params": {"options": [{"optionId": "no", "kind": "reject_once"}, {"optionId": "yes", "kind": "allow_once"}]}}
{"id": 5, "method": "terminal/create"}
{"id": 5, "result": {"stopReason": "end_turn"}}`))
	sent, _ := io.ReadAll(s.Stdin)
	lines := strings.Split(strings.TrimSpace(string(sent)), "\n")
	want := []string{`"initialize"`, `"session/load"`, `"session/new"`, `"value":"small"`, `"text":"everything"`, `"optionId":"yes"`, "-32601"}
	if !slices.EqualFunc(lines, want, strings.Contains) || s.Session.ID != "new" || s.Failure != "" {
		t.Errorf("session %q, failure %q, after:\n%s", s.Session.ID, s.Failure, sent)
	}
}

func FuzzStream(f *testing.F) {
	names, _ := filepath.Glob("testdata/*.jsonl")
	for _, name := range names {
		f.Add(recorded(f, strings.TrimSuffix(filepath.Base(name), ".jsonl")))
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		for format := range formats {
			var written bytes.Buffer
			var last run.Usage
			var s *Stream
			transcript := NewTranscript(&written, 1, nil)
			s = NewStream(format, Turn{Session: run.Session{ID: "s", Totals: replies(1, 0, 0.01)}}, func(e Event) {
				if transcript.Add(e).Render(); e.Type != Spent {
					return
				}
				if s.Usage.Tokens() < last.Tokens() || s.Usage.Cost() < last.Cost() {
					t.Fatalf("%s: usage went from %+v to %+v", format, last, s.Usage)
				}
				last = s.Usage
			})
			_, _ = s.Write(output)
			s.Close()
			if _, err := json.Marshal([]any{s.Usage, s.Session}); err != nil || transcript.Close() != nil {
				t.Fatalf("%s: the result can't be stored: %v, %v", format, err, transcript.Close())
			}
			for line := range bytes.Lines(written.Bytes()) {
				if !json.Valid(line) {
					t.Fatalf("%s wrote %q", format, line)
				}
			}
		}
	})
}
