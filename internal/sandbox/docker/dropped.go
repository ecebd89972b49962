package docker

import (
	"context"
	"fmt"

	"github.com/docker/docker/api/types/container"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/guest"
)

// droppedLimits returns the limits that the runtime must hold, since the engine will not. An engine
// that lacks a cgroup, as a rootless one may, makes the container without that limit and only warns.
func (b *box) droppedLimits(ctx context.Context, warnings []string, limits sandbox.Limits) (guest.Dropped, error) {
	if len(warnings) == 0 {
		return guest.Dropped{}, nil
	}
	for _, warning := range warnings {
		b.supplies.Report("the Docker engine warns: %s", warning)
	}
	made, err := b.client.ContainerInspect(ctx, b.id) // A warning's words differ from one engine to the next.
	if err != nil {
		return guest.Dropped{}, fmt.Errorf("see which limits the container has: %w", err)
	}
	dropped := missingFrom(made.HostConfig.Resources, limits)
	if dropped != (guest.Dropped{}) {
		b.supplies.Report("the sandbox's runtime holds the limits that the engine dropped")
	}
	return dropped, nil
}

func missingFrom(kept container.Resources, limits sandbox.Limits) (dropped guest.Dropped) {
	// With no bound on swap, the kernel pages out what is over the limit, and kills nothing.
	dropped.Memory = limits.Memory > 0 && (kept.Memory <= 0 || kept.MemorySwap <= 0)
	if kept.CPUQuota <= 0 {
		dropped.CPU = limits.CPU
	}
	return dropped
}
