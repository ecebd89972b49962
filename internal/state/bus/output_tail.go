package bus

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// SkipToLast moves a new reader on, to about so many pieces before the end, and reports whether it
// left any out. All runs' pieces are numbered together, so it takes this run's to be evenly spread.
func (r *OutputReader) SkipToLast(ctx context.Context, pieces uint64) (skipped bool, err error) {
	info, err := r.stream.Info(ctx, jetstream.WithSubjectFilter(r.subject))
	if err != nil {
		return false, fmt.Errorf("count live output: %w", err)
	}
	count := info.State.Subjects[r.subject]
	if count <= pieces {
		return false, nil
	}
	first, err := r.stream.GetMsg(ctx, 1, jetstream.WithGetMsgSubject(r.subject))
	if err != nil {
		return false, fmt.Errorf("read live output: %w", err)
	}
	last, err := r.stream.GetLastMsgForSubject(ctx, r.subject)
	if err != nil {
		return false, fmt.Errorf("read live output: %w", err)
	}
	r.Sequence = last.Sequence - (last.Sequence-first.Sequence+1)*pieces/count
	return true, nil
}
