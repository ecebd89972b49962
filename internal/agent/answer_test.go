package agent

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/change/redact"
)

// answerOf returns the answer of an agent that prints this, and its transcript.
func answerOf(format, output string) (answer, recorded string) {
	var written strings.Builder
	transcript := NewTranscript(&written, 1, redact.NewSet(map[string][]byte{"DB": []byte("swordfish")}))
	if format == Text {
		_, _ = io.WriteString(transcript, output)
	} else {
		s := NewStream(format, Turn{Prompt: "Do it."}, func(e Event) { transcript.Add(e) })
		_, _ = io.WriteString(s, output)
		s.Close()
	}
	_ = transcript.Close()
	return transcript.Answer(), written.String()
}

func says(text string) string {
	return `{"type": "assistant", "message": {"content": [{"type": "text", "text": "` + text + `"}]}}` + "\n"
}

func TestAnswer(t *testing.T) {
	for name, c := range map[string]struct{ format, output, want string }{
		"silence":             {Text, "", ""},
		"trimmed":             {Text, "\n Round or truncate?\r\n\n", "Round or truncate?"},
		"a progress bar":      {Text, "10%\r\x1b[32m100%\x1b[0m\ndone", "100%\ndone"},
		"a secret":            {Text, "swordfish, sword\x1b[1mfish", "*********, *********"},
		"half a secret":       {Text, "swordfish" + strings.Repeat("x", maxOutputAnswer-4), "…****" + strings.Repeat("x", maxOutputAnswer-4)},
		"past the transcript": {Text, strings.Repeat("x", 2*maxOutput) + "\nthe end\n", "…\nthe end"},
		"the last message":    {"claude-code", says("Looking.") + says("Which one, swordfish?"), "Which one, *********?"},
		"a warning after it":  {"claude-code", says("Done.") + "an update is available\n", "Done."},
		"only a warning":      {"claude-code", "starting\nplease sign in\n", "please sign in"},
		"only the prompt":     {"claude-code", "", ""},
	} {
		if got, _ := answerOf(c.format, c.output); got != c.want {
			t.Errorf("%s: %.100q", name, got)
		}
	}
}

func TestALongAnswerKeepsBothEnds(t *testing.T) {
	got, _ := answerOf("claude-code", says("First"+strings.Repeat("é", maxText)+"last?"))
	if len(got) > maxAnswer || !strings.HasPrefix(got, "First") || !strings.HasSuffix(got, "last?") || !utf8.ValidString(got) {
		t.Errorf("%d bytes: %.20q", len(got), got)
	}
}

func TestTheAnswerOutlivesAKilledWorker(t *testing.T) {
	_, recorded := answerOf("claude-code", says("Looking.")+says("Halfway."))
	if got := RecordedAnswer(strings.NewReader(recorded + `{"type": "mess`)); got != "Halfway." {
		t.Errorf("got %q", got)
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add("a\r\x1b[0mb\xff\x00\nsword\x00fish")
	f.Fuzz(func(t *testing.T, output string) {
		if got, _ := answerOf(Text, output); len(got) > maxAnswer || !utf8.ValidString(got) || strings.Contains(got, "swordfish") {
			t.Errorf("%q became %q", output, got)
		}
	})
}

func TestWholeAnswer(t *testing.T) {
	long := "Start.\n" + strings.Repeat("A line of the answer.\n", 1500) + "End."
	for name, record := range map[string]func(*Transcript){
		"an agent's message": func(transcript *Transcript) {
			for _, e := range []Event{{Type: Prompt, Text: "Why?"}, {Type: Message, Text: "Looking."}, {Type: Message, Text: long}, {Type: Message, Text: "a warning", stray: true}} {
				transcript.Add(e)
			}
		},
		"a command's output": func(transcript *Transcript) { _, _ = transcript.Write([]byte(long)) },
	} {
		var file strings.Builder
		transcript := NewTranscript(&file, 1, nil)
		record(transcript)
		if err := transcript.Close(); err != nil {
			t.Fatal(err)
		}
		cut := transcript.Answer()
		if whole := WholeAnswer(cut, strings.NewReader(file.String())); cut == long || whole != long {
			t.Errorf("%s: %d bytes became %d, of %d", name, len(cut), len(whole), len(long))
		}
	}
}
