package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/run"
)

const (
	// maxLine bounds the memory that one line of an agent's output can take, once its long strings are abridged.
	maxLine = 8 << 20
	// maxJoined bounds a message that arrives in pieces. A longer one becomes several.
	maxJoined = 1 << 20
	// maxCount keeps sums of an agent's figures far from overflowing.
	maxCount = 1 << 40
	// maxOpen bounds how many unfinished calls a decoder remembers, and maxID the length of their ids.
	maxOpen, maxID = 1024, 1024
)

// Turn is what an agent is asked to do in one iteration.
type Turn struct {
	// Prompt is for an agent that remembers nothing.
	Prompt string
	// Session, if it has an ID, is the conversation to go on with, and FollowUp is sent in place of Prompt.
	Session  run.Session
	FollowUp string
	Model    string
	// Cost is how many US dollars are left to spend. Zero is no limit.
	Cost float64
	// Dir is where it works, if not in the workspace.
	Dir string
	// Streamed says that the agent is started so as to take messages for as long as it works.
	Streamed bool
}

// Text is what the agent is sent.
func (t Turn) Text() string {
	if t.Session.ID != "" {
		return t.FollowUp
	}
	return t.Prompt
}

// With returns the turn with more text at the end of both its prompts.
func (t Turn) With(text string) Turn {
	if text != "" {
		t.Prompt += "\n\n" + text
		t.FollowUp = strings.TrimPrefix(t.FollowUp+"\n\n"+text, "\n\n")
	}
	return t
}

// decoder reads one line of JSON, and tells its Stream what the line meant.
type decoder func(line []byte)

// Stream is a writer for an agent's standard output, which it turns into events.
type Stream struct {
	// Stdin is the agent's side of a dialogue. It is nil for an agent that is not spoken to as it runs.
	Stdin io.Reader
	// Finished is closed when a dialogue is over, after which the agent has only to exit.
	Finished chan struct{}

	// Session names the conversation, once the agent has. Its Files are for the caller to save.
	Session run.Session
	// Usage is what was spent in this turn alone.
	Usage run.Usage
	// Failure is the agent's own account of why it could not finish.
	Failure string
	// Concluded says that the agent reached the end of its turn, well or not.
	Concluded bool
	// OverBudget says that the agent stopped itself at Turn.Cost.
	OverBudget bool
	// Began says that the agent has acted on its prompt.
	Began bool

	mu      sync.Mutex
	say     func(text string) bool
	turn    Turn
	sink    func(Event)
	decode  decoder
	atClose func()

	pending  []byte // The line that is being read.
	abridger abridger
	skipped  int // Bytes so far of a line that is too long.
	joining  Kind
	joined   strings.Builder
}

// NewStream returns a stream that calls sink with each event. The format is not text.
func NewStream(format string, turn Turn, sink func(Event)) *Stream {
	s := &Stream{turn: turn, sink: sink}
	s.decode = formats[format](s)
	if s.Stdin == nil { // In a dialogue, which prompt is sent is settled later.
		s.emit(Event{Type: Prompt, Text: turn.Text()})
	}
	return s
}

func (s *Stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for part := range bytes.Lines(p) {
		for piece := range slices.Chunk(part, 64<<10) {
			if s.skipped > 0 || len(s.pending)+len(piece) > maxLine {
				s.skipped, s.pending = s.skipped+len(s.pending)+len(piece), nil
			} else {
				s.pending = s.abridger.shorten(append(s.pending, piece...))
			}
		}
		if part[len(part)-1] == '\n' {
			s.endLine()
		}
	}
	return len(p), nil
}

// Close reads a last line that has no newline, and ends the dialogue.
func (s *Stream) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endLine()
	s.flush()
	if s.atClose != nil {
		s.atClose()
	}
}

func (s *Stream) endLine() {
	switch line := bytes.TrimSpace(s.pending); {
	case s.skipped > 0:
		s.emit(Event{Type: Omitted, Text: fmt.Sprintf("a line of %d MiB, too long to read", s.skipped>>20)})
	case len(line) == 0:
	case line[0] == '{':
		s.decode(line)
	default:
		s.emit(Event{Type: Message, Text: string(line), stray: true})
	}
	s.pending, s.skipped, s.abridger = s.pending[:0], 0, abridger{}
}

