package bus

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/pkg/problem"
)

const connChunk = 256 << 10

// A connection over the bus is two subjects, one for each end. Each piece is a request that is answered
// once it has been read, so a slow reader slows the writer and nothing piles up. An empty piece closes.
// Each end also pings the other, since a process that dies says nothing.

// Dial opens a byte stream to whoever listens on a subject.
func (b *Bus) Dial(ctx context.Context, subject string) (net.Conn, error) {
	e, err := b.newEnd()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := b.conn.RequestWithContext(ctx, subject, []byte(e.subject))
	if err != nil {
		e.stop()
		return nil, problem.New(http.StatusServiceUnavailable, "no service answers %s: %v", subject, err)
	}
	return e.join(string(reply.Data)), nil
}

// Listen accepts the streams that are dialled to a subject.
func (b *Bus) Listen(subject string) (net.Listener, error) {
	sub, err := b.conn.QueueSubscribeSync(subject, "drydock")
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", subject, err)
	}
	l := &listener{bus: b, sub: sub}
	l.open, l.close = context.WithCancel(context.Background())
	return l, b.conn.Flush()
}

type listener struct {
	bus   *Bus
	sub   *nats.Subscription
	open  context.Context
	close context.CancelFunc
}

func (l *listener) Accept() (net.Conn, error) {
	for l.open.Err() == nil && l.sub.IsValid() {
		msg, err := l.sub.NextMsgWithContext(l.open)
		if err != nil {
			continue
		}
		e, err := l.bus.newEnd()
		if err != nil {
			return nil, err
		}
		conn := e.join(string(msg.Data))
		_ = msg.Respond([]byte(e.subject)) // If it is lost, the first ping ends the connection.
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *listener) Close() error {
	l.close()
	_ = l.sub.Unsubscribe()
	return nil
}

func (l *listener) Addr() net.Addr { return &net.UnixAddr{Net: "nats", Name: l.sub.Subject} }

// duplex is a pipe for each direction, so that writing can end before reading does. Pipes give it deadlines.
type duplex struct {
	net.Conn // For reading.
	out      net.Conn
}

func newDuplex() (a, b duplex) {
	a.Conn, b.out = net.Pipe()
	b.Conn, a.out = net.Pipe()
	return a, b
}

func (d duplex) Write(p []byte) (int, error)        { return d.out.Write(p) }
func (d duplex) SetWriteDeadline(t time.Time) error { return d.out.SetWriteDeadline(t) }
func (d duplex) Close() error                       { return errors.Join(d.Conn.Close(), d.out.Close()) }

func (d duplex) SetDeadline(t time.Time) error {
	return errors.Join(d.SetReadDeadline(t), d.SetWriteDeadline(t))
}

// awaitClose returns once either side has closed the pipe that d writes to. Nothing comes back along it.
func (d duplex) awaitClose() { _, _ = d.out.Read(make([]byte, 1)) }

// end is one end of a connection.
type end struct {
	bus         *Bus
	subject     string
	user, inner duplex
	alive       context.Context
	stop        func()
}

func (b *Bus) newEnd() (*end, error) {
	e := &end{bus: b, subject: b.conn.NewInbox() + ".conn"}
	e.user, e.inner = newDuplex()
	var cancel context.CancelFunc
	e.alive, cancel = context.WithCancel(context.Background())
	pieces, err := b.conn.Subscribe(e.subject, func(msg *nats.Msg) {
		if len(msg.Data) == 0 {
			_ = e.inner.Close()
		} else if _, err := e.inner.Write(msg.Data); err == nil {
			_ = msg.Respond(nil)
		} else {
			_ = msg.Respond([]byte(err.Error()))
		}
	})
	pings, pingErr := b.conn.Subscribe(e.subject+".ping", func(msg *nats.Msg) { _ = msg.Respond(nil) })
	e.stop = sync.OnceFunc(func() {
		cancel()
		_, _, _ = e.inner.Close(), pieces.Unsubscribe(), pings.Unsubscribe()
	})
	if err := errors.Join(err, pingErr); err != nil {
		e.stop()
		return nil, err
	}
	return e, nil
}

// join starts carrying bytes to the other end. Its goroutines end with the connection.
func (e *end) join(peer string) net.Conn {
	conn := e.bus.conn
	go func() {
		defer e.stop()
		piece := make([]byte, connChunk)
		for {
			n, err := e.inner.Read(piece)
			if err != nil {
				_ = conn.Publish(peer, nil)
				return
			}
			reply, err := conn.RequestWithContext(e.alive, peer, piece[:n])
			if err != nil {
				return
			}
			if refused := len(reply.Data) > 0; refused { // The other end has closed, and its last piece may still be unread.
				_ = e.inner.Conn.Close() // So the user's writes fail, while it can still read.
				e.inner.awaitClose()
				return
			}
		}
	}()
	go func() {
		for sleep.For(e.alive, 2*time.Second) {
			if _, err := conn.Request(peer+".ping", nil, requestTimeout); err != nil {
				e.stop()
			}
		}
	}()
	return e.user
}
