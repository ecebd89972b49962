package boxes

import (
	"context"
	"io"

	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
)

// Against returns the box as one whose change is made against a later snapshot of its source, which it has been merged with.
func (b *Box) Against(later *snapshot.Snapshot) *Box {
	moved := *b
	if later.Key != b.snapshot.Key {
		moved.snapshot, moved.detected, moved.beneath = later, later.Detected, new(b.snapshot.Base())
	}
	return &moved
}

// MergeInto merges all that was done in the box, as if a rule ignored these files too, into another snapshot of
// its source. It writes nothing in the box. The result is closed when the job ends.
func (b *Box) MergeInto(ctx context.Context, onto *snapshot.Snapshot, ignored []string) (*change.Merged, error) {
	j, from := b.job, baseOf(b.job, b.snapshot)
	patch, err := j.Temp()
	if err != nil {
		return nil, err
	}
	rules := b.rules(ignored)
	rules.Protect = j.Protected(&snapshot.Snapshot{}) // An edit that the repository keeps out of a change is still somebody's work.
	if _, err := change.Capture(ctx, b.Box, from, rules, j.Scratch, patch); err != nil {
		return nil, err
	}
	if _, err := patch.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	own, err := change.Open(ctx, from, j.Scratch, patch)
	if err != nil {
		return nil, err
	}
	j.Defer(own.Close)
	merged, err := change.Merge(ctx, own, from, baseOf(j, onto), j.Scratch)
	if err == nil {
		j.Defer(merged.Close)
	}
	return merged, err
}

// SetUpAfter runs setup again if files that were just written include a manifest. Its failure is a *SetupError.
func (b *Box) SetUpAfter(ctx context.Context, written *change.Change) error {
	why := b.manifestChange(written)
	if why == "" {
		return nil
	}
	commands, err := b.setupWith(written, written.Files, why)
	if err != nil {
		return err
	}
	return b.SetUp(ctx, commands)
}
