package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/base/telemetry"
	"github.com/drydock/drydock/pkg/problem"
)

const (
	maxHandlers = 64
	patience    = 2 * time.Minute
)

// Call is a request that one replica of a service answers. Its value is its subject.
type Call[Request, Reply any] string

type envelope[Reply any] struct {
	Reply   Reply            `json:"reply"`
	Problem *problem.Details `json:"problem,omitempty"`
}

// Ask sends a request and waits for its reply. A handler's error comes back as a *problem.Details.
func (c Call[Request, Reply]) Ask(ctx context.Context, b *Bus, request Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var answer envelope[Reply]
	msg, err := b.conn.RequestMsgWithContext(ctx, NewMessage(string(c), telemetry.Carry(ctx), request).nats())
	if errors.Is(err, nats.ErrNoResponders) {
		return answer.Reply, problem.New(http.StatusServiceUnavailable, "no service answers %s; start it, or try again", string(c))
	}
	if err == nil {
		err = json.Unmarshal(msg.Data, &answer)
	}
	if err != nil {
		return answer.Reply, fmt.Errorf("ask %s: %w", string(c), err)
	}
	if answer.Problem != nil {
		return answer.Reply, answer.Problem
	}
	return answer.Reply, nil
}

// AskUntilAnswered is Ask for a worker, which can wait while NATS, the schedulers or their database restart.
func (c Call[Request, Reply]) AskUntilAnswered(ctx context.Context, b *Bus, request Request) (Reply, error) {
	return c.askWithRetries(ctx, b, request, patience)
}

// AskAnyReplica is Ask for someone who waits for the answer: it gets past a replica that is frozen or restarting.
// A bus in this process has no replicas, so its silence only means a busy machine, and is waited out.
func (c Call[Request, Reply]) AskAnyReplica(ctx context.Context, b *Bus, request Request) (Reply, error) {
	reply, err := c.askWithRetries(ctx, b, request, 5*time.Second)
	if b.conn.Opts.InProcessServer != nil && errors.Is(err, context.DeadlineExceeded) {
		return c.AskUntilAnswered(ctx, b, request)
	}
	return reply, err
}

// askWithRetries gives its first tries little time, since the replica that got one may be frozen.
func (c Call[Request, Reply]) askWithRetries(ctx context.Context, b *Bus, request Request, limit time.Duration) (Reply, error) {
	for until, wait := time.Now().Add(limit), 2*time.Second; ; wait = min(wait+time.Second, requestTimeout) {
		try, cancel := context.WithTimeout(ctx, wait)
		reply, err := c.Ask(try, b, request)
		cancel()
		details, answered := errors.AsType[*problem.Details](err)
		if err == nil || answered && details.Status != http.StatusServiceUnavailable || b.conn.IsClosed() || time.Now().After(until) || !sleep.For(ctx, 250*time.Millisecond) {
			return reply, err
		}
	}
}

// Answer handles requests from now on, in g.
func (c Call[Request, Reply]) Answer(g *Group, handle func(context.Context, Request) (Reply, error)) {
	g.subscribe(string(c), func(ctx context.Context, msg *nats.Msg) {
		var request Request
		var answer envelope[Reply]
		err := json.Unmarshal(msg.Data, &request)
		if err == nil {
			answer.Reply, err = handle(ctx, request)
		}
		if err != nil {
			answer.Problem = problem.From(err)
		}
		// A caller that gets no reply asks again, so only a reply that can never be sent needs care.
		if err := msg.Respond(encode(answer)); errors.Is(err, nats.ErrMaxPayload) {
			_ = msg.Respond(encode(envelope[any]{Problem: problem.New(http.StatusRequestEntityTooLarge, "the reply is larger than NATS allows; set max_payload to 8MB")}))
		}
	})
}

// Group owns a service's goroutines and subscriptions.
type Group struct {
	bus  *Bus
	ctx  context.Context
	stop context.CancelFunc
	wait sync.WaitGroup
	err  error
}

// Group returns an empty group. The caller fills it, checks Err, and stops it in the end.
func (b *Bus) Group() *Group {
	g := &Group{bus: b}
	g.ctx, g.stop = context.WithCancel(context.Background())
	return g
}

// Go runs f until Stop cancels its context.
func (g *Group) Go(f func(context.Context)) { g.wait.Go(func() { f(g.ctx) }) }

// Err reports what could not be added to the group.
func (g *Group) Err() error { return g.err }

// Stop takes no more work, and waits for what was begun.
func (g *Group) Stop() {
	g.stop()
	g.wait.Wait()
}

func (g *Group) subscribe(subject string, handle func(context.Context, *nats.Msg)) {
	sub, err := g.bus.conn.QueueSubscribeSync(subject, "drydock")
	if err != nil {
		g.err = errors.Join(g.err, fmt.Errorf("subscribe to %s: %w", subject, err))
		return
	}
	slots := make(chan struct{}, maxHandlers)
	g.Go(func(ctx context.Context) {
		defer func() { _ = sub.Unsubscribe() }()
		for ctx.Err() == nil && sub.IsValid() {
			msg, err := sub.NextMsgWithContext(ctx)
			if err != nil {
				continue // Requests were dropped for coming too fast; their callers time out.
			}
			slots <- struct{}{}
			g.Go(func(ctx context.Context) {
				defer func() { <-slots }()
				ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
				defer cancel()
				handle(telemetry.Continue(ctx, msg.Header.Get), msg)
			})
		}
	})
}
