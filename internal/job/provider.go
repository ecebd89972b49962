package job

import (
	"context"
	"io"
	"log/slog"

	"github.com/drydock/drydock/pkg/template"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// Containers finds the providers that run images.
type Containers interface {
	// Place fills in what an order's sandbox leaves to the worker, so that it has a type.
	Place(ctx context.Context, s order.Sandbox) (order.Sandbox, error)
	// Provider returns the provider of a placed sandbox that has an image. It starts nothing.
	Provider(s order.Sandbox, supplies sandbox.Supplies) (sandbox.Provider, error)
}

// place chooses the job's provider.
func (j *Job) place(ctx context.Context) (err error) {
	j.Provider = j.Worker.Provider
	if j.Stage == run.Collect || j.Containers == nil {
		return nil
	}
	if j.Placed, err = j.Containers.Place(ctx, j.Order.Sandbox); err == nil && j.InImage() {
		j.Provider, err = j.ProviderOf(j.Placed)
	}
	if err != nil {
		return run.Abort(run.ReasonProvider, "%v", err)
	}
	j.Agents.InImage = j.InImage()
	return nil
}

// LogFallback says why the job is not on the provider that its user would expect, if it is not.
func (j *Job) LogFallback(ctx context.Context) {
	if j.Fallback == nil || j.Order.Sandbox.Type() != "" {
		return
	}
	if why := j.Fallback(ctx); why != "" {
		j.Log.Printf("%s", why)
	}
}

// ProviderOf returns the provider of a placed sandbox that has an image, with this job's secrets and log.
func (j *Job) ProviderOf(placed order.Sandbox) (sandbox.Provider, error) {
	return j.Containers.Provider(placed, sandbox.Supplies{
		Project: j.Project,
		Secret:  j.Secret,
		Content: func(ctx context.Context, i int) (*io.SectionReader, error) {
			return j.Content(ctx, placed.Context[i])
		},
		Logf: func(format string, args ...any) { j.Log.Printf(format, args...) },
	})
}

// InImage reports whether the job's boxes have an image's programs, and not this machine's.
func (j *Job) InImage() bool { return j.InContainer() || j.Placed.Image != "" }

// InContainer reports whether the job's boxes are containers.
func (j *Job) InContainer() bool { return j.Placed.Type() != "" && j.Placed.Type() != order.Local }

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

// Dismiss ends a box without waiting for the engine to remove its container, which nothing depends on.
func (w *Worker) Dismiss(box *sandbox.Box) {
	box.Disconnect()
	w.dismissed.Go(func() {
		if err := box.Close(); err != nil {
			slog.Warn("a container is left to the next sweep", "error", err)
		}
	})
}

// Wait returns when the containers of the jobs that have ended are gone.
func (w *Worker) Wait() { w.dismissed.Wait() }

// underlayTemplate puts the repository's template, if it names one, under the job's copy of the order.
func (j *Job) underlayTemplate() error {
	var ps input.Problems
	if t := j.Prepared.Template; t != nil && j.Stage != run.Collect { // The receipt is for the order as it was given.
		t.Extend(&j.Order, &ps)
	}
	if len(ps) > 0 {
		return run.Abort(run.ReasonSetup, "%s: %v", order.DefaultsFile, ps)
	}
	return nil
}

// AdoptLimits gives the job the limits that its repository asks for.
func (j *Job) AdoptLimits(limits order.Limits) {
	j.Prepared.Limits = limits
	if j.Stage != run.Collect {
		j.Order.Limits = j.Order.Limits.Over(limits)
	}
}

// AdoptTemplate gives the job the environment that its repository asks for, which may need another provider.
func (j *Job) AdoptTemplate(ctx context.Context, t template.Template) error {
	j.Prepared.Template = &t
	if err := j.underlayTemplate(); err != nil {
		return err
	}
	return j.place(ctx)
}
