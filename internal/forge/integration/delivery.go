package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/problem"
)

// Deliver stores an occasion for the scheduler to decide on when its time comes. One that came before
// is not stored again.
func Deliver(ctx context.Context, q store.Queries, project string, t trigger.Trigger, o trigger.Occasion) (api.Delivery, error) {
	occasion, err := json.Marshal(o)
	if err != nil {
		return api.Delivery{}, err
	}
	d := api.Delivery{Time: o.Time.UTC(), Outcome: api.DeliveryPending, Event: o.Name}
	if t.Kind == trigger.Cron {
		d.Outcome, d.Event = api.DeliveryScheduled, trigger.Cron
	}
	return q.AddDelivery(ctx, o.Identity, store.Delivery{Delivery: d, Project: project, Trigger: t.Name, Due: o.Time, Occasion: occasion})
}

// Refuse leaves a trace of a webhook that Accept turned down with err. Anyone can send one, so it keeps nothing
// that was sent, and only the last of those that were signed and the last of those that were not.
func Refuse(ctx context.Context, q store.Queries, project string, t trigger.Trigger, err error, now time.Time) error {
	if t.Kind == trigger.Cron {
		return nil
	}
	refusal := problem.From(err)
	d := api.Delivery{Time: now.UTC(), Outcome: api.DeliveryRefused, Reason: clip.To(err.Error(), 500)}
	return q.NoteRefusal(ctx, fmt.Sprint("refused ", refusal.Status), store.Delivery{Delivery: d, Project: project, Trigger: t.Name})
}

// Schedule stores a cron trigger's next time. Each time stores the one after it as it ends, so a
// server that was down makes up for one time and not for all.
func Schedule(ctx context.Context, q store.Queries, project string, t trigger.Trigger, now time.Time) (err error) {
	if t.Kind != trigger.Cron {
		return nil
	}
	if next := t.Next(now); !next.IsZero() {
		_, err = Deliver(ctx, q, project, t, trigger.Scheduled(next))
	}
	return err
}
