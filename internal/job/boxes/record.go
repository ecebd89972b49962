package boxes

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

const (
	// maxListed bounds the bytes of the file names that a run lists. The patch has them all.
	maxListed = 192 << 10
	// A run names so many of the paths that were left out, with so many bytes of each path and reason.
	maxLeftOut, maxLeftOutText = 50, 300
)

// baseOf is the snapshot's, and can fetch a commit that a submodule is moved to.
func baseOf(j *job.Job, snap *snapshot.Snapshot) change.Base {
	base := snap.Base()
	base.Fetch = func(ctx context.Context, submodule, commit, gitDir string) error {
		// A remote that hangs must leave the time to save the change.
		if deadline, ok := ctx.Deadline(); ok {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
			defer cancel()
		}
		wanted := source.SubmoduleCommit{Source: j.Prepared.Source, BaseGitDir: base.GitDir, BaseCommit: base.Commit, Path: submodule, Commit: commit}
		return j.Fetcher.FetchSubmodule(ctx, wanted, gitDir, int64(j.Order.Limits.Disk), j.Log)
	}
	return base
}

// Capture ends everything in the box, and then does Record.
func (b *Box) Capture(ctx context.Context) error {
	if err := b.KillAll(ctx); err != nil {
		return err
	}
	return b.Record(ctx)
}

// Record stores the box's change as the job's result. A change that had to leave files out is stored
// all the same, and the error is the run's fault.
func (b *Box) Record(ctx context.Context) error { return b.RecordWithout(ctx, nil) }

// RecordWithout is Record, as if a rule ignored these files too.
func (b *Box) RecordWithout(ctx context.Context, ignored []string) error {
	j := b.job
	patch, err := j.Temp()
	if err != nil {
		return err
	}
	report, err := change.Capture(ctx, b.Box, baseOf(j, b.snapshot), b.rules(ignored), j.Scratch, patch)
	if err != nil {
		return err
	}
	report.Protected = slices.DeleteFunc(report.Protected, func(name string) bool { return slices.Contains(b.lent, name) })
	captured, err := saveChange(ctx, j, patch, report.Files)
	if err != nil {
		return err
	}
	nameLeftOut(j, &captured, report)
	j.Result.Change = &captured
	switch {
	case len(report.Leaks) > 0:
		return run.Fail(run.ReasonSecret, "the secret %s turned up in %s, which was left out of the change", report.Leaks[0].Secret, report.Leaks[0].Path)
	case len(report.TooLarge) > 0:
		return run.Fail(run.ReasonDisk, "a change can hold %d MiB, so these were left out: %s; add them to .gitignore", change.MaxBytes>>20, clip.Some(report.TooLarge))
	}
	return nil
}

func (b *Box) rules(ignored []string) change.Rules {
	protect := b.job.Protected(b.snapshot)
	for _, name := range b.lent {
		protect = append(protect, order.Literal(name))
	}
	return change.Rules{Protect: protect, Generated: b.detected.Generated, Secrets: b.job.Secrets, Ignored: ignored, Beneath: b.beneath}
}

// saveChange stores a patch, which touches these paths.
func saveChange(ctx context.Context, j *job.Job, patch *os.File, paths []string) (saved run.Change, err error) {
	saved = run.Change{Count: len(paths), Files: []string{}}
	if saved.Patch, err = blob.Save(ctx, j.Blobs, patch); err != nil {
		return saved, err
	}
	for listed := 0; len(saved.Files) < len(paths) && listed < maxListed; {
		name := paths[len(saved.Files)]
		saved.Files, listed = append(saved.Files, name), listed+len(name)
	}
	unresolved, err := change.Unresolved(patch, saved.Patch.Size)
	addConflicts(&saved, unresolved)
	return saved, err
}

// nameLeftOut says, in the run and in its log, what the agent wrote and the change lacks.
func nameLeftOut(j *job.Job, captured *run.Change, report change.Report) {
	secretFile := func(name string) bool {
		return slices.ContainsFunc(j.Order.Overrides.Files, func(f order.File) bool { return f.Path == name })
	}
	var all []change.LeftOut
	for _, leak := range report.Leaks {
		all = append(all, change.LeftOut{Path: leak.Path, Reason: "it holds the secret " + leak.Secret})
	}
	for _, name := range report.TooLarge {
		all = append(all, change.LeftOut{Path: name, Reason: fmt.Sprintf("a change can hold %d MiB", change.MaxBytes>>20)})
	}
	protected := slices.DeleteFunc(report.Protected, secretFile)
	for _, name := range protected {
		all = append(all, change.LeftOut{Path: name, Reason: "it is protected"})
	}
	if len(protected) > 0 {
		j.Log.Printf("protected, so not part of the change: %s", clip.Some(protected))
	}
	all = append(all, report.LeftOut...)
	captured.LeftOutCount = len(all)
	for _, l := range all[:min(len(all), maxLeftOut)] {
		captured.LeftOut = append(captured.LeftOut, run.LeftOut{Path: maskedExcerpt(j, l.Path), Reason: maskedExcerpt(j, l.Reason)})
	}
	var others []string
	for _, l := range report.LeftOut {
		others = append(others, fmt.Sprintf("%q (%s)", maskedExcerpt(j, l.Path), maskedExcerpt(j, l.Reason)))
	}
	if len(others) > 0 {
		j.Log.Printf("left out of the change: %s", clip.Some(others))
	}
}

// maskedExcerpt masks a text, and takes the middle out of a long one.
func maskedExcerpt(j *job.Job, text string) string {
	if text = j.Secrets.Mask(text); len(text) > maxLeftOutText {
		text = text[:maxLeftOutText/2] + "…" + text[len(text)-maxLeftOutText/2:]
	}
	return strings.ToValidUTF8(text, "\ufffd")
}
