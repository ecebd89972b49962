package docker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"github.com/drydock/drydock/internal/sandbox/guest"
)

// How long what nobody has used is left alone.
const (
	// A worker starts a box's container at once, and makes another if it finds that one gone.
	unstartedBox   = 15 * time.Second
	unstartedMould = 10 * time.Minute
	unusedSnapshot = 24 * time.Hour
	unusedBuild    = 30 * 24 * time.Hour
	// Past keptSnapshots, a snapshot's layer goes as soon as it is surely not between two stages of a run.
	keptSnapshots = 20
	surelyUnused  = 3 * touchEvery
)

// Reap implements sandbox.Provider.
func (p *Provider) Reap(ctx context.Context, _, name string) error {
	if name == "" {
		return nil
	}
	if err := p.remove(ctx, p.nameOf(name)); err != nil {
		return err
	}
	for _, area := range guest.Areas {
		if err := p.client.VolumeRemove(ctx, p.nameOf(name)+"-"+area, true); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) own() filters.Args {
	return filters.NewArgs(filters.Arg("label", InstallationLabel+"="+e.config.Installation))
}

// Sweep removes this installation's containers that nothing will start or remove: those of a worker that
// died while it was making them, or of an engine that did. One that is running has a worker.
func (e *Engine) Sweep(ctx context.Context) error { return e.sweep(ctx, time.Now()) }

func (e *Engine) sweep(ctx context.Context, now time.Time) error {
	all, err := e.client.ContainerList(ctx, container.ListOptions{All: true, Filters: e.own()})
	for _, c := range all {
		grace := map[string]time.Duration{RoleBox: unstartedBox, roleMould: unstartedMould}[c.Labels[RoleLabel]]
		idle := c.State == container.StateCreated || c.State == container.StateExited || c.State == container.StateDead
		if !idle || grace == 0 || now.Sub(time.Unix(c.Created, 0)) < grace {
			continue
		}
		// Without force, so that the engine refuses if it has started since.
		err = errors.Join(err, unlessTaken(e.client.ContainerRemove(ctx, c.ID, container.RemoveOptions{RemoveVolumes: true})))
	}
	if err != nil {
		return fmt.Errorf("sweep the engine's containers: %w", err)
	}
	return nil
}

// TrimImages removes this installation's images that have not been used of late, or with all, every one
// that no container is using now, and the kits. Pulled images are the engine's, and stay.
func (e *Engine) TrimImages(ctx context.Context, all bool) error {
	listed, err := e.client.ImageList(ctx, image.ListOptions{Filters: e.own()})
	type use struct {
		name, role string
		idle       time.Duration
	}
	var uses []use
	for _, i := range listed {
		found, err := e.client.ImageInspect(ctx, i.ID)
		if err != nil {
			continue
		}
		u := use{i.ID, i.Labels[RoleLabel], min(time.Since(found.Metadata.LastTagTime), time.Since(time.Unix(i.Created, 0)))}
		if len(found.RepoTags) > 0 {
			u.name = found.RepoTags[0]
		}
		uses = append(uses, u)
	}
	slices.SortFunc(uses, func(a, b use) int { return int((a.idle - b.idle) / time.Second) })
	snapshots := 0
	for _, u := range uses {
		limit := unusedBuild
		if u.role == roleSnapshot || u.role == roleSaved {
			limit = unusedSnapshot
		}
		if u.role == roleSnapshot {
			if snapshots++; snapshots > keptSnapshots {
				limit = surelyUnused
			}
		}
		if all || u.idle > limit {
			_, removeErr := e.client.ImageRemove(ctx, u.name, image.RemoveOptions{PruneChildren: true})
			err = errors.Join(err, unlessTaken(removeErr))
		}
	}
	if all {
		err = errors.Join(err, e.removeKits(ctx))
	}
	if err != nil {
		return fmt.Errorf("trim the engine's images: %w", err)
	}
	return nil
}

// unlessTaken drops the error for something that is in use, or that another worker has removed.
func unlessTaken(err error) error {
	if errdefs.IsConflict(err) || errdefs.IsNotFound(err) {
		return nil
	}
	return err
}
