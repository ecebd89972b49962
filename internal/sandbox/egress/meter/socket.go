package meter

import (
	"context"
	"io"
	"net"
	"slices"
	"sync"
)

// maxSocketCalls bounds the calls that one socket has under way.
const maxSocketCalls = 256

// socket is the server's end of a WebSocket to the Responses API, on which each response.create is a call. A call is
// admitted before the last of its bytes go out, and one that is refused ends the connection.
type socket struct {
	ctx   context.Context
	meter *Meter
	conn  io.ReadWriteCloser

	sent, received frames
	requests       []object // In the message that is being sent. More than one is malformed.

	mu     sync.Mutex
	calls  []socketCall // Oldest first.
	latest question
	ended  bool
}

// socketCall is a call, and the stream_id that it shares with its events.
type socketCall struct {
	*call
	stream string
}

func newSocket(ctx context.Context, m *Meter) *socket {
	s := &socket{ctx: ctx, meter: m}
	s.startMessage()
	s.received.messages = &skimmer{emit: s.event}
	return s
}

func (s *socket) startMessage() {
	s.requests = nil
	s.sent.messages = &skimmer{emit: func(o *object) { s.requests = append(s.requests[:min(len(s.requests), 1)], *o) }}
}

func (s *socket) Write(p []byte) (written int, err error) {
	for written < len(p) {
		n, ended := s.sent.next(p[written:])
		if ended {
			if err := s.admitMessage(); err != nil {
				return written, err
			}
		}
		n, err = s.conn.Write(p[written : written+n])
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (s *socket) admitMessage() error {
	defer s.startMessage()
	if len(s.requests) != 1 || !isCountable(&s.requests[0]) {
		return s.meter.refuseIfLimited(errUncountable)
	}
	request := &s.requests[0]
	if request.text("type") != "response.create" { // It may steer a response, which leads to another.
		return s.meter.refuseIfSpent()
	}
	q := questionOf(request)
	c, err := s.meter.admit(s.ctx, q)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended || len(s.calls) >= maxSocketCalls {
		c.drop()
		return net.ErrClosed
	}
	s.calls, s.latest = append(s.calls, socketCall{c, request.text("stream_id")}), q
	return nil
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.conn.Read(p)
	for rest := p[:n]; len(rest) > 0; {
		taken, _ := s.received.next(rest)
		rest = rest[taken:]
	}
	return n, err
}

var lastEvents = setOf("response.completed response.incomplete response.failed error")

// event gives an event to the oldest call of its stream.
func (s *socket) event(e *object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stream := e.text("stream_id")
	i := slices.IndexFunc(s.calls, func(c socketCall) bool { return stream == "" || c.stream == stream })
	if i < 0 { // The server went on by itself.
		s.meter.newCall(s.latest).read(e)
		return
	}
	s.calls[i].read(e)
	if lastEvents[e.text("type")] {
		s.calls[i].end(true)
		s.calls = slices.Delete(s.calls, i, i+1)
	}
}

func (s *socket) Close() error { return s.conn.Close() }

// end settles the calls that had no last event.
func (s *socket) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.calls {
		c.end(false)
	}
	s.calls, s.ended = nil, true
}
