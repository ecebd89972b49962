package agent

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/drydock/drydock/internal/verdict/testreport"
)

// An answer is stored with its run, and travels in each of the run's events.
const (
	maxAnswer = 16 << 10
	// maxOutputAnswer is smaller, since nothing marks where a command's last words begin.
	maxOutputAnswer = 4 << 10
	answerGap       = "\n…\n"
)

// Answer returns the agent's last message, or the end of its plain output, as masked and bounded
// text. Call it after Close.
func (t *Transcript) Answer() string {
	text := t.lastMessage.Text
	if text == "" {
		text = t.tail.String()
	}
	// Masked once the colours are gone, since one could stand in the middle of a secret.
	return clipAnswer(t.secrets.Mask(asShown(text)))
}

// RecordedAnswer returns the last message in a transcript's file, which may end in half a line.
func RecordedAnswer(transcript io.Reader) string {
	last := ""
	events := json.NewDecoder(transcript)
	for {
		var e Event
		if events.Decode(&e) != nil {
			return clipAnswer(asShown(last))
		}
		if e.Type == Message {
			last = e.Text
		}
	}
}

// WholeAnswer returns a run's answer without the cut that a long one has, as far as its transcript holds it.
func WholeAnswer(answer string, transcript io.Reader) string {
	head, _, cutInside := strings.Cut(answer, answerGap)
	var printed []string
	structured := false
	for events := json.NewDecoder(transcript); ; {
		var e Event
		if events.Decode(&e) != nil {
			break
		}
		structured = structured || e.Type == Prompt
		switch {
		case !structured && (e.Type == Message || e.Type == Omitted):
			printed = append(printed, e.Text)
		case e.Type == Message && cutInside && strings.HasPrefix(asShown(e.Text), head):
			answer = asShown(e.Text)
		}
	}
	if structured || len(printed) == 0 {
		return answer
	}
	return asShown(strings.Join(printed, "\n"))
}

// asShown returns what a terminal would be left showing: no escapes, and of a line that was drawn
// several times, as a progress bar is, only the last.
func asShown(text string) string {
	var shown strings.Builder
	for line := range strings.SplitSeq(testreport.Plain(text), "\n") {
		line = strings.TrimRight(line, "\r")
		shown.WriteString(line[strings.LastIndexByte(line, '\r')+1:])
		shown.WriteByte('\n')
	}
	text = strings.ReplaceAll(shown.String(), "\x00", "")
	return strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD"))
}

// clipAnswer keeps both ends: a message starts with its conclusion, and ends with its question.
func clipAnswer(text string) string {
	if len(text) <= maxAnswer {
		return text
	}
	half := (maxAnswer - len(answerGap)) / 2
	return strings.ToValidUTF8(text[:half]+answerGap+text[len(text)-half:], "")
}

// outputTail keeps the end of what is written to it.
type outputTail struct {
	kept []byte
	cut  bool
}

func (o *outputTail) Write(p []byte) (int, error) {
	o.cut = o.cut || len(o.kept)+len(p) > maxOutputAnswer
	o.kept = append(o.kept, p[max(len(p)-maxOutputAnswer, 0):]...)
	o.kept = o.kept[max(len(o.kept)-maxOutputAnswer, 0):]
	return len(p), nil
}

// String starts at a whole line, if there is more than one.
func (o *outputTail) String() string {
	text := string(o.kept)
	if !o.cut {
		return text
	}
	if _, rest, _ := strings.Cut(text, "\n"); strings.TrimSpace(rest) != "" {
		return "…\n" + rest
	}
	return "…" + strings.ToValidUTF8(text, "")
}
