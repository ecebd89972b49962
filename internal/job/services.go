package job

import (
	"context"
	"errors"
	"slices"

	"github.com/distribution/reference"

	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// BoxesDir is the directory, in a job's scratch directory, that has one for each of its sandboxes.
const BoxesDir = "boxes"

// Services returns the order's, else the repository's, else those that its CI has.
func (j *Job) Services(snap *snapshot.Snapshot) []order.Service {
	return firstGiven(j.Order.Services, j.Permitted(snap.Defaults.Services), j.Prepared.Services)
}

// Permitted returns those of a repository's services that it may have. A stranger's may name no image, which could be a private one.
func (j *Job) Permitted(services []order.Service) []order.Service {
	return slices.DeleteFunc(slices.Clone(services), func(s order.Service) bool { return j.Untrusted && s.Image != "" })
}

// ProviderForService returns a provider for a service's own sandbox, in the same place as the job's. With no image, it has
// the job's own programs. Either way it has none of the order's mounts, user or entrypoint.
func (j *Job) ProviderForService(ctx context.Context, image string) (sandbox.Provider, error) {
	if j.Containers == nil || image == "" && !j.InImage() {
		return j.Provider, nil
	}
	own := j.Placed.Container
	wanted := order.Container{Image: own.Image, Dockerfile: own.Dockerfile, Context: own.Context, RegistrySecret: own.RegistrySecret}
	if image != "" {
		wanted = order.Container{Image: image}
		isOrders := slices.ContainsFunc(j.Order.Services, func(s order.Service) bool { return s.Image == image })
		if isOrders && sameRegistry(image, own.Image) { // A repository never chooses what a password is used for.
			wanted.RegistrySecret = own.RegistrySecret
		}
	}
	return j.ProviderBeside(ctx, wanted)
}

// ProviderBeside returns a provider for another image than the job's, in the same place.
func (j *Job) ProviderBeside(ctx context.Context, c order.Container) (sandbox.Provider, error) {
	if j.Containers == nil {
		return nil, errors.New("this worker runs no images")
	}
	wanted := order.Sandbox{Container: c, Resolved: &order.Placement{Connection: j.Placed.Resolved.Connection}}
	wanted.Resolved.Resources.PodOverrides = j.Placed.Resolved.Resources.PodOverrides // They may say where Pods can run at all.
	placed, err := j.Containers.Place(ctx, wanted)
	if err != nil {
		return nil, err
	}
	return j.ProviderOf(placed)
}

// sameRegistry keeps a password from going to another registry than the one that it was stored for.
func sameRegistry(a, b string) bool {
	first, firstErr := reference.ParseNormalizedNamed(a)
	second, secondErr := reference.ParseNormalizedNamed(b)
	return firstErr == nil && secondErr == nil && reference.Domain(first) == reference.Domain(second)
}
