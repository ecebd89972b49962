package job

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// firstGiven picks the order's list, else the repository's, else the detected one. An empty list is
// given; only a nil one is not.
func firstGiven[T any](lists ...[]T) []T {
	for _, list := range lists {
		if list != nil {
			return list
		}
	}
	return nil
}

// Checks returns what the run must pass. It depends only on the order and the base commit, so it is
// fixed before the agent starts.
func (j *Job) Checks(snap *snapshot.Snapshot) []order.Check {
	return firstGiven(j.Order.Checks, snap.Defaults.Checks, snap.Detected.Checks)
}

// KnownFailures returns the tests that may go on failing.
func (j *Job) KnownFailures(snap *snapshot.Snapshot) order.KnownFailures {
	return firstGiven(j.Order.KnownFailures, snap.Defaults.KnownFailures)
}

// ChecksAreDetected reports whether neither the order nor the repository names the checks.
func (j *Job) ChecksAreDetected(snap *snapshot.Snapshot) bool {
	return j.Order.Checks == nil && snap.Defaults.Checks == nil
}

// LogDetection says what the detected checks leave out, if they are the run's.
func (j *Job) LogDetection(snap *snapshot.Snapshot) {
	if j.ChecksAreDetected(snap) {
		for _, note := range snap.Detected.Notes {
			j.Log.Printf("%s", note)
		}
	}
}

// RequireChecks refuses a run that has nothing to check, unless it said so itself.
func (j *Job) RequireChecks(snap *snapshot.Snapshot) error {
	if j.Stage != run.Host && j.Order.Checks == nil && len(j.Checks(snap)) == 0 {
		j.LogDetection(snap)
		return run.Abort(run.ReasonNoChecks, "found no tests to run; give a check, like checks: [{command: make test}] or --check 'make test', or write checks: [] to run unverified")
	}
	return nil
}

// Protected returns the globs of the paths that are never part of the change.
func (j *Job) Protected(snap *snapshot.Snapshot) []string {
	globs := slices.Concat(j.Order.Protect, snap.Defaults.Protect)
	for _, f := range j.Order.Overrides.Files {
		if isSecret(f) && !strings.HasPrefix(f.Path, order.HomePrefix) {
			globs = append(globs, order.Literal(f.Path))
		}
	}
	return globs
}

// Change opens the change that the task was given. It is closed when the job ends.
func (j *Job) Change(ctx context.Context, snap *snapshot.Snapshot) (*change.Change, error) {
	if j.Work.Change.Patch.Size == 0 {
		return &change.Change{}, nil
	}
	patch, err := blob.Read(ctx, j.Blobs, j.Work.Change.Patch.SHA256)
	if err != nil {
		return nil, err
	}
	defer patch.Close()
	c, err := change.Open(ctx, j.base(snap), j.Scratch, patch)
	if err == nil {
		j.Defer(c.Close)
	}
	return c, err
}

// Resume opens a box on the snapshot and the task's change, for someone to go on working in.
func (j *Job) Resume(ctx context.Context, name string, access Access) (*Box, error) {
	snap, err := j.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	box, err := j.Open(ctx, name, snap, access)
	if err != nil {
		return nil, err
	}
	return box, box.Continue(ctx)
}

// Continue applies the task's change, and runs setup again if it touches a manifest. That it broke setup is
// no error, since that is then the thing to mend.
func (b *Box) Continue(ctx context.Context) error {
	c, err := b.job.Change(ctx, b.snapshot)
	if err != nil {
		return err
	}
	if err := c.Resume(ctx, b.Box, c.Files); err != nil {
		return err
	}
	why := manifestChange(touchesOf(c.Files))
	if why == "" {
		return nil
	}
	commands, err := b.setupWith(c, c.Files, why)
	if err != nil {
		return err
	}
	err = b.SetUp(ctx, commands)
	if _, broken := errors.AsType[*SetupError](err); broken {
		return nil
	}
	return err
}

// Some lists the first few names, for a message.
func Some(names []string) string { return clip.List(names, 5) }
