package build

import (
	"context"
	"slices"

	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/job/service"
	"github.com/drydock/drydock/pkg/order"
)

// settleServices gives a run that names no services those of the repository's CI, as far as they can be started here.
// That is decided once, so that the baseline and the checks have the same ones.
func (b *Builder) settleServices(ctx context.Context, s *snapshot.Snapshot) (err error) {
	if b.Order.Services == nil {
		b.logForbidden(slices.Concat(s.Defaults.Services, s.CI.Services))
	}
	if b.Services(s) != nil {
		return nil
	}
	for _, note := range s.CI.Skipped {
		b.Log.Printf("%s", note)
	}
	permitted := b.Permitted(s.CI.Services)
	if len(permitted) == 0 {
		b.Prepared.Services = []order.Service{}
		return nil
	}
	for i, found := range s.CI.Services {
		b.Log.Printf("the service %s is taken from %s; to do without, write services: []", found.Name, s.CI.From[i])
	}
	b.Prepared.Services, err = service.Usable(ctx, b.Job, permitted)
	return err
}

func (b *Builder) logForbidden(services []order.Service) {
	if len(b.Permitted(services)) < len(services) {
		b.Log.Printf("the services that are images are left out, since a stranger's repository cannot name one")
	}
}
