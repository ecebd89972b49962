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
	return q.exec(ctx, `INSERT INTO callbacks VALUES ($1, $2, 0)`, runID, millis(due))
}

// DueCallback is a callback whose time has come.
type DueCallback struct{ RunID, Project string }

// DueCallbacks lists the oldest due callbacks of each project, up to limit for each: an owner's, or with "" anyone's.
func (q Queries) DueCallbacks(ctx context.Context, owner string, now time.Time, limit int) ([]DueCallback, error) {
	return query(ctx, q, func(c *DueCallback) []any { return []any{&c.RunID, &c.Project} },
		`SELECT run_id, project FROM (
			SELECT run_id, project, ROW_NUMBER() OVER (PARTITION BY project ORDER BY callbacks.due_at) AS place
			FROM callbacks CROSS JOIN runs WHERE id = run_id AND callbacks.due_at <= $2 AND $1 IN ('', owner)
		) due WHERE place <= $3 ORDER BY place`, owner, millis(now), limit)
}

// ReturnCallback undoes TakeCallback, for a try that was cut short through no fault of the receiver's.
func (q Queries) ReturnCallback(ctx context.Context, runID string, due time.Time) error {
	return q.exec(ctx, `UPDATE callbacks SET due_at = $2, tries = tries - 1 WHERE run_id = $1`, runID, millis(due))
}

// TakeCallback takes a due callback until a time, unless another replica was first.
func (q Queries) TakeCallback(ctx context.Context, runID string, now, until time.Time) (c Callback, taken bool, err error) {
	c, err = one(ctx, q, nil, func(c *Callback) []any { return []any{&c.RunID, &c.Tries} },
		`UPDATE callbacks SET due_at = $3, tries = tries + 1 WHERE run_id = $1 AND due_at <= $2 RETURNING run_id, tries`, runID, millis(now), millis(until))
	return c, c.RunID != "", err
}

// SettleCallback sets when a callback is tried next. The zero time removes it.
func (q Queries) SettleCallback(ctx context.Context, runID string, next time.Time) error {
	if next.IsZero() {
		return q.exec(ctx, `DELETE FROM callbacks WHERE run_id = $1`, runID)
	}
	return q.exec(ctx, `UPDATE callbacks SET due_at = $2 WHERE run_id = $1`, runID, millis(next))
}
