package docker

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/drydock/drydock/internal/sandbox"
)

// kitsMount is the volume that holds the installation's kits, once for all images. Boxes can only read it,
// and see a kit as soon as it is there, so a workspace can be given one while it runs.
func (e *Engine) kitsMount(at string, readOnly bool) mount.Mount {
	return mount.Mount{
		Type: mount.TypeVolume, Source: e.nameOf(roleKits), Target: at, ReadOnly: readOnly,
		VolumeOptions: &mount.VolumeOptions{NoCopy: true, Labels: e.labels(roleKits)},
	}
}

// HoldKit implements sandbox.KitHolder, by way of a container that may write to the volume and never starts.
func (b *box) HoldKit(ctx context.Context, name, dir string) error {
	at := "/" + rand.Text() // No image has a link or a volume of its own there.
	config := &container.Config{Image: b.image, Entrypoint: []string{"none"}, Labels: b.labels(roleMould)}
	mould, err := b.client.ContainerCreate(ctx, config, &container.HostConfig{NetworkMode: "none", Mounts: []mount.Mount{b.kitsMount(at, false)}}, nil, nil, "")
	if err != nil {
		return fmt.Errorf("open the engine's volume for agents: %w", err)
	}
	defer func() { _ = b.remove(context.WithoutCancel(ctx), mould.ID) }() // Or else it is swept.
	return sandbox.Pipe(func(w io.Writer) error { return sandbox.WriteKit(w, name, dir) }, func(r io.Reader) error {
		if err := b.client.CopyToContainer(ctx, mould.ID, at, r, container.CopyToContainerOptions{}); err != nil {
			return fmt.Errorf("copy it to the engine: %w", err)
		}
		return nil
	})
}

// removeKits leaves the volume if a container is using it.
func (e *Engine) removeKits(ctx context.Context) error {
	return unlessTaken(e.client.VolumeRemove(ctx, e.nameOf(roleKits), false))
}
