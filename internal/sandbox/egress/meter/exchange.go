package meter

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// lingering is how long a reply is still read once its client has hung up. The usage comes last, so a client could
// otherwise take a whole answer, and leave before it.
const lingering = 2 * time.Second

// Request is one that a box has made, with what the proxy knows of it.
type Request struct {
	*http.Request
	// ForModel says that it goes to a model's API. Otherwise it may be for anything, and only looks like a call if it names a model.
	ForModel   bool
	IsDownload bool
}

// Exchange is a request that is being counted, and its reply.
type Exchange struct {
	// Request is to be sent in place of the box's.
	Request *http.Request

	meter    *Meter
	cleanups []func()
	call     *call
	socket   *socket

	sent      atomic.Bool // All of the request has gone out.
	addsUsage bool        // The reply has an event that the client did not ask for.
	status    int
	isWhole   bool // The reply was read to its end.
}

// Begin admits a request, waiting if it must. It returns nil for one that is not counted, which is still to be sent.
// The error is a *Refusal, unless the client has left. The caller ends the Exchange.
func (m *Meter) Begin(r Request) (*Exchange, error) {
	purpose := purposeOf(r.Request, r.IsDownload)
	switch {
	case purpose == free, purpose == unknown && !r.ForModel:
		return nil, nil
	case purpose == unknown:
		return nil, m.refuseIfLimited(errUncountable)
	case m.ctx.Err() != nil:
		return nil, m.refuseIfLimited(errClosed)
	}
	x := &Exchange{meter: m}
	x.Request = r.WithContext(x.outlast(r.Context()))
	if purpose == converses {
		x.socket = newSocket(x.Request.Context(), m)
		return x, nil
	}
	waiting, cancel := context.WithCancel(r.Context())
	defer cancel()
	if m.isLimited() {
		defer context.AfterFunc(m.ctx, cancel)()
	}
	if err := x.ask(waiting, r.ForModel); err != nil {
		x.End()
		return nil, err
	}
	return x, nil
}

func (m *Meter) refuseIfLimited(refusal *Refusal) error {
	if m.isLimited() {
		return refusal
	}
	return nil
}

// outlast returns a context that ends a little after the client's, and at once when the Meter is closed. With no
// limit, a closed Meter leaves it to the client.
func (x *Exchange) outlast(client context.Context) context.Context {
	ctx, cancel := context.WithCancel(context.WithoutCancel(client))
	stopForMeter := context.AfterFunc(x.meter.ctx, func() {
		if x.meter.isLimited() {
			cancel()
		} else {
			context.AfterFunc(client, cancel)
		}
	})
	stopForClient := context.AfterFunc(client, func() { time.AfterFunc(lingering, cancel) })
	x.cleanups = append(x.cleanups, cancel, func() { stopForMeter(); stopForClient() })
	return ctx
}

// ask reads the request, and starts its call.
func (x *Exchange) ask(ctx context.Context, forModel bool) error {
	m, r := x.meter, x.Request
	size := bufferFor(r)
	if err := m.buffers.Acquire(ctx, size); err != nil {
		return err
	}
	release := sync.OnceFunc(func() { m.buffers.Release(size) })
	x.cleanups = append(x.cleanups, release)

	body, isRead := readBody(r)
	plain, isKnown := decompress(body, r.Header)
	request, isJSON := skimRequest(plain)
	q := questionOf(&request)
	if named := geminiPath().FindStringSubmatch(r.URL.Path); named != nil {
		q.model = named[1][:min(len(named[1]), maxModel)]
	}
	isCall := forModel || q.model != "" || !isRead || !isKnown
	if isCall && m.isLimited() {
		if !isJSON || !isCountable(&request) {
			return errUncountable
		}
		body = plain // The server is to read just what was read here.
		r.Header.Del("Content-Encoding")
		if strings.HasSuffix(strings.TrimSuffix(r.URL.Path, "/"), "/completions") {
			body, x.addsUsage = askForUsage(body, &request)
		}
		dropFieldMask(r)
	}
	if isRead {
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(&outgoing{body}), int64(len(body)), nil
	}
	r.Body = readCloser{&observed{from: r.Body, to: io.Discard, atEnd: func() { x.sent.Store(true); release() }}, r.Body}
	if !isCall {
		return nil
	}
	var err error
	x.call, err = m.admit(ctx, q)
	return err
}

