package store

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/drydock/drydock/pkg/api"
)

func TestOnlyOneReplicaSettlesADelivery(t *testing.T) {
	ctx, now := t.Context(), time.Now()
	s, err := OpenSQLite(ctx, filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	add := func() string {
		d, err := s.AddDelivery(ctx, "same", Delivery{Delivery: api.Delivery{Outcome: api.DeliveryPending}, Project: "default", Trigger: "t", Due: now})
		if err != nil {
			t.Fatal(err)
		}
		return d.ID
	}
	id, lease := add(), now.Add(time.Minute)
	frozen, _, _ := s.TakeDelivery(ctx, id, now, lease)
	if _, taken, _ := s.TakeDelivery(ctx, id, now, lease); taken || add() != id {
		t.Fatal("it was taken or stored twice")
	}
	next, _, _ := s.TakeDelivery(ctx, id, lease, lease.Add(time.Minute))
	if err := s.SaveDelivery(ctx, frozen); !errors.Is(err, ErrDeliveryLost) {
		t.Errorf("a superseded try saved: %v", err)
	}
	next.Outcome = api.DeliveryFailed
	if err := s.SaveDelivery(ctx, next); err != nil || add() == id {
		t.Errorf("one that failed is not tried again: %v", err)
	}
}
