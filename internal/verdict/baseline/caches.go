package baseline

import (
	"context"
	"errors"
	"io/fs"
	"reflect"
	"slices"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/pkg/order"
)

// Caches is what tools kept while a baseline was measured, as a read-only layer for other sandboxes. Only the base
// commit's code has written to it. It is stored as if it were a snapshot, and its Detected.Kept says what it holds.
// The zero value is none.
type Caches struct{ layer *snapshot.Snapshot }

func cachesKey(baselineKey string) string { return digest.Of("caches", baselineKey) }

// OpenCaches returns those of a snapshot's baseline, or else of its nearest forebear's, if they still hold. They stay until the job ends.
func OpenCaches(ctx context.Context, j *job.Job, recipe Recipe, snap *snapshot.Snapshot) (Caches, error) {
	if !j.Reuses(snap) {
		return Caches{}, nil
	}
	if own, err := openLayer(ctx, j, recipe.Key(snap.Key)); own.Exist() || err != nil {
		return own, err
	}
	for key, since := range snap.Lineage() {
		earlier, err := openLayer(ctx, j, recipe.Key(key))
		if err != nil {
			return Caches{}, err
		}
		if earlier.Exist() {
			return earlier.handedOn(snap, since), nil
		}
	}
	return Caches{}, nil
}

func openLayer(ctx context.Context, j *job.Job, baselineKey string) (Caches, error) {
	layer, err := j.Snapshots.Open(ctx, cachesKey(baselineKey))
	if errors.Is(err, fs.ErrNotExist) {
		return Caches{}, nil
	} else if err != nil {
		return Caches{}, err
	}
	j.Defer(layer.Close)
	return Caches{layer}, nil
}

func (c Caches) handedOn(to *snapshot.Snapshot, since snapshot.Difference) Caches {
	isGone := func(held ecosystem.ToolCache) bool {
		return !slices.ContainsFunc(to.Detected.Kept, func(wanted ecosystem.ToolCache) bool { return reflect.DeepEqual(held, wanted) })
	}
	if !c.layer.HasYoungCaches() || slices.ContainsFunc(c.layer.Detected.Kept, isGone) {
		return Caches{}
	}
	return c.After(since)
}

// Exist reports whether there are any.
func (c Caches) Exist() bool { return c.layer != nil }

// After returns the caches, unless a difference makes one of them unsafe.
func (c Caches) After(difference snapshot.Difference) Caches {
	if c.Exist() && slices.ContainsFunc(c.layer.Detected.Kept, difference.Outdates) {
		return Caches{}
	}
	return c
}

// Dir is for sandbox.Spec.Caches.
func (c Caches) Dir() string {
	if !c.Exist() {
		return ""
	}
	return c.layer.Dir
}

// NoteReuse has the job's run tell of them.
func (c Caches) NoteReuse(j *job.Job) {
	if !c.Exist() {
		return
	}
	for _, held := range c.layer.Detected.Kept {
		j.Reused(held.Name)
	}
}

// CachesForAgent is OpenCaches, but gives none if the checks have hidden files, of which a cache could tell.
func CachesForAgent(ctx context.Context, j *job.Job, snap *snapshot.Snapshot) (Caches, error) {
	if slices.ContainsFunc(j.Checks(snap), func(c order.Check) bool { return len(c.Files) > 0 }) {
		return Caches{}, nil
	}
	recipe, err := RecipeOf(ctx, j, snap)
	if err != nil {
		return Caches{}, err
	}
	return OpenCaches(ctx, j, recipe, snap)
}
