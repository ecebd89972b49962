package store

import (
	"context"
	"time"
)

// Callback is a finished run whose callback has not been delivered yet.
type Callback struct {
	RunID string
	Tries int // This one included.
}

// AddCallback queues a run's callback.
func (q Queries) AddCallback(ctx context.Context, runID string, due time.Time) error {
	_, err := q.exec(ctx, `INSERT INTO callbacks VALUES ($1, $2, 0)`, runID, millis(due))
	return err
}

// DueCallbacks lists the runs whose callbacks are due: an owner's, or with "" anyone's.
func (q Queries) DueCallbacks(ctx context.Context, owner string, now time.Time, limit int) ([]string, error) {
	return query(ctx, q, plain[string], `SELECT run_id FROM callbacks JOIN runs ON id = run_id
		WHERE callbacks.due_at <= $2 AND $1 IN ('', owner) ORDER BY callbacks.due_at LIMIT $3`, owner, millis(now), limit)
}

// TakeCallback takes a due callback until a time, unless another replica was first.
func (q Queries) TakeCallback(ctx context.Context, runID string, now, until time.Time) (c Callback, taken bool, err error) {
	rows, err := query(ctx, q, func(c *Callback) []any { return []any{&c.RunID, &c.Tries} },
		`UPDATE callbacks SET due_at = $3, tries = tries + 1 WHERE run_id = $1 AND due_at <= $2 RETURNING run_id, tries`, runID, millis(now), millis(until))
	c, err = first(rows, err, nil)
	return c, len(rows) > 0, err
}

// SettleCallback sets when a callback is tried next. The zero time removes it.
func (q Queries) SettleCallback(ctx context.Context, runID string, next time.Time) (err error) {
	if next.IsZero() {
		_, err = q.exec(ctx, `DELETE FROM callbacks WHERE run_id = $1`, runID)
	} else {
		_, err = q.exec(ctx, `UPDATE callbacks SET due_at = $2 WHERE run_id = $1`, runID, millis(next))
	}
	return err
}
