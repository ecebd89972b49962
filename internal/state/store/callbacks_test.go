package store

import (
	"testing"
	"time"

	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func eachProjectsCallbacksAreListed(t *testing.T, s *Store) {
	ctx, now := t.Context(), time.Now()
	err := s.exec(ctx, `INSERT INTO projects VALUES ('busy', '{}', 0), ('quiet', '{}', 0)`)
	must(t, err)
	for i, project := range []string{"busy", "busy", "busy", "quiet"} {
		o := order.Order{Limits: order.Limits{Duration: order.Duration(time.Hour)}}
		r := Record{State: run.New(run.NewID(), project, o, now), Owner: "callbacks"}
		must(t, s.InsertRun(ctx, r, o))
		must(t, s.AddCallback(ctx, r.Run.ID, now.Add(time.Duration(i-10)*time.Second)))
	}
	due, err := s.DueCallbacks(ctx, "callbacks", now, 1)
	if err != nil || len(due) != 2 || due[0].Project == due[1].Project {
		t.Fatalf("%v, %v", due, err)
	}
	bare, err := s.BareRun(ctx, due[0].RunID)
	if err != nil || bare.Project != due[0].Project || bare.Run.Status != run.Queued {
		t.Errorf("%+v, %v", bare, err)
	}
	_, err = s.DueDeliveries(ctx, now, 1)
	must(t, err)
	err = s.exec(ctx, `DELETE FROM runs WHERE owner = 'callbacks'`)
	must(t, err)
}
