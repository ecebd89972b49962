package service

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// Usable starts services that nobody asked for by name, and returns those that got ready. The others are no reason to
// end a run whose tests may not need them, so the log says what became of them. None may be a command.
func Usable(ctx context.Context, j *job.Job, services []order.Service) (usable []order.Service, err error) {
	dir := filepath.Join(j.Scratch, job.BoxesDir, "services")
	g, err := NewGroup(j, services, "trial start", dir)
	if err != nil {
		return nil, err
	}
	client, err := sandbox.Open(ctx, j.Provider, sandbox.Spec{Dir: dir, Limits: g.Limits})
	if err != nil {
		return nil, run.Abort(run.ReasonProvider, "%v", err)
	}
	defer func() { err = errors.Join(err, client.Close(), g.Close(ctx), tree.Remove(dir)) }()
	failures := g.startEachSidecar(ctx, Client{Box: client})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	usable = []order.Service{}
	for i, failure := range failures {
		if failure == nil {
			usable = append(usable, services[i])
			continue
		}
		j.Log.Printf("%s\nthe run goes on without the service %s", strings.TrimSpace(failure.Error()), services[i].Name)
	}
	return usable, nil
}
