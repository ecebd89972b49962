package agent

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/change/redact"
)

const password = `swordfish<"42">`

func TestTranscriptMasks(t *testing.T) {
	var written strings.Builder
	transcript := NewTranscript(&written, 1, redact.NewSet(map[string][]byte{"DB": []byte(password)}))
	shown := transcript.Add(call("1", "Bash", map[string]any{"command": "login " + password, password: []any{map[string]any{"deep": password}}})).Render()
	// Across the place where a long text is cut.
	transcript.Add(Event{Type: Message, Text: strings.Repeat("x", maxText/2-9) + password + strings.Repeat("x", maxText)})
	s := NewStream("gemini", Turn{}, func(e Event) { transcript.Add(e) })
	_, _ = io.WriteString(s, `{"type": "message", "role": "assistant", "content": "swordfish<"}`+"\n"+`{"type": "message", "role": "assistant", "content": "\"42\">"}`)
	s.Close()
	for _, piece := range []string{password[:10], password[10:] + "\n", strings.Repeat("x", maxOutput-len(password)-10), password} {
		_, _ = io.WriteString(transcript, piece)
	}
	if err := transcript.Close(); err != nil || strings.Contains(written.String(), "swordfish") || shown != "$ login ***************\n" {
		t.Errorf("error %v, shown as %q, or the secret was written", err, shown)
	}
}

type counter struct {
	size int
	last []byte
}

func (c *counter) Write(p []byte) (int, error) {
	c.size, c.last = c.size+len(p), bytes.Clone(p)
	return len(p), nil
}

func TestTranscriptIsBounded(t *testing.T) {
	var written counter
	transcript, text := NewTranscript(&written, 1, nil), strings.Repeat("x", 2*maxText)
	for range 40_000 {
		transcript.Add(Event{Type: ToolResult, Text: text})
	}
	if err := transcript.Close(); err != nil || written.size > maxTranscript+maxEvent || !bytes.Contains(written.last, []byte("more events")) {
		t.Errorf("error %v, after %d bytes that end in %.100s", err, written.size, written.last)
	}
}

func TestRender(t *testing.T) {
	for want, e := range map[string]Event{
		"$ cd a\n  make\n":              call("", "Bash", map[string]any{"command": "cd a\nmake"}),
		"> read a.go\n":                 call("", "Read", map[string]any{"file_path": "a.go"}),
		"> edit a.go, b.go\n":           call("", "apply_patch", map[string]any{"patchText": "*** Update File: a.go\n+x\n*** Add File: b.go\n"}),
		`> Grep {"pattern":"x"}` + "\n": call("", "Grep", map[string]any{"pattern": "x"}),
		"    no\n    [exit code 2]\n":   {Type: ToolResult, Text: "no\n", ExitCode: new(2)},
		"":                              {Type: Prompt, Text: "The user knows it."},

		strings.Repeat("    x\n", 8) + "    [20 lines in all]\n": {Type: ToolResult, Text: strings.Repeat("x\n", 20)},
	} {
		if got := e.Render(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
