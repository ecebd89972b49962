package integration

import (
	"context"
	"encoding/json"
	"time"

	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/api"
)

// Deliver stores an occasion for the scheduler to decide on when its time comes. One that came before
// is not stored again.
func Deliver(ctx context.Context, q store.Queries, project string, t trigger.Trigger, o trigger.Occasion) (api.Delivery, error) {
	occasion, err := json.Marshal(o)
	if err != nil {
		return api.Delivery{}, err
	}
	d := api.Delivery{Time: o.Time.UTC(), Outcome: api.DeliveryPending}
	if t.Kind == trigger.Cron {
		d.Outcome = api.DeliveryScheduled
	}
	return q.AddDelivery(ctx, o.Identity, store.Delivery{Delivery: d, Project: project, Trigger: t.Name, Due: o.Time, Occasion: occasion})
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
