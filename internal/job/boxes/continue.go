package boxes

import (
	"context"
	"os"
	"slices"

	"github.com/drydock/drydock/internal/build/setup"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/state/blob"
)

// OpenChange opens the change that the task was given. It is closed when the job ends.
func OpenChange(ctx context.Context, j *job.Job, snap *snapshot.Snapshot) (*change.Change, error) {
	if j.Work.Change.Patch.Size == 0 {
		return &change.Change{}, nil
	}
	patch, err := blob.Read(ctx, j.Blobs, j.Work.Change.Patch.SHA256)
	if err != nil {
		return nil, err
	}
	defer patch.Close()
	c, err := change.Open(ctx, baseOf(j, snap), j.Scratch, patch)
	if err == nil {
		j.Defer(c.Close)
	}
	return c, err
}

// Continue applies the task's change, and runs setup again if it touches a manifest. That it broke setup is
// no error, since that is then the thing to mend.
func (b *Box) Continue(ctx context.Context) error {
	c, err := OpenChange(ctx, b.job, b.snapshot)
	if err != nil {
		return err
	}
	if err := c.Resume(ctx, b.Box, c.Files); err != nil {
		return err
	}
	why := setup.ManifestChange(touchesOf(os.DirFS(b.snapshot.Workspace()), c.Files))
	if why == "" {
		return b.Refill(ctx)
	}
	commands, err := b.setupWith(c, c.Files, why)
	if err != nil {
		return err
	}
	return b.setUpLeniently(ctx, slices.Concat(b.servedCommands(b.snapshot.Init.Served), commands))
}
