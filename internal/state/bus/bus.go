// Package bus is how the services talk: NATS, with JetStream for what must wait.
//
// The database is the truth and the bus only carries it, so any message may be lost or repeated.
// A stage's queue holds tickets. Work, the one consumer that every stage shares, trades a ticket
// for its task with the scheduler, keeps the claim alive, and publishes the result.
package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	requestTimeout = 15 * time.Second
	// inboxPrefix keeps the services' replies, which carry secrets, apart from those of users' clients.
	inboxPrefix = "_DRYDOCK"
)

// Bus is a connection to NATS.
type Bus struct {
	conn *nats.Conn
	js   jetstream.JetStream
	mode Mode
}

// Mode says how long a NATS server lives, and so which streams are worth a disk.
type Mode int

const (
	// Command is a server that lasts for one command. Nothing goes to disk.
	Command Mode = iota
	// Server is one that dies with its scheduler and workers. Only what the database does not hold goes
	// to disk: published orders and dead letters.
	Server
	// External is one that outlives Drydock's processes. Everything goes to disk.
	External
)

// Connect joins NATS, and keeps joining it again for as long as the Bus is open.
func Connect(urls string, mode Mode, options ...nats.Option) (*Bus, error) {
	defaults := []nats.Option{nats.Name("drydock"), nats.CustomInboxPrefix(inboxOf(urls)), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.PingInterval(10 * time.Second)}
	defaults = append(defaults, nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { slog.Warn("NATS reported an error", "error", err) }))
	conn, err := nats.Connect(urls, append(defaults, options...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	js, err := jetstream.New(conn)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("use JetStream: %w", err)
	}
	return &Bus{conn: conn, js: js, mode: mode}, nil
}

// inboxOf gives each NATS user its own inbox, so that permissions can keep one service from the replies to another.
func inboxOf(urls string) string {
	first, _, _ := strings.Cut(urls, ",")
	if u, err := url.Parse(strings.TrimSpace(first)); err == nil {
		if _, named := u.User.Password(); named && !strings.ContainsAny(u.User.Username(), ".*> \t") && u.User.Username() != "" {
			return inboxPrefix + "." + u.User.Username()
		}
	}
	return inboxPrefix
}

// Close leaves the bus.
func (b *Bus) Close() { b.conn.Close() }

// Ping reports whether NATS answers.
func (b *Bus) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return b.conn.FlushWithContext(ctx)
}

// Message is something to publish, in a form that the outbox can store.
type Message struct {
	Subject string            `json:"subject"`
	Header  map[string]string `json:"header,omitempty"`
	Body    json.RawMessage   `json:"body,omitempty"`
}

// NewMessage encodes v, which is plain data.
func NewMessage(subject string, header map[string]string, v any) Message {
	return Message{Subject: subject, Header: header, Body: encode(v)}
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", v, err))
	}
	return data
}

func (m Message) nats() *nats.Msg {
	msg := nats.NewMsg(m.Subject)
	for name, value := range m.Header {
		msg.Header.Set(name, value)
	}
	msg.Data = m.Body
	return msg
}

// Publish sends a message. If a stream holds its subject, it returns once the stream has it.
func (b *Bus) Publish(ctx context.Context, m Message) error {
	s, stored := streamOf(m.Subject)
	if !stored {
		return b.conn.PublishMsg(m.nats())
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := b.js.PublishMsg(ctx, m.nats(), jetstream.WithRetryAttempts(0))
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		if _, err = b.stream(ctx, s); err == nil {
			_, err = b.js.PublishMsg(ctx, m.nats())
		}
	}
	if err != nil {
		return fmt.Errorf("publish to %s: %w", m.Subject, err)
	}
	return nil
}

// Unsendable reports whether Publish failed for a reason that lies in the message, and so always will.
func Unsendable(err error) bool {
	return errors.Is(err, nats.ErrMaxPayload) || errors.Is(err, nats.ErrBadSubject)
}

// Watch returns a channel that gets a value after each message on subject, and a function that ends
// the watch. Messages that arrive together may give one value.
func (b *Bus) Watch(subject string) (<-chan struct{}, func(), error) {
	signal := make(chan struct{}, 1)
	sub, err := b.conn.Subscribe(subject, func(*nats.Msg) {
		select {
		case signal <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return nil, nil, fmt.Errorf("watch %s: %w", subject, err)
	}
	return signal, func() { _ = sub.Unsubscribe() }, nil
}
