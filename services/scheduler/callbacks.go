package scheduler

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/drydock/drydock/internal/forge/callback"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/run"
)

const (
	// A project has so many tries under way to one receiver, and in all.
	maxPerReceiver, maxPerProject = 16, 128
	// maxDue is how far one round looks into a project's due callbacks, for those to other receivers.
	maxDue = 2000
	// serverGrace is how long a server that stops goes on with callbacks. The next one does the rest.
	serverGrace = time.Second
)

// courier makes the tries. Only callBack's goroutine touches its fields.
type courier struct {
	*Scheduler
	*lanes
	receivers map[string]lane // Of the callbacks that were due in the last round, by run.
}

// callBack delivers callbacks as they fall due. After ctx ends it goes on for a while, which is what
// makes a command's one try.
func (s *Scheduler) callBack(ctx context.Context) {
	c := courier{Scheduler: s, lanes: newLanes(maxPerReceiver, maxPerProject)}
	sending, cutShort := context.WithCancel(context.WithoutCancel(ctx))
	defer cutShort()
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-s.callbackDue:
		case to := <-c.ended:
			c.free(to)
		}
		c.round(sending)
	}
	grace := callback.Timeout + time.Second
	if !s.Personal {
		grace = serverGrace
	}
	defer time.AfterFunc(grace, cutShort).Stop()
	for c.round(sending); c.busy(); c.round(sending) {
		c.free(<-c.ended)
	}
}

// round starts the tries that are due and have room. It waits for none of them.
func (c *courier) round(ctx context.Context) {
	owner := c.Owner
	if !c.Personal { // It also takes over the retries that commands on its data directory left.
		owner = ""
	}
	due, err := c.Store.DueCallbacks(ctx, owner, time.Now(), maxDue)
	warn(ctx, "could not read the callbacks that are due", err)
	receivers := make(map[string]lane, len(due))
	for _, d := range due {
		to := c.receiverOf(ctx, d)
		receivers[d.RunID] = to
		if c.hasRoom(to) {
			warn(ctx, "could not take a callback", c.try(ctx, d.RunID, to), "run", d.RunID)
		}
	}
	c.receivers = receivers
}

// receiverOf leaves the host empty if the order cannot be read. The try then reports that.
func (c *courier) receiverOf(ctx context.Context, d store.DueCallback) lane {
	if to, known := c.receivers[d.RunID]; known {
		return to
	}
	receiver := lane{project: d.Project}
	o, err := c.Store.Order(ctx, d.RunID)
	if err != nil {
		return receiver
	}
	if address, err := url.Parse(o.Callback.URL); err == nil {
		receiver.to = address.Host
	}
	return receiver
}

func (c *courier) try(ctx context.Context, runID string, to lane) error {
	// A write that is cut short may still happen, and would leave the callback taken by nobody.
	try, taken, err := c.Store.TakeCallback(context.WithoutCancel(ctx), runID, time.Now(), time.Now().Add(4*callback.Timeout))
	if !taken {
		return err
	}
	c.start(to, func() {
		if err := c.deliver(ctx, try); unlessGone(err) != nil {
			slog.WarnContext(ctx, "callback will be tried again", "run", runID, "error", err)
		}
	})
	return nil
}

// deliver makes one try, and stores how it went. If sending ends first, the try does not count.
func (s *Scheduler) deliver(sending context.Context, c store.Callback) error {
	ctx := context.WithoutCancel(sending)
	r, err := s.Store.Run(ctx, c.RunID)
	if err != nil {
		return err
	}
	o, err := s.Store.Order(ctx, c.RunID)
	if err != nil {
		return err
	}
	events, err := s.Store.Events(ctx, c.RunID, r.Events-1)
	if err != nil || len(events) == 0 {
		return err
	}
	secrets, err := s.Vault.Reveal(ctx, r.Project, o.Callback.Secret)
	if err != nil {
		return err
	}
	sendErr := fmt.Errorf("there is no secret %q to sign it with", o.Callback.Secret)
	if secret := secrets[o.Callback.Secret]; secret != nil {
		sendErr = callback.Send(sending, s.Guard, o.Callback.URL, secret, events[0])
	}
	if sendErr != nil && sending.Err() != nil {
		return s.Store.ReturnCallback(ctx, c.RunID, time.Now())
	}
	delivery := run.Delivery{Delivered: sendErr == nil, Tries: c.Tries}
	if sendErr != nil {
		delivery.Error = sendErr.Error()
		slog.ErrorContext(ctx, "callback failed", "run", c.RunID, "try", c.Tries, "error", sendErr)
	}
	if wait, again := callback.Retry(c.Tries, sendErr); again {
		delivery.NextTry = time.Now().Add(wait).UTC()
	}
	return s.transact(ctx, func(t *transaction) error {
		if r, err = t.Run(ctx, c.RunID); err != nil {
			return err
		}
		r.Run.Callback = &delivery
		if err := t.SaveRun(ctx, r); err != nil {
			return err
		}
		return t.SettleCallback(ctx, c.RunID, delivery.NextTry)
	})
}
