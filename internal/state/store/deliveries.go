package store

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/run"
)

// keptDeliveries is how many finished deliveries a trigger keeps. Refused ones do not count.
const keptDeliveries = 500

// refusalEvery is how often a refusal is noted.
const refusalEvery = 5 * time.Second

// ErrDeliveryLost says that a delivery was deleted, or taken by another replica, while it was worked on.
var ErrDeliveryLost = errors.New("the delivery is no longer this scheduler's")

// Delivery is a delivery's row.
type Delivery struct {
	api.Delivery
	Project, Trigger string
	Due              time.Time // Zero once nothing is left to do.
	WaitsFor         string    // It is not due before this run has ended.
	Errors           int       // In a row.
	Occasion         []byte    // What there is to decide on, until that is done.

	taken int64
}

// AddDelivery stores a delivery, unless the trigger has one with this identity, and returns the one
// that is stored. One that failed started nothing, so it is tried again.
func (q Queries) AddDelivery(ctx context.Context, identity string, d Delivery) (api.Delivery, error) {
	d.ID = newDeliveryID()
	err := q.exec(ctx, `DELETE FROM deliveries WHERE project = $1 AND trigger_name = $2 AND identity = $3 AND outcome = $4`, d.Project, d.Trigger, identity, api.DeliveryFailed)
	if err != nil {
		return d.Delivery, err
	}
	err = q.exec(ctx, `INSERT INTO deliveries VALUES ($1, $2, $3, $4, $5, $6, '', 0, 0, $7, $8) ON CONFLICT (project, trigger_name, identity) DO NOTHING`,
		d.ID, d.Project, d.Trigger, identity, d.Outcome, millis(d.Due), encode(d.Delivery), string(d.Occasion))
	if err != nil {
		return d.Delivery, err
	}
	return one(ctx, q, ErrDeliveryLost, decoded[api.Delivery], `SELECT body FROM deliveries WHERE project = $1 AND trigger_name = $2 AND identity = $3`, d.Project, d.Trigger, identity)
}

// NoteRefusal stores a refused delivery in place of the last with its identity. If that one is only seconds old it
// stays, so a flood of them costs few writes.
func (q Queries) NoteRefusal(ctx context.Context, identity string, d Delivery) error {
	last, err := one(ctx, q, nil, decoded[api.Delivery], `SELECT body FROM deliveries WHERE project = $1 AND trigger_name = $2 AND identity = $3`, d.Project, d.Trigger, identity)
	if err != nil || d.Time.Sub(last.Time).Abs() < refusalEvery {
		return err
	}
	d.ID = newDeliveryID()
	return q.exec(ctx, `INSERT INTO deliveries VALUES ($1, $2, $3, $4, $5, 0, '', 0, 0, $6, '')
		ON CONFLICT (project, trigger_name, identity) DO UPDATE SET id = excluded.id, body = excluded.body`,
		d.ID, d.Project, d.Trigger, identity, api.DeliveryRefused, encode(d.Delivery))
}

func newDeliveryID() string { return "dlv_" + strings.ToLower(ulid.Make().String()) }

// Deliveries lists a trigger's deliveries, newest first, with the status of their runs.
func (q Queries) Deliveries(ctx context.Context, project, trigger string, limit int) ([]api.Delivery, error) {
	all, err := query(ctx, q, decoded[api.Delivery], `SELECT body FROM deliveries WHERE project = $1 AND trigger_name = $2 ORDER BY id DESC LIMIT $3`, project, trigger, limit)
	if err != nil {
		return nil, err
	}
	for i, d := range all {
		if d.Run == "" {
			continue
		}
		status, err := one(ctx, q, nil, plain[string], `SELECT status FROM runs WHERE id = $1`, d.Run)
		if err != nil {
			return nil, err
		}
		all[i].RunStatus = run.Status(status)
	}
	return all, nil
}

// DueDelivery is a delivery that has something to do.
type DueDelivery struct{ ID, Project, Trigger string }

// DueDeliveries lists them oldest first, up to limit for each trigger.
func (q Queries) DueDeliveries(ctx context.Context, now time.Time, limit int) ([]DueDelivery, error) {
	return query(ctx, q, func(d *DueDelivery) []any { return []any{&d.ID, &d.Project, &d.Trigger} },
		`SELECT id, project, trigger_name FROM (
			SELECT id, project, trigger_name, ROW_NUMBER() OVER (PARTITION BY project, trigger_name ORDER BY id) AS place
			FROM deliveries WHERE id IN (SELECT id FROM deliveries WHERE due_at > 0 AND due_at <= $1)
			AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = waits_for AND phase <> 'final')
		) due WHERE place <= $2 ORDER BY id`, millis(now), limit)
}

// TakeDelivery takes a due delivery until a time, unless another replica was first.
func (q Queries) TakeDelivery(ctx context.Context, id string, now, until time.Time) (d Delivery, taken bool, err error) {
	d, err = one(ctx, q, nil, func(d *Delivery) []any {
		return []any{&d.Project, &d.Trigger, &d.Errors, &d.taken, document{&d.Delivery}, &d.Occasion}
	}, `UPDATE deliveries SET due_at = $3, taken = taken + 1 WHERE id = $1 AND due_at > 0 AND due_at <= $2
		RETURNING project, trigger_name, errors, taken, body, occasion`, id, millis(now), millis(until))
	return d, d.taken > 0, err
}

// SaveDelivery stores what became of a delivery that was taken, and drops the trigger's oldest.
func (q Queries) SaveDelivery(ctx context.Context, d Delivery) error {
	err := q.execOn(ctx, ErrDeliveryLost, `UPDATE deliveries SET outcome = $3, due_at = $4, waits_for = $5, errors = $6, body = $7, occasion = $8 WHERE id = $1 AND taken = $2`,
		d.ID, d.taken, d.Outcome, millis(d.Due), d.WaitsFor, d.Errors, encode(d.Delivery), string(d.Occasion))
	if err != nil {
		return err
	}
	return q.exec(ctx, `DELETE FROM deliveries WHERE project = $1 AND trigger_name = $2 AND due_at = 0
		AND id <= (SELECT id FROM deliveries WHERE project = $1 AND trigger_name = $2 AND outcome <> $4 ORDER BY id DESC LIMIT 1 OFFSET $3)`,
		d.Project, d.Trigger, keptDeliveries, api.DeliveryRefused)
}

// DeleteDeliveries removes those of a trigger's deliveries that have an outcome, or with "" all.
func (q Queries) DeleteDeliveries(ctx context.Context, project, trigger, outcome string) error {
	return q.exec(ctx, `DELETE FROM deliveries WHERE project = $1 AND trigger_name = $2 AND $3 IN ('', outcome)`, project, trigger, outcome)
}
