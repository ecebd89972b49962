package boxes

import (
	"context"
	"slices"

	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/pkg/run"
)

// maxConflicts is how many a run names.
const maxConflicts = 100

// Rebase merges a change that was made against another base into a snapshot's, and stores that as the job's result.
func Rebase(ctx context.Context, j *job.Job, earlier run.Change, from change.Base, onto *snapshot.Snapshot) error {
	from.Fetch = baseOf(j, onto).Fetch
	c, err := openPatch(ctx, j, from, earlier.Patch)
	if err != nil {
		return err
	}
	merged, err := change.Merge(ctx, c, from, baseOf(j, onto), j.Scratch)
	if err != nil {
		return err
	}
	defer merged.Close()
	patch, err := j.Temp()
	if err != nil {
		return err
	}
	paths, err := merged.Patch(ctx, patch)
	if err != nil {
		return err
	}
	rebased, err := saveChange(ctx, j, patch, paths)
	if err != nil {
		return err
	}
	for _, conflict := range merged.Conflicts {
		j.Log.Printf("conflict in %s: %s", conflict.Path, conflict.Reason)
	}
	addConflicts(&rebased, merged.Conflicts)
	for _, unresolved := range earlier.Conflicts { // Not all have markers to show for it.
		addConflicts(&rebased, []change.Conflict{change.Conflict(unresolved)})
	}
	rebased.LeftOut, rebased.LeftOutCount = earlier.LeftOut, earlier.LeftOutCount
	j.Result.Change = &rebased
	return nil
}

func addConflicts(to *run.Change, conflicts []change.Conflict) {
	for _, conflict := range conflicts {
		known := slices.ContainsFunc(to.Conflicts, func(c run.Conflict) bool { return c.Path == conflict.Path })
		if !known && len(to.Conflicts) < maxConflicts {
			to.Conflicts = append(to.Conflicts, run.Conflict(conflict))
		}
	}
}
