package agent

import (
	"encoding/json"
	"io"
)

// Say gives the running agent more to read, and has it break off what it is doing for that. It reports false if the agent
// takes no input, or takes no more. It is safe to call while the stream is written to.
func (s *Stream) Say(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.say != nil && s.say(text)
}

// outbox is the agent's standard input. Sending never waits, or an agent that is busy writing would
// wait for ever on a client that is busy writing too.
type outbox struct {
	lines  chan []byte
	rest   []byte
	closed bool
}

func newOutbox() *outbox { return &outbox{lines: make(chan []byte, maxOpen)} }

// send reports false if the outbox is closed or full.
func (o *outbox) send(message object) bool {
	if o.closed {
		return false
	}
	line, _ := json.Marshal(message) // Plain data, and ids that came from JSON.
	select {
	case o.lines <- append(line, '\n'):
		return true
	default:
		return false
	}
}

func (o *outbox) close() {
	if !o.closed {
		o.closed = true
		close(o.lines)
	}
}

func (o *outbox) Read(p []byte) (int, error) {
	if len(o.rest) == 0 {
		if o.rest = <-o.lines; o.rest == nil {
			return 0, io.EOF
		}
	}
	n := copy(p, o.rest)
	o.rest = o.rest[n:]
	return n, nil
}
