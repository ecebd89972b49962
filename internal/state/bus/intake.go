package bus

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

// OrderSubject is where anyone publishes an order.
const OrderSubject = "drydock.orders.submit"

const (
	answerSubject = "drydock.control.answered"
	// pairWindow is how long a request waits for its answer, and how far clocks may differ.
	pairWindow = 2 * requestTimeout
)

// Published is an order's message, as the intake stream stored it.
type Published struct {
	RunID  string // The same each time this message is delivered.
	Header nats.Header
	Body   []byte
}

// Get returns a header, in any letter case.
func (p Published) Get(name string) string {
	for key, values := range p.Header {
		if strings.EqualFold(key, name) && len(values) > 0 {
			return values[0]
		}
	}
	return ""
}

// answer is what became of a stored order.
type answer struct {
	Digest string          `json:"digest"`
	Stored time.Time       `json:"stored"`
	Status int             `json:"status"` // Of a refusal.
	Body   json.RawMessage `json:"body"`
}

// Intake admits the orders that are published, and answers those that were requests.
//
// A stream holds the subject, so an order waits while no scheduler runs. But a stream does not keep
// a message's reply subject. So only the stream's consumer admits, and it announces each answer with
// the message's digest; a plain subscription beside it sees the reply subjects, and pairs the two.
// Messages with one digest are alike, so it does not matter which of them gets which run.
func Intake(g *Group, admit func(context.Context, Published) (run.Run, error)) {
	b := g.bus
	if err := b.awaitStream(g.ctx, orders); err != nil { // It must exist before anyone is told to publish.
		g.err = err
		return
	}
	g.pairReplies()
	g.pull(OrderSubject, 1, nil, func(ctx context.Context, msg jetstream.Msg) {
		ctx = context.WithoutCancel(ctx)
		meta, err := msg.Metadata()
		if err != nil {
			b.settle(ctx, msg, err)
			return
		}
		a := answer{Digest: digest(msg.Headers(), msg.Data()), Stored: meta.Timestamp}
		id := run.DerivedID(meta.Timestamp, fmt.Sprint(meta.Timestamp.UnixNano(), meta.Sequence.Stream, a.Digest))
		r, err := admit(ctx, Published{RunID: id, Header: msg.Headers(), Body: msg.Data()})
		b.settle(ctx, msg, err)
		a.Body = encode(r)
		switch {
		case problem.Refused(err):
			a.Status, a.Body = problem.From(err).Status, encode(problem.From(err))
		case err != nil:
			return
		}
		if err := b.Publish(ctx, NewMessage(answerSubject, nil, a)); err != nil {
			slog.WarnContext(ctx, "a request may go unanswered", "run", id, "error", err)
		}
	})
}

func digest(header nats.Header, body []byte) string {
	h := sha256.New()
	for _, name := range []string{"Drydock-Project", "Idempotency-Key", "Nats-Msg-Id", "ce-id", "ce-source", "ce-project"} {
		fmt.Fprintf(h, "%q", Published{Header: header}.Get(name))
	}
	h.Write(body)
	return fmt.Sprintf("%x", h.Sum(nil))
}
