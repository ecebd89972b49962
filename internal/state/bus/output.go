package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/drydock/drydock/pkg/run"
)

// PublishOutput adds to a run's live output. The stream keeps only recent output; the run's log
// artifacts keep the rest.
func (b *Bus) PublishOutput(ctx context.Context, runID string, o run.Output) error {
	return b.Publish(ctx, NewMessage(outputSubject(runID), nil, o))
}

// OutputReader reads one run's live output in order.
type OutputReader struct {
	stream  jetstream.Stream
	subject string
	// Sequence is the position of the piece last read.
	Sequence uint64
}

// ReadOutput starts after a sequence number, or at the oldest output that the stream still has.
func (b *Bus) ReadOutput(ctx context.Context, runID string, after uint64) (*OutputReader, error) {
	s, err := b.stream(ctx, output)
	if err != nil {
		return nil, err
	}
	if after > s.CachedInfo().State.LastSeq { // The stream was lost, and counts from 1 again.
		after = 0
	}
	return &OutputReader{stream: s, subject: outputSubject(runID), Sequence: after}, nil
}

// WatchOutput signals each time a run has new output.
func (b *Bus) WatchOutput(runID string) (<-chan struct{}, func(), error) {
	return b.Watch(outputSubject(runID))
}

// Next returns the next piece, or false if the reader has caught up.
func (r *OutputReader) Next(ctx context.Context) (o run.Output, ok bool, err error) {
	msg, err := r.stream.GetMsg(ctx, r.Sequence+1, jetstream.WithGetMsgSubject(r.subject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return o, false, nil
	}
	if err == nil {
		r.Sequence = msg.Sequence
		err = json.Unmarshal(msg.Data, &o)
	}
	if err != nil {
		return o, false, fmt.Errorf("read live output: %w", err)
	}
	return o, true, nil
}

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
