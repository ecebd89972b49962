package build

import (
	"context"
	"os"
	"path/filepath"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/pkg/run"
)

// BaseOf returns what another run's change was made against, which lasts until the job ends. If this node lacks
// that run's snapshot, it only checks the source out: setup has no part in a base.
func BaseOf(ctx context.Context, j *job.Job, other run.Prepared) (change.Base, error) {
	if snap, err := j.Snapshots.Open(ctx, other.Snapshot); err == nil {
		j.Defer(snap.Close)
		return snap.Base(), nil
	}
	if j.Order.Bootstrap != nil { // What that wrote is part of the base.
		own := j.Prepared
		defer func() { j.Prepared = own }()
		j.Prepared = other
		snap, err := Snapshot(ctx, j)
		if err != nil {
			return change.Base{}, err
		}
		return snap.Base(), nil
	}
	limit := int64(j.Order.Limits.Disk)
	resolved, err := j.Fetcher.Resolve(ctx, other.Source, limit, j.Log)
	if err != nil {
		return change.Base{}, sourceFault(err)
	}
	site, err := os.MkdirTemp(j.Scratch, "base-")
	if err != nil {
		return change.Base{}, err
	}
	base := change.Base{GitDir: filepath.Join(site, "base.git"), Workspace: filepath.Join(site, "files")}
	checkout, err := j.Fetcher.Checkout(ctx, resolved, nil, base.Workspace, base.GitDir, limit, j.Log)
	if err != nil {
		return change.Base{}, sourceFault(err)
	}
	base.Commit, base.Tree = checkout.Commit, checkout.Tree
	return base, nil
}
