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
	return openPatch(ctx, j, baseOf(j, snap), j.Work.Change.Patch)
}

func openPatch(ctx context.Context, j *job.Job, base change.Base, stored blob.Ref) (*change.Change, error) {
	if stored.Size == 0 {
		return &change.Change{}, nil
	}
	patch, err := blob.Read(ctx, j.Blobs, stored.SHA256)
	if err != nil {
		return nil, err
	}
	defer patch.Close()
	c, err := change.Open(ctx, base, j.Scratch, patch)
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
	why := b.manifestChange(c)
	if why == "" {
		return b.Refill(ctx)
	}
	commands, err := b.setupWith(c, c.Files, why)
	if err != nil {
		return err
	}
	return b.setUpLeniently(ctx, slices.Concat(b.servedCommands(b.snapshot.Init.Served), commands))
}

// manifestChange says why setup has to run again after a change, if it has to.
func (b *Box) manifestChange(c *change.Change) string {
	return setup.ManifestChange(touchesOf(os.DirFS(b.snapshot.Workspace()), c.Files))
}
