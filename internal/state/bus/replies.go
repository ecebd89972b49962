package bus

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// duplicateWindow is the shortest time for which a stream can remember a message id.
const duplicateWindow = 100 * time.Millisecond

// request is a published order that waits for its answer. One that is no request has no reply subject,
// but still takes its answer.
type request struct {
	reply string
	hasID bool
}

// twins is what is known of the messages with one digest. Requests and answers can arrive in either order.
type twins struct {
	requests []request
	answers  []answer
	last     answer
	touched  time.Time
}

func (g *Group) pairReplies() {
	feed := make(chan *nats.Msg, 1<<14)
	var subs []*nats.Subscription
	for _, subject := range []string{OrderSubject, answerSubject} {
		sub, err := g.bus.conn.ChanSubscribe(subject, feed)
		if err != nil {
			g.err = fmt.Errorf("subscribe to %s: %w", subject, err)
			return
		}
		subs = append(subs, sub)
	}
	since := time.Now()
	g.Go(func(ctx context.Context) {
		waiting, expiry := map[string]*twins{}, time.NewTicker(pairWindow)
		defer expiry.Stop()
		for {
			select {
			case <-ctx.Done():
				for _, sub := range subs {
					_ = sub.Unsubscribe()
				}
				return
			case <-expiry.C:
				maps.DeleteFunc(waiting, func(_ string, t *twins) bool { return time.Since(t.touched) > pairWindow })
			case msg := <-feed:
				g.bus.pair(waiting, msg, since)
			}
		}
	})
}

func (b *Bus) pair(waiting map[string]*twins, msg *nats.Msg, since time.Time) {
	var a answer
	if msg.Subject == OrderSubject {
		a.Digest = digest(msg.Header, msg.Data)
	} else if json.Unmarshal(msg.Data, &a) != nil || a.Stored.Before(since) {
		return // That order was published before we listened, so no request of ours waits for it.
	}
	t := cmp.Or(waiting[a.Digest], &twins{})
	waiting[a.Digest], t.touched = t, time.Now()
	if msg.Subject == OrderSubject {
		t.requests = append(t.requests, request{msg.Reply, msg.Header.Get(jetstream.MsgIDHeader) != ""})
	} else {
		t.answers = append(t.answers, a)
	}
	// The stream drops a quick repeat of a message id, so those share the answer of the one it kept.
	for fresh := time.Since(t.last.Stored) < 2*duplicateWindow; len(t.requests) > 0; t.requests = t.requests[1:] {
		if len(t.answers) > 0 {
			t.last, t.answers, fresh = t.answers[0], t.answers[1:], true
		} else if !t.requests[0].hasID || !fresh {
			return
		}
		b.reply(t.requests[0].reply, t.last)
	}
}

func (b *Bus) reply(subject string, a answer) {
	// The publisher chose this subject, and we may publish where it may not.
	if subject == "" || strings.HasPrefix(subject, "drydock.") || strings.HasPrefix(subject, "$") || strings.HasPrefix(subject, inboxPrefix) {
		return
	}
	reply := Message{Subject: subject, Body: a.Body}
	if a.Status != 0 {
		reply.Header = map[string]string{"Nats-Service-Error": "the order was refused", "Nats-Service-Error-Code": strconv.Itoa(a.Status)}
	}
	_ = b.conn.PublishMsg(reply.nats()) // A requester that hears nothing asks again, with its idempotency key.
}
