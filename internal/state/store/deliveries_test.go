package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/drydock/drydock/pkg/api"
)

func refusalsPushOutNothing(t *testing.T, s *Store) {
	ctx, start := t.Context(), time.Now().UTC()
	note := func(after time.Duration) {
		d := api.Delivery{Time: start.Add(after), Outcome: api.DeliveryRefused}
		must(t, s.NoteRefusal(ctx, "refused", Delivery{Delivery: d, Project: "default", Trigger: "flooded"}))
	}
	var last api.Delivery
	must(t, s.Transact(ctx, func(q Queries) (err error) {
		for n := 0; n < keptDeliveries && err == nil; n++ {
			last, err = q.AddDelivery(ctx, fmt.Sprint(n), Delivery{Delivery: api.Delivery{Outcome: api.DeliveryIgnored}, Project: "default", Trigger: "flooded"})
		}
		return err
	}))
	note(0)
	note(time.Minute)
	note(time.Minute + time.Second)
	must(t, s.SaveDelivery(ctx, Delivery{Delivery: last, Project: "default", Trigger: "flooded"}))
	all, err := s.Deliveries(ctx, "default", "flooded", 1000)
	must(t, err)
	if len(all) != keptDeliveries+1 || all[0].Outcome != api.DeliveryRefused || !all[0].Time.Equal(start.Add(time.Minute)) {
		t.Errorf("%d deliveries, the first %+v", len(all), all[0])
	}
	must(t, s.DeleteDeliveries(ctx, "default", "flooded", ""))
}
