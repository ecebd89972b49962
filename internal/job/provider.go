package job

import (
	"context"
	"io"
	"log/slog"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// Containers finds the providers that are not this machine's namespaces.
type Containers interface {
	// Place fills in what an order's sandbox leaves to the worker, so that it has a type.
	Place(ctx context.Context, s order.Sandbox) (order.Sandbox, error)
	// Provider returns the provider of a placed sandbox that is a container. It starts nothing.
	Provider(s order.Sandbox, supplies sandbox.Supplies) (sandbox.Provider, error)
}

// place chooses the job's provider.
func (j *Job) place(ctx context.Context) (err error) {
	j.Provider = j.Worker.Provider
	if j.Stage == run.Collect || j.Containers == nil {
		return nil
	}
	if j.Placed, err = j.Containers.Place(ctx, j.Order.Sandbox); err == nil && j.InContainer() {
		j.Provider, err = j.Containers.Provider(j.Placed, sandbox.Supplies{
			Project: j.Project,
			Secret:  func(name string) []byte { return j.secrets[name] },
			Content: func(ctx context.Context, i int) (*io.SectionReader, error) {
				return j.Content(ctx, j.Placed.Context[i])
			},
			Logf: func(format string, args ...any) { j.Log.Printf(format, args...) },
		})
	}
	if err != nil {
		return run.Abort(run.ReasonProvider, "%v", err)
	}
	return nil
}

// InContainer reports whether the job's boxes are containers.
func (j *Job) InContainer() bool { return j.Placed.Type() != "" && j.Placed.Type() != order.Local }

func (j *Job) fingerprint(ctx context.Context) (string, error) {
	toolchains, err := j.Provider.Fingerprint(ctx)
	if err != nil && ctx.Err() == nil {
		return "", run.Abort(run.ReasonProvider, "%v", err)
	}
	return toolchains, err
}

// ReapNamed removes all that is left of a box with a name, on the provider that it was placed on.
func (w *Worker) ReapNamed(ctx context.Context, placed order.Sandbox, dir, name string) (err error) {
	provider := w.Provider
	if placed.Type() != "" && placed.Type() != order.Local {
		if provider, err = w.Containers.Provider(placed, sandbox.Supplies{}); err != nil {
			return err
		}
	}
	return provider.Reap(ctx, dir, name)
}

// dismiss ends a box without waiting for the engine to remove its container, which nothing depends on.
func (w *Worker) dismiss(box *sandbox.Box) {
	box.Disconnect()
	w.dismissed.Go(func() {
		if err := box.Close(); err != nil {
			slog.Warn("a container is left to the next sweep", "error", err)
		}
	})
}

// Wait returns when the containers of the jobs that have ended are gone.
func (w *Worker) Wait() { w.dismissed.Wait() }
