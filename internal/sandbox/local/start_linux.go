package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/internal/sandbox/guest/jail"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
	"github.com/drydock/drydock/internal/sandbox/local/cgroup"
	"github.com/drydock/drydock/internal/sandbox/local/hostview"
	"golang.org/x/sync/errgroup"
)

func findParents() cgroup.Parents { return cgroup.Find() }

// startOn starts a box, which closes its image. Without one it sees the host.
func (p *Provider) startOn(ctx context.Context, spec sandbox.Spec, image *rootImage) (sandbox.Instance, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	// Without this, a binary that forgot would start itself over and over.
	if !guest.Enabled() {
		return nil, errors.New("this program must call runtime.Main first, in main or TestMain")
	}
	if spec.Dir == "" {
		return nil, errors.New("the sandbox has no directory")
	}
	if err := os.MkdirAll(spec.Dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := realPath(spec.Dir)
	if err != nil {
		return nil, err
	}
	lock, err := lockDir(dir)
	if err != nil {
		return nil, err
	}
	b := &box{dir: dir, lock: lock, image: image}
	if err := p.start(ctx, b, spec); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (p *Provider) start(ctx context.Context, b *box, spec sandbox.Spec) (err error) {
	if err := prepareDir(b.dir); err != nil {
		return fmt.Errorf("prepare the sandbox's directory: %w", err)
	}
	lower := filepath.Join(b.dir, emptyDir)
	if spec.Snapshot != "" {
		if b.snapshot, err = realPath(spec.Snapshot); err != nil {
			return fmt.Errorf("open the snapshot: %w", err)
		}
		lower = b.snapshot
	} else if err := makeOwned(lower); err != nil {
		return err
	}
	host := hostview.Host{Getenv: os.Getenv, Hide: append(slices.Clone(p.config.Hide), b.dir, lower)}
	var grouping errgroup.Group
	grouping.Go(func() (err error) {
		uid, _ := hostUser()
		b.group, err = p.parents().Create(filepath.Join(b.dir, cgroupsFile), spec.Limits, uid)
		return err
	})
	if b.image == nil {
		b.view, err = host.View(spec.Programs)
	}
	if err := errors.Join(err, grouping.Wait()); err != nil {
		return err
	}
	boot := guest.Boot{
		Token:  rand.Text(),
		Memory: spec.Limits.Memory, Disk: spec.Limits.Disk, Processes: spec.Limits.Processes,
		Plan: jail.Plan{
			State: filepath.Join(b.dir, stateDir), Snapshot: lower, Scratch: filepath.Join(b.dir, scratchDir),
			Nodes: b.view.Nodes, Shm: spec.Limits.Memory, Cgroups: b.group.Cgroups, Lasting: spec.Name != "",
		},
	}
	if spec.Caches != "" {
		if boot.Plan.Caches, err = realPath(spec.Caches); err != nil {
			return fmt.Errorf("open the caches: %w", err)
		}
	}
	if b.image != nil {
		if err := b.planImage(&boot, spec); err != nil {
			return err
		}
	}
	for _, dir := range b.group.Dirs() { // Runtimes look there, by the path in /proc/self/cgroup, to size themselves.
		boot.Plan.Nodes = append(slices.Clip(boot.Plan.Nodes), jail.Node{Kind: jail.Bind, Path: dir, Data: dir})
	}
	for path, dir := range spec.Views {
		boot.Plan.Nodes = append(slices.Clip(boot.Plan.Nodes), jail.Node{Kind: jail.Bind, Path: path, Data: dir})
	}
	if spec.Limits.CPU > 0 && b.group.Enforced[cgroup.CPU] == "" {
		if boot.Plan.CPUs, err = jail.PickCPUs(spec.Limits.CPU); err != nil {
			return fmt.Errorf("choose the sandbox's processors: %w", err)
		}
	}
	b.token = boot.Token
	if b.process, err = p.runtimeFor(usersOf(&boot.Plan), b.group.Runtime, b.lock); err != nil {
		return err
	}
	if p.config.KeepSpares {
		defer p.expectAfter(refillDelay)
	}
	return b.boot(ctx, &boot)
}

// boot sends the runtime its plan, and waits until the box is built.
func (b *box) boot(ctx context.Context, boot *guest.Boot) error {
	stop := context.AfterFunc(ctx, func() { _ = b.conn.Close() })
	var booted guest.Booted
	err := wire.NewWriter(b.conn).JSON(wire.TypeBoot, boot)
	if err == nil {
		err = wire.NewReader(b.conn, wire.MaxReply).JSON(wire.TypeBoot, &booted)
	}
	switch {
	case !stop():
		return context.Cause(ctx)
	case err != nil:
		b.kill()
		return fmt.Errorf("the runtime died as it started: %w: %s", err, b.log.String())
	case booted.Error != "":
		return explainBoot(booted, b.dir)
	}
	b.unsupervised = booted.Unsupervised
	return nil
}

// prepareDir readies a Spec.Dir, which a box may have used before.
func prepareDir(dir string) error {
	// Boxes of one worker share a user, and can make set-uid files.
	if err := os.Chmod(dir, 0o700); err != nil {
		return err
	}
	if err := cgroup.Remove(filepath.Join(dir, cgroupsFile)); err != nil {
		return err
	}
	if err := removeImageFiles(dir); err != nil {
		return err
	}
	state := filepath.Join(dir, stateDir)
	// A volatile overlay leaves a mark there that refuses the next mount.
	if err := tree.Remove(filepath.Join(state, jail.WorkDir)); err != nil {
		return err
	}
	for _, d := range []string{
		filepath.Join(dir, scratchDir), state, filepath.Join(state, jail.UpperDir), filepath.Join(state, jail.WorkDir),
	} {
		if err := makeOwned(d); err != nil {
			return err
		}
	}
	return nil
}

func makeOwned(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	uid, gid := hostUser()
	return os.Lchown(dir, uid, gid)
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
