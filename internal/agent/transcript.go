package agent

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/change/redact"
)

// One iteration's transcript is bounded. Past half of its size texts are cut much shorter, so that
// the calls of a long run are all there.
const (
	maxTranscript = 64 << 20
	maxText       = 64 << 10
	maxLateText   = 1 << 10
	// maxEvent bounds an event of many texts.
	maxEvent = 1 << 20
	// maxOutput is how much of an agent's plain output is recorded. The log has more.
	maxOutput = 1 << 20
)

// Transcript writes one iteration's events as JSON lines, masked and bounded.
type Transcript struct {
	w         io.Writer
	iteration int
	secrets   *redact.Set
	size      int
	dropped   int
	err       error

	output  *redact.Masker
	printed int64
	partial []byte

	lastMessage Event
	ending      *redact.Masker // Sees all of the plain output, and keeps its end in tail.
	tail        outputTail
}

// NewTranscript returns a transcript that gives w whole lines, so that it is readable after a crash.
func NewTranscript(w io.Writer, iteration int, secrets *redact.Set) *Transcript {
	t := &Transcript{w: w, iteration: iteration, secrets: secrets}
	t.output = secrets.Masking(outputLines{t})
	t.ending = secrets.Masking(&t.tail)
	return t
}

// Add records an event, and returns it as it was recorded. A write error shows at Close.
func (t *Transcript) Add(e Event) Event {
	if e.Type == Message && (!e.stray || t.lastMessage.stray || t.lastMessage.Text == "") {
		t.lastMessage = e
	}
	limit := maxText
	if t.size > maxTranscript/2 {
		limit = maxLateText
	}
	// Masked first, since half a secret is not recognised.
	e.eachText(func(text string) string {
		if !t.secrets.Empty() {
			text = t.secrets.Mask(text)
		}
		if len(text) > limit {
			text, e.Truncated = strings.ToValidUTF8(text[:limit/2]+"\n…\n"+text[len(text)-limit/2:], ""), true
		}
		return text
	})
	if t.size > maxTranscript {
		t.dropped++
	} else {
		t.write(e)
	}
	return e
}

func (t *Transcript) write(e Event) {
	e.Iteration, e.Time = t.iteration, time.Now().UTC().Truncate(time.Millisecond)
	line, err := input.FormatJSON(e)
	if len(line) > maxEvent {
		e.Input, e.Paths, e.Truncated = nil, e.Paths[:min(len(e.Paths), 1)], true
		line, err = input.FormatJSON(e)
	}
	t.size += len(line)
	if err == nil {
		_, err = t.w.Write(line)
	}
	t.err = cmp.Or(t.err, err)
}

// Write records the output of an agent whose format is text, as messages of whole lines.
func (t *Transcript) Write(p []byte) (int, error) {
	_, _ = t.ending.Write(p) // The tail takes every write.
	room := max(maxOutput-t.printed, 0)
	t.printed += int64(len(p))
	if room > 0 {
		_, _ = t.output.Write(p[:min(room, int64(len(p)))])
	}
	return len(p), nil
}

// HasOutput reports whether an agent whose format is text has printed any.
func (t *Transcript) HasOutput() bool { return t.printed > 0 }

type outputLines struct{ *Transcript }

func (o outputLines) Write(p []byte) (int, error) {
	o.partial = append(o.partial, p...)
	for {
		head := o.partial[:min(len(o.partial), maxText)]
		end := bytes.LastIndexByte(head, '\n') + 1
		if end == 0 && len(head) < maxText {
			return len(p), nil
		} else if end == 0 {
			end = maxText
		}
		o.write(Event{Type: Message, Text: strings.TrimSuffix(string(head[:end]), "\n")})
		o.partial = o.partial[end:]
	}
}

// Close ends the transcript with a note of what it left out. It does not close the writer.
func (t *Transcript) Close() error {
	_ = t.ending.Close()
	if t.printed <= maxOutput { // Otherwise what the masker holds may be the start of a secret.
		_ = t.output.Close()
	}
	if len(t.partial) > 0 {
		t.write(Event{Type: Message, Text: string(t.partial)})
	}
	if t.printed > maxOutput {
		t.write(Event{Type: Omitted, Text: humanize.IBytes(uint64(t.printed-maxOutput)) + " more of output; see agent.log"})
	}
	if t.dropped > 0 {
		t.write(Event{Type: Omitted, Text: fmt.Sprintf("%d more events", t.dropped)})
	}
	if t.err != nil {
		return fmt.Errorf("write the transcript: %w", t.err)
	}
	return nil
}

// eachText replaces every text in the event that came from the agent.
func (e *Event) eachText(replace func(string) string) {
	for _, text := range []*string{&e.Text, &e.ID, &e.Tool, &e.Command} {
		*text = replace(*text)
	}
	for i, path := range e.Paths {
		e.Paths[i] = replace(path)
	}
	var walk func(any) any
	walk = func(v any) any {
		switch v := v.(type) {
		case string:
			return replace(v)
		case []any:
			for i, item := range v {
				v[i] = walk(item)
			}
		case map[string]any:
			fields := make(map[string]any, len(v))
			for name, item := range v {
				fields[replace(name)] = walk(item)
			}
			return fields
		}
		return v
	}
	if e.Input != nil {
		e.Input = walk(e.Input).(map[string]any)
	}
}
