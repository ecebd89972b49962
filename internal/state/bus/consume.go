package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/base/telemetry"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

const (
	ackWait  = 2 * requestTimeout
	pullWait = 5 * time.Second
)

// Consume handles the messages on a stream's subject, up to limit at once, shared among replicas.
// After an error a message comes back, each time later. One that is unreadable, or that handle
// refuses, goes to the dead letters.
func Consume[T any](g *Group, subject string, limit int, handle func(context.Context, T) error) {
	g.pull(subject, limit, nil, func(ctx context.Context, msg jetstream.Msg) {
		var v T
		err := decode(msg, &v)
		if err == nil {
			err = handle(context.WithoutCancel(ctx), v)
		}
		g.bus.settle(ctx, msg, err)
	})
}

func decode(msg jetstream.Msg, v any) error {
	if err := json.Unmarshal(msg.Data(), v); err != nil {
		return problem.New(http.StatusBadRequest, "the message is not what %s carries: %v", msg.Subject(), err)
	}
	return nil
}

// settle tells the stream how a message went. If that is lost, the message comes again, which is safe.
func (b *Bus) settle(ctx context.Context, msg jetstream.Msg, err error) {
	if problem.Refused(err) {
		err = b.deadLetter(context.WithoutCancel(ctx), deliveryID(msg), msg.Subject(), msg.Headers(), msg.Data(), err)
	}
	if err == nil {
		_ = msg.Ack()
		return
	}
	delay := 250 * time.Millisecond
	if meta, err := msg.Metadata(); err == nil {
		delay <<= min(meta.NumDelivered-1, 5)
	}
	slog.WarnContext(ctx, "message will be tried again", "subject", msg.Subject(), "in", delay, "error", err)
	_ = msg.NakWithDelay(delay)
}

// deliveryID is the same for every delivery of one stored message.
func deliveryID(msg jetstream.Msg) string {
	meta, err := msg.Metadata()
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s-%d-%d", meta.Stream, meta.Sequence.Stream, meta.Timestamp.UnixNano())
}

// pull fetches a message only when a slot is free for it, so that none waits inside a busy worker.
// With a room the messages are offers, and one that does not fit goes back for another worker.
func (g *Group) pull(subject string, limit int, room *Room, handle func(context.Context, jetstream.Msg)) {
	slots := make(chan struct{}, limit)
	g.Go(func(ctx context.Context) {
		var consumer jetstream.Consumer
		last := run.Offer{}
		for {
			room.await(ctx, last.Size)
			select {
			case <-ctx.Done():
				return
			case slots <- struct{}{}:
			}
			msg := g.bus.next(ctx, subject, &consumer)
			if msg == nil {
				return
			}
			last = run.Offer{}
			if room != nil {
				_ = decode(msg, &last) // handle buries what is unreadable.
			}
			release := room.take(last.Size)
			if release == nil {
				_ = msg.Nak()
				<-slots
				continue
			}
			g.Go(func(ctx context.Context) {
				defer func() { release(); <-slots }()
				handle(telemetry.Continue(ctx, msg.Headers().Get), msg)
			})
		}
	})
}

// next waits for a message until ctx ends. After any error it makes the consumer again, with its
// stream, since NATS may have lost both.
func (b *Bus) next(ctx context.Context, subject string, consumer *jetstream.Consumer) jetstream.Msg {
	for ctx.Err() == nil {
		var msg jetstream.Msg
		var err error
		wait, cancel := context.WithTimeout(ctx, pullWait)
		if *consumer == nil {
			*consumer, err = b.consumer(wait, subject)
		}
		if err == nil {
			msg, err = (*consumer).Next(jetstream.FetchContext(wait))
		}
		cancel()
		switch {
		case err == nil:
			return msg
		case ctx.Err() != nil, errors.Is(err, nats.ErrTimeout):
		default:
			*consumer = nil
			slog.DebugContext(ctx, "consumer will be made again", "subject", subject, "error", err)
			sleep.For(ctx, 250*time.Millisecond)
		}
	}
	return nil
}

func (b *Bus) consumer(ctx context.Context, subject string) (jetstream.Consumer, error) {
	config, _ := streamOf(subject)
	s, err := b.stream(ctx, config)
	if err != nil {
		return nil, err
	}
	return s.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: strings.ReplaceAll(subject, ".", "-"), FilterSubject: subject,
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxAckPending: -1, MaxWaiting: 16384,
	})
}
