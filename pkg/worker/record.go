package worker

import (
	"context"
	"slices"

	"github.com/drydock/drydock/pkg/blob"
	"github.com/drydock/drydock/pkg/change"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// maxListed bounds the bytes of the file names that a run lists. The patch has them all.
const maxListed = 192 << 10

// Capture ends everything in the box, and then does Record.
func (b *Box) Capture(ctx context.Context) error {
	if err := b.KillAll(ctx); err != nil {
		return err
	}
	return b.Record(ctx)
}

// Record stores the box's change as the job's result. A change that had to leave files out is stored
// all the same, and the error is the run's fault.
func (b *Box) Record(ctx context.Context) error {
	j := b.job
	patch, err := j.Temp()
	if err != nil {
		return err
	}
	rules := change.Rules{Protect: j.Protected(b.snapshot), Generated: b.detected.Generated, Secrets: j.Secrets}
	report, err := change.Capture(ctx, b.Box, b.snapshot.Base(), rules, j.Scratch, patch)
	if err != nil {
		return err
	}
	captured := run.Change{Count: len(report.Files), Files: []string{}}
	if captured.Patch, err = blob.Save(ctx, j.Blobs, patch); err != nil {
		return err
	}
	for listed := 0; len(captured.Files) < len(report.Files) && listed < maxListed; {
		name := report.Files[len(captured.Files)]
		captured.Files, listed = append(captured.Files, name), listed+len(name)
	}
	j.Result.Change = &captured
	secretFile := func(name string) bool {
		return slices.ContainsFunc(j.Order.Overrides.Files, func(f order.File) bool { return f.Path == name })
	}
	if protected := slices.DeleteFunc(report.Protected, secretFile); len(protected) > 0 {
		j.Log.Printf("protected, so not part of the change: %s", Some(protected))
	}
	switch {
	case len(report.Leaks) > 0:
		return run.Fail(run.ReasonSecret, "the secret %s turned up in %s, which was left out of the change", report.Leaks[0].Secret, report.Leaks[0].Path)
	case len(report.TooLarge) > 0:
		return run.Fail(run.ReasonDisk, "a change can hold %d MiB, so these were left out: %s; add them to .gitignore", change.MaxBytes>>20, Some(report.TooLarge))
	}
	return nil
}
