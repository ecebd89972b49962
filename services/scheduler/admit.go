package scheduler

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"slices"

	"go.opentelemetry.io/otel/attribute"

	"github.com/drydock/drydock/pkg/bus"
	"github.com/drydock/drydock/pkg/input"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/store"
	"github.com/drydock/drydock/pkg/telemetry"
)

func (s *Scheduler) submit(ctx context.Context, sub bus.Submission) (admitted run.Run, err error) {
	ctx, end := telemetry.Start(ctx, "admit", attribute.String("drydock.run", sub.ID))
	defer func() { end(err) }()
	if !run.IsID(sub.ID) {
		return run.Run{}, input.Refuse("id", "%q is not a run's id", input.Clip(sub.ID))
	}
	err = s.transact(ctx, func(t *transaction) error {
		if err := t.LockQueue(ctx); err != nil {
			return err
		}
		earlier, err := t.earlier(ctx, sub)
		if !problem.Is(err, http.StatusNotFound) {
			admitted = earlier.Run
			return err
		}
		r, err := t.admit(ctx, sub)
		if err != nil {
			return err
		}
		admitted = r.Run
		return t.dispatch(ctx)
	})
	return admitted, err
}

// earlier finds the run that this submission, or another with its idempotency key, already started.
func (t *transaction) earlier(ctx context.Context, sub bus.Submission) (store.Record, error) {
	key := sub.Order.IdempotencyKey
	r, err := t.ProjectRun(ctx, sub.Project, sub.ID)
	if key == "" || !problem.Is(err, http.StatusNotFound) {
		return r, err
	}
	if r, err = t.RunByKey(ctx, sub.Project, key); err != nil {
		return r, err
	}
	o, err := t.Order(ctx, r.Run.ID)
	if err == nil && !bytes.Equal(o.JSON(), sub.Order.JSON()) {
		err = problem.Conflict("idempotencyKey: %q started %s, whose order or files differ from these; use a new key", key, r.Run.ID)
	}
	return r, err
}

func (t *transaction) admit(ctx context.Context, sub bus.Submission) (r store.Record, err error) {
	var parent store.Record
	o := sub.Order
	if sub.Parent != "" {
		if parent, o, err = t.parent(ctx, sub); err != nil {
			return r, err
		}
	}
	if err := t.check(ctx, sub.Project, &o); err != nil {
		return r, err
	}
	r = store.Record{State: run.New(sub.ID, sub.Project, o, t.now), Owner: t.scheduler.Owner}
	if r.Trace = telemetry.Carry(ctx); sub.Parent != "" {
		r.Follow(parent.State, sub.Request)
	}
	if err := t.InsertRun(ctx, r, o); err != nil {
		return r, err
	}
	if err := t.announce(ctx, &r); err != nil {
		return r, err
	}
	return r, t.SaveRun(ctx, r)
}

func (t *transaction) parent(ctx context.Context, sub bus.Submission) (store.Record, order.Order, error) {
	parent, err := t.ProjectRun(ctx, sub.Project, sub.Parent)
	switch {
	case err != nil:
	case !parent.Run.Status.Final():
		err = problem.Conflict("%s is still %s; wait for it, or cancel it", sub.Parent, parent.Run.Status)
	case parent.Work().Change.Patch.SHA256 == "":
		err = problem.Conflict("%s ended before its agent started, so there is no change; run its order again", sub.Parent)
	case len(parent.Requests) >= 100 || len(sub.Request) > 64<<10:
		err = input.Refuse("prompt", "a run can be continued 100 times, with up to 64 KiB each; apply its change and start a new one")
	}
	if err != nil {
		return parent, order.Order{}, err
	}
	o, err := t.Order(ctx, sub.Parent)
	o.IdempotencyKey = sub.Order.IdempotencyKey
	return parent, o, err
}

// check refuses an order that could not be carried out here.
func (t *transaction) check(ctx context.Context, project string, o *order.Order) error {
	ps := o.Complete()
	if o.WorkspaceSource.NamesPath() && o.WorkspaceSource.Upload == "" {
		ps.Add("workspaceSource", "a server does not read its own disk for an order; give a URL, or use the drydock command, which uploads a directory")
	}
	for field, name := range o.SecretNames() {
		exists, err := t.scheduler.Vault.In(t.Queries).Has(ctx, project, name)
		if err != nil {
			return err
		}
		if !exists {
			ps.Add(field, "there is no secret %q; store it with: drydock secret set %s", name, name)
		}
	}
	return ps.Err()
}

// dispatch starts queued runs while there is room. The project with the fewest active runs goes
// first, so a long queue in one project cannot starve another.
func (t *transaction) dispatch(ctx context.Context) error {
	if err := t.LockQueue(ctx); err != nil {
		return err
	}
	for {
		lines, err := t.Lines(ctx, t.scheduler.Owner)
		if err != nil {
			return err
		}
		active := 0
		for _, l := range lines {
			active += l.Active
		}
		lines = slices.DeleteFunc(lines, func(l store.Line) bool {
			return l.Next == "" || l.Active >= cmp.Or(l.Project.Quota.Concurrency, t.scheduler.Concurrency)
		})
		if len(lines) == 0 || active >= t.scheduler.Concurrency {
			return nil
		}
		next := slices.MinFunc(lines, func(a, b store.Line) int { return cmp.Or(cmp.Compare(a.Active, b.Active), cmp.Compare(a.Next, b.Next)) })
		r, err := t.Run(ctx, next.Next)
		if err != nil {
			return err
		}
		if err := t.step(ctx, &r, run.Start{}); err != nil {
			return err
		}
	}
}