// Watch counts a reply as it is read. The reply is not compressed.
func (x *Exchange) Watch(reply *http.Response) {
	x.status = reply.StatusCode
	if conn, ok := reply.Body.(io.ReadWriteCloser); ok && x.socket != nil && x.status == http.StatusSwitchingProtocols {
		x.socket.conn, reply.Body = conn, x.socket
		return
	}
	if x.call == nil || x.status/100 != 2 {
		return
	}
	inEvents := strings.HasPrefix(reply.Header.Get("Content-Type"), "text/event-stream")
	counted := &observed{from: reply.Body, to: &skimmer{emit: x.call.read, inEvents: inEvents}, atEnd: func() { x.isWhole = true }}
	var body io.Reader = counted
	if x.addsUsage {
		body, reply.ContentLength = &withoutUsage{from: bufio.NewReader(counted)}, -1
		reply.Header.Del("Content-Length")
	}
	reply.Body = readCloser{body, drainer{counted, reply.Body}}
}

// End settles what the exchange used. Its reply, if it had one, has been closed.
func (x *Exchange) End() {
	switch wasCutOff := x.status == 0 && x.sent.Load() && x.Request.Context().Err() != nil; {
	case x.socket != nil:
		x.socket.end()
	case x.call == nil:
	case x.status/100 == 2 || wasCutOff:
		x.call.end(x.isWhole)
	default:
		x.call.drop()
	}
	for _, cleanup := range x.cleanups {
		cleanup()
	}
}

// outgoing is a body that lets go of its memory once it has been read, and says so with its last bytes.
type outgoing struct{ rest []byte }

func (o *outgoing) Read(p []byte) (int, error) {
	n := copy(p, o.rest)
	if o.rest = o.rest[n:]; len(o.rest) > 0 {
		return n, nil
	}
	o.rest = nil
	return n, io.EOF
}

// observed shows a writer what is read, before the reader has it.
type observed struct {
	from  io.Reader
	to    io.Writer
	atEnd func()
}

func (o *observed) Read(p []byte) (int, error) {
	n, err := o.from.Read(p)
	_, _ = o.to.Write(p[:n]) // It takes every write.
	if errors.Is(err, io.EOF) {
		o.atEnd()
	}
	return n, err
}

// drainer reads the rest of a reply before it closes it, for as long as the exchange's context lasts.
type drainer struct {
	rest io.Reader
	body io.Closer
}

func (d drainer) Close() error {
	_, _ = io.Copy(io.Discard, d.rest) // A reply that breaks off is counted as far as it came.
	return d.body.Close()
}

// withoutUsage takes the chunk that include_usage adds out of a stream. It has no choices, and a client that did not
// ask for it may look for the first.
type withoutUsage struct {
	from  *bufio.Reader
	ready []byte
	err   error
}

func (w *withoutUsage) Read(p []byte) (int, error) {
	for len(w.ready) == 0 {
		if w.err != nil && !errors.Is(w.err, bufio.ErrBufferFull) {
			return 0, w.err
		}
		startsLine := w.err == nil
		if w.ready, w.err = w.from.ReadSlice('\n'); startsLine && isUsageChunk(w.ready) {
			w.ready = nil
		}
	}
	n := copy(p, w.ready)
	w.ready = w.ready[n:]
	return n, nil
}

func isUsageChunk(line []byte) bool {
	data, isData := bytes.CutPrefix(line, []byte("data:"))
	var chunk struct {
		Choices []struct{}
		Usage   *struct{}
	}
	return isData && json.Unmarshal(data, &chunk) == nil && len(chunk.Choices) == 0 && chunk.Usage != nil
}
