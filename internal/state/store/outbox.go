package store

import (
	"context"
	"encoding/json"
	"time"
)

// Parcel is the messages of one transaction. It stays in the outbox until they are known to be sent.
type Parcel struct {
	ID       string
	Messages json.RawMessage
}

// Post puts a parcel in an owner's outbox.
func (q Queries) Post(ctx context.Context, owner string, p Parcel, now time.Time) error {
	return q.exec(ctx, `INSERT INTO outbox VALUES ($1, $2, $3, $4)`, p.ID, owner, millis(now), string(p.Messages))
}

// Unsent lists the parcels that an owner posted up to a time, oldest first.
func (q Queries) Unsent(ctx context.Context, owner string, until time.Time) ([]Parcel, error) {
	return query(ctx, q, func(p *Parcel) []any { return []any{&p.ID, (*[]byte)(&p.Messages)} },
		`SELECT id, messages FROM outbox WHERE owner = $1 AND created_at <= $2 ORDER BY created_at, id LIMIT 1000`, owner, millis(until))
}

// Sent removes parcels from the outbox.
func (q Queries) Sent(ctx context.Context, ids []string) error {
	for _, id := range ids {
		if err := q.exec(ctx, `DELETE FROM outbox WHERE id = $1`, id); err != nil {
			return err
		}
	}
	return nil
}

// DiscardOutbox drops the parcels of an owner whose bus is gone.
func (q Queries) DiscardOutbox(ctx context.Context, owner string) error {
	return q.exec(ctx, `DELETE FROM outbox WHERE owner = $1`, owner)
}
