package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/pkg/callback"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/store"
)

const maxCallbacks = 32

// callBack delivers callbacks as they fall due. Its last round is what makes a command's one try.
func (s *Scheduler) callBack(ctx context.Context) {
	var tries errgroup.Group
	tries.SetLimit(maxCallbacks)
	defer func() { _ = tries.Wait() }()
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	// A server also takes over the retries that commands on its data directory left.
	owner := s.Owner
	if s.serves() {
		owner = ""
	}
	for last := false; !last; {
		select {
		case <-ctx.Done():
			last = true
		case <-ticker.C:
		case <-s.callbackDue:
		}
		ctx := context.WithoutCancel(ctx)
		due, err := s.Store.DueCallbacks(ctx, owner, time.Now(), 4*maxCallbacks)
		for _, id := range due {
			c, taken, takeErr := s.Store.TakeCallback(ctx, id, time.Now(), time.Now().Add(4*callback.Timeout))
			if err = errors.Join(err, takeErr); taken {
				tries.Go(func() error {
					if err := s.deliver(ctx, c); unlessGone(err) != nil {
						slog.WarnContext(ctx, "callback will be tried again", "run", id, "error", err)
					}
					return nil
				})
			}
		}
		if err != nil {
			slog.WarnContext(ctx, "could not read the callbacks that are due", "error", err)
		}
	}
}

func (s *Scheduler) deliver(ctx context.Context, c store.Callback) error {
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
		sendErr = callback.Send(ctx, s.Guard, o.Callback.URL, secret, events[0])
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
		return errors.Join(t.SaveRun(ctx, r), t.SettleCallback(ctx, c.RunID, delivery.NextTry))
	})
}
