package build

import (
	"context"
	"errors"
	"os"
	"path"
	"reflect"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/setup"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// install writes the order's files and runs its init commands and then setup, in the box that builds a
// snapshot. It notes in the snapshot what each of the two steps read and wrote.
func (b *Builder) install(ctx context.Context, box *boxes.Box, s *snapshot.Snapshot) (err error) {
	r := recorder{Box: box, snapshot: s}
	if err := box.WriteOrderFiles(ctx); err != nil {
		return err
	}
	if s.Init, err = r.run(ctx, b.Order.Overrides.InitCommands); err != nil {
		return err
	}
	commands := b.SetupCommands(s, s.Detected)
	if s.Step, err = r.run(ctx, commands); err != nil {
		return err
	}
	if err := dropLocalBuilds(ctx, box); err != nil {
		return err
	}
	replaced := slices.Concat(s.Init.Replaced, s.Replaced)
	if err := keepOriginals(s, replaced); err != nil {
		return err
	}
	s.Intact = s.Intact && !slices.ContainsFunc(replaced, change.Trackable)
	if len(commands) > 0 {
		s.Installed = time.Now()
	}
	if !reflect.DeepEqual(commands, s.Detected.Setup) {
		return nil
	}
	if err := b.addStandard(ctx, box, s); err != nil {
		return err
	}
	return b.warm(ctx, box, s.Detected.Warm)
}

// dropLocalBuilds keeps a later setup from taking the project's code out of a cache.
func dropLocalBuilds(ctx context.Context, box *boxes.Box) error {
	builds, err := box.Glob(ctx, sandbox.Home, ecosystem.LocalBuilds)
	if err != nil || len(builds) == 0 {
		return err
	}
	return box.Remove(ctx, sandbox.Home, sandbox.Paths(builds))
}

// warm fills the caches that are safe when stale, so what it reads is not watched.
func (b *Builder) warm(ctx context.Context, box *boxes.Box, commands []order.Command) error {
	err := box.SetUp(ctx, commands)
	if _, failed := errors.AsType[*boxes.SetupError](err); failed {
		b.Log.Printf("that only leaves the build cache empty")
		return nil
	}
	return err
}

// recorder runs the steps of a snapshot, one after the other.
type recorder struct {
	*boxes.Box
	snapshot        *snapshot.Snapshot
	workspace, home []sandbox.Entry // What the steps so far have written.
}

func (r *recorder) run(ctx context.Context, commands []order.Command) (step setup.Step, err error) {
	var inputs sandbox.Inputs
	if len(commands) > 0 {
		inputs, err = r.Observe(ctx, func() (err error) {
			step.Served, err = r.SetUpNoting(ctx, commands)
			return err
		})
		if err != nil {
			return step, err
		}
		step.Inputs = setup.Storable(inputs)
	}
	workspace, err := r.effects(ctx, sandbox.Workspace, r.snapshot.Workspace(), &r.workspace, nil)
	if err != nil {
		return step, err
	}
	home, err := r.effects(ctx, sandbox.Home, r.snapshot.Home(), &r.home, ecosystem.Caches())
	step.Products, step.HomeProducts, step.Replaced = workspace.Products, home.Products, workspace.Replaced
	step.Entangled = workspace.Entangled || home.Entangled
	return step, err
}

// effects finds what was done to an area since written was listed, and brings that up to date.
func (r *recorder) effects(ctx context.Context, root, lowerDir string, written *[]sandbox.Entry, caches []string) (setup.Effects, error) {
	lower, err := os.OpenRoot(lowerDir)
	if err != nil {
		return setup.Effects{}, err
	}
	defer lower.Close()
	area := setup.Area{Lower: lower.FS(), Before: *written, Caches: caches}
	if area.After, err = r.Written(ctx, root, caches...); err != nil {
		return setup.Effects{}, err
	}
	*written = area.After
	return area.Effects(), nil
}

// keepOriginals links files of the checkout into the snapshot's originals, before the box's writes replace them.
func keepOriginals(s *snapshot.Snapshot, files []string) error {
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		kept := path.Join(snapshot.OriginalsDir, file)
		if err := root.MkdirAll(path.Dir(kept), 0o755); err != nil {
			return err
		}
		if err := root.Link(path.Join(snapshot.WorkspaceDir, file), kept); err != nil {
			return err
		}
	}
	return nil
}