// parse fills v from a line. A field whose type changed in some release is left zero, and a line
// that is not JSON after all is kept as a message.
func (s *Stream) parse(line []byte, v any) bool {
	err := bounded.JSON(line, v)
	if errors.Is(err, bounded.ErrTooComplex) {
		s.emit(Event{Type: Omitted, Text: "a line that was not read: " + err.Error()})
		return false
	}
	if _, broken := errors.AsType[*json.SyntaxError](err); broken {
		s.emit(Event{Type: Message, Text: string(line), stray: true})
		return false
	}
	return true
}

func (s *Stream) emit(e Event) {
	s.flush()
	if (e.Type == Message || e.Type == Thinking) && strings.TrimSpace(e.Text) == "" {
		return
	}
	s.Began = s.Began || e.Type == ToolCall || e.Type == Thinking || e.Type == Message && !e.stray
	if e.Type == ToolCall {
		s.Usage.Steps++
	}
	for i, name := range e.Paths {
		e.Paths[i] = strings.TrimPrefix(path.Clean(name), sandbox.Workspace+"/")
	}
	s.sink(e)
}

// piece adds to a message that arrives a few words at a time. Only whole can it be searched for secrets.
func (s *Stream) piece(kind Kind, text string) {
	if kind != s.joining || s.joined.Len() > maxJoined {
		s.flush()
	}
	s.joining = kind
	s.joined.WriteString(text)
}

func (s *Stream) flush() {
	if text := s.joined.String(); text != "" {
		s.joined.Reset()
		s.emit(Event{Type: s.joining, Text: text})
	}
}

func (s *Stream) fail(message string) {
	if message = cmp.Or(strings.TrimSpace(message), "it gave no reason"); message != s.Failure {
		s.Failure = message
		s.emit(Event{Type: Error, Text: message})
	}
}

// announce notes the conversation's id. If it is the one that was resumed, its totals still stand.
func (s *Stream) announce(id string) {
	if id != "" && s.Session.ID == "" {
		s.Session = run.Session{ID: id, Totals: s.turn.Session.Totals}
	}
}

// spend adds to the turn's tokens and cost. An agent can't take any back.
func (s *Stream) spend(u run.Usage) {
	clamp := func(n int64) int64 { return min(max(n, 0), maxCount) }
	u = run.Usage{InputTokens: clamp(u.InputTokens), CachedTokens: clamp(u.CachedTokens), OutputTokens: clamp(u.OutputTokens), CostUSD: u.CostUSD}
	if u.CostUSD != nil {
		u.CostUSD = new(min(max(*u.CostUSD, 0), maxCount))
	}
	if u.Tokens() > 0 || u.Cost() > 0 {
		s.Usage = s.Usage.Plus(u)
		s.emit(Event{Type: Spent, Usage: &u})
	}
}

// settle takes the agent's sum for the turn so far, part of which may have been counted already.
func (s *Stream) settle(sum run.Usage) { s.spend(minus(sum, s.Usage)) }

// settleSession takes a sum for the whole conversation, earlier turns included. Some releases start
// from zero on a resume, which shows in a sum too small to hold both those turns and this one.
func (s *Stream) settleSession(sum run.Usage) {
	s.Session.Totals = sum
	before := s.turn.Session.Totals
	if rest := minus(sum, before); rest.Cost() >= 0 && (sum.Tokens() == 0 || rest.Tokens() >= s.Usage.Tokens()) {
		sum = rest
	}
	s.settle(sum)
}

func minus(u, v run.Usage) run.Usage {
	u.InputTokens -= v.InputTokens
	u.CachedTokens -= v.CachedTokens
	u.OutputTokens -= v.OutputTokens
	if u.CostUSD != nil {
		u.CostUSD = new(*u.CostUSD - v.Cost())
	}
	return u
}

// content is text that agents write as a string, or as blocks, which may nest.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var v any
	_ = json.Unmarshal(data, &v) // An error would end the decoding of the whole line.
	*c = content(strings.Join(texts(nil, v), "\n"))
	return nil
}

func texts(found []string, v any) []string {
	switch v := v.(type) {
	case string:
		return append(found, v)
	case []any:
		for _, block := range v {
			found = texts(found, block)
		}
	case map[string]any:
		return texts(texts(found, v["text"]), v["content"])
	}
	return found
}
