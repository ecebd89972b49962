package scheduler

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/integration"
	"github.com/drydock/drydock/internal/forge/publish"
	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/problem"
)

const (
	// A trigger, and a project, have so many deliveries under way.
	maxPerTrigger, maxDeliveries = 8, 16
	// deliveryTimeout bounds one try. After twice as long, another replica takes the delivery.
	deliveryTimeout = time.Minute
)

// deliveryRetries is how long to wait after each passing failure.
var deliveryRetries = []time.Duration{time.Second, 5 * time.Second, 30 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour}

// serveDeliveries works on webhooks and scheduled times as they fall due.
func (s *Scheduler) serveDeliveries(g *bus.Group) {
	arrived := make(chan struct{}, 1)
	bus.Delivered.Answer(g, func(context.Context, struct{}) (none struct{}, _ error) {
		select {
		case arrived <- none:
		default:
		}
		return none, nil
	})
	g.Go(func(ctx context.Context) {
		tries := newLanes(maxPerTrigger, maxDeliveries)
		defer tries.wait()
		ticker := time.NewTicker(tickEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			case <-arrived:
			case ended := <-tries.ended:
				tries.free(ended)
			}
			warn(ctx, "could not take the deliveries that are due", s.startDeliveries(ctx, tries))
		}
	})
}

// startDeliveries starts those that are due and have room. It waits for none of them.
func (s *Scheduler) startDeliveries(ctx context.Context, tries *lanes) error {
	due, err := s.Store.DueDeliveries(ctx, time.Now(), maxPerTrigger)
	failures := []error{err}
	for _, next := range due {
		in := lane{next.Project, next.Trigger}
		if !tries.hasRoom(in) {
			continue
		}
		d, taken, err := s.Store.TakeDelivery(ctx, next.ID, time.Now(), time.Now().Add(2*deliveryTimeout))
		if !taken {
			failures = append(failures, err)
			continue
		}
		tries.start(in, func() {
			if err := s.tryDelivery(ctx, d); !errors.Is(err, store.ErrDeliveryLost) {
				warn(ctx, "delivery will be tried again", err, "delivery", next.ID)
			}
		})
	}
	return errors.Join(failures...)
}

func (s *Scheduler) tryDelivery(ctx context.Context, d store.Delivery) error {
	saving := context.WithoutCancel(ctx)
	t, err := integration.Triggers.Get(saving, s.Vault, d.Project, d.Trigger)
	if problem.Is(err, http.StatusNotFound) { // It arrived as its trigger was deleted.
		return s.Store.DeleteDeliveries(saving, d.Project, d.Trigger, "")
	} else if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	site, err := integration.SiteOf(ctx, s.Vault, s.Guard, &s.apps, d.Project, t)
	switch {
	case err != nil:
	case d.Outcome == api.DeliveryStarted:
		if err = s.reply(ctx, site, d); err == nil {
			d.Reason = ""
			return s.settle(saving, t, d)
		}
	default:
		if err = s.decide(ctx, t, site, &d); err == nil {
			return nil
		}
	}
	if errors.Is(err, store.ErrDeliveryLost) {
		return err
	}
	lasting := forge.Lasting(err) || problem.Refused(err) && !problem.Is(err, http.StatusTooManyRequests)
	d.Reason = clip.To(err.Error(), 2000)
	if !lasting && d.Errors < len(deliveryRetries) {
		d.Due = time.Now().Add(deliveryRetries[d.Errors])
		d.Errors++
		if d.Outcome == api.DeliveryScheduled { // Its time has come.
			d.Outcome = api.DeliveryPending
		}
		saveErr := s.Store.SaveDelivery(saving, d)
		return errors.Join(err, saveErr)
	}
	if d.Outcome == api.DeliveryStarted {
		d.Reason = "its outcome was not commented: " + d.Reason
	} else {
		d.Outcome = api.DeliveryFailed
	}
	return s.settle(saving, t, d)
}

// decide also notes in d what the event was, for when it fails.
func (s *Scheduler) decide(ctx context.Context, t trigger.Trigger, site trigger.Site, d *store.Delivery) error {
	var occasion trigger.Occasion
	if err := json.Unmarshal(d.Occasion, &occasion); err != nil {
		return err
	}
	decision, err := t.Decide(ctx, site, occasion)
	e := decision.Event
	d.Event, d.Sender, d.Repository, d.Number, d.IsPull = cmp.Or(input.Clip(e.Type), d.Event), input.Clip(e.Sender), clip.To(e.Repository, 1024), e.Number, e.IsPull
	if err != nil {
		return err
	}
	// The run and the record of it are one transaction, so neither a crash nor another replica starts a second.
	var decided store.Delivery
	err = s.transact(ctx, func(tx *transaction) (err error) {
		decided = *d
		decided.Outcome, decided.Reason, decided.Errors = api.DeliveryIgnored, decision.Ignored, 0
		if decision.Order != nil {
			key := cmp.Or(decision.Order.IdempotencyKey, e.Occurrence, occasion.Identity)
			if err := tx.fire(ctx, t, site, decision, key, &decided); err != nil {
				return err
			}
		}
		return tx.settle(ctx, t, decided)
	})
	if err == nil {
		logDelivery(ctx, decided)
	}
	return err
}

func (s *Scheduler) settle(ctx context.Context, t trigger.Trigger, d store.Delivery) error {
	err := s.transact(ctx, func(tx *transaction) error { return tx.settle(ctx, t, d) })
	if err == nil {
		logDelivery(ctx, d)
	}
	return err
}

// settle stores a delivery that has nothing more to do, unless it waits for a run.
func (t *transaction) settle(ctx context.Context, of trigger.Trigger, d store.Delivery) error {
	if d.WaitsFor != "" {
		d.Due = t.now
	}
	if d.Outcome != api.DeliveryWaiting {
		d.Occasion = nil
	}
	if err := t.SaveDelivery(ctx, d); err != nil {
		return err
	}
	// If the clock was set back, the next time after now would be this one again.
	return integration.Schedule(ctx, t.Queries, d.Project, of, d.Time.Add(max(t.now.Sub(d.Time), 0)))
}

func logDelivery(ctx context.Context, d store.Delivery) {
	message := "delivery " + d.Outcome
	if len(d.Occasion) == 0 { // It was decided on an earlier try.
		message = "delivery answered"
	}
	slog.InfoContext(ctx, message, "project", d.Project, "trigger", d.Trigger, "delivery", d.ID, "event", d.Event, "run", d.Run, "reason", d.Reason)
}

// reply tells the thread that asked for a run how it ended.
func (s *Scheduler) reply(ctx context.Context, site trigger.Site, d store.Delivery) error {
	r, err := s.Store.Run(ctx, d.Run)
	if err != nil || site.Open == nil {
		return err
	}
	api, err := site.Open(ctx, d.Repository)
	if err != nil || api == nil {
		return err
	}
	return forge.CommentOnce(ctx, api, driver.Thread{Number: d.Number, Pull: d.IsPull}, publish.Outcome(r.Run))
}
