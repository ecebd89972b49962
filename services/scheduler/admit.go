package scheduler

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"slices"

	"go.opentelemetry.io/otel/attribute"

	"github.com/drydock/drydock/internal/admission"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/telemetry"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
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
		var isNew bool
		if admitted, isNew, err = t.admit(ctx, sub); err != nil || !isNew {
			return err
		}
		return t.dispatch(ctx)
	})
	return admitted, err
}

// published admits an order from the intake stream.
func (s *Scheduler) published(ctx context.Context, p bus.Published) (run.Run, error) {
	m, err := order.ParseMessage(p.Get, p.Body)
	if err != nil {
		return run.Run{}, err
	}
	ctx = telemetry.Continue(ctx, func(name string) string {
		return cmp.Or(p.Get(name), map[string]string{"traceparent": m.TraceParent}[name])
	})
	return s.submit(ctx, bus.Submission{ID: p.RunID, Project: cmp.Or(m.Project, access.DefaultProject), Order: m.Order})
}

// admit returns the run for a submission: the one that it or its idempotency key already started,
// or a new one.
func (t *transaction) admit(ctx context.Context, sub bus.Submission) (_ run.Run, isNew bool, err error) {
	if r, err := t.ProjectRun(ctx, sub.Project, sub.ID); !problem.Is(err, http.StatusNotFound) {
		return r.Run, false, err
	}
	project, err := t.Project(ctx, sub.Project)
	if err != nil {
		return run.Run{}, false, err
	}
	var parent store.Record
	o := sub.Order
	if sub.Parent != "" {
		if parent, o, err = t.parent(ctx, sub); err != nil {
			return run.Run{}, false, err
		}
	}
	rules := admission.Rules{Queries: t.Queries, Vault: t.scheduler.Vault, Project: project, Personal: t.scheduler.Personal}
	if sub.Parent == "" && sub.Workspace == nil {
		_, err = rules.Settle(ctx, &o, (*order.Order).Complete)
	} else {
		err = rules.SettleAgain(&o, (*order.Order).Complete)
	}
	if err != nil {
		return run.Run{}, false, err
	}
	if err := t.resolvePullTarget(ctx, sub, &o); err != nil {
		return run.Run{}, false, err
	}
	if sub.Untrusted {
		o.DropSecrets()
	}
	r := store.Record{State: run.New(sub.ID, sub.Project, o, t.now), Owner: t.scheduler.Owner}
	r.Rules.Untrusted, r.Rules.Ceilings = sub.Untrusted, rules.RepositoryCeilings()
	r.Trace = telemetry.Carry(ctx)
	if sub.Parent != "" {
		r.Follow(parent.State, sub.Request)
	} else if w := sub.Workspace; w != nil {
		r.Judge(w.ID, w.Prepared, w.Change)
	}
	if sub.Onto != nil {
		r.Rebase(parent.State)
	}
	if earlier, err := t.earlier(ctx, sub, r.State, o); !problem.Is(err, http.StatusNotFound) {
		return earlier, false, err
	}
	if err := rules.Check(ctx, o, r.Run.Parent != "" && sub.Onto == nil); err != nil {
		return run.Run{}, false, err
	}
	if err := t.linkToParent(ctx, sub); err != nil {
		return run.Run{}, false, err
	}
	return r.Run, true, t.enqueue(ctx, r, o, cmp.Or(project.Quota.Queue, access.DefaultQueue))
}

func (t *transaction) linkToParent(ctx context.Context, sub bus.Submission) error {
	if sub.Parent == "" {
		return nil
	}
	parent, err := t.ProjectRun(ctx, sub.Project, sub.Parent)
	if err != nil {
		return err
	}
	parent.AddChild(sub.ID)
	return t.SaveRun(ctx, parent)
}

// earlier finds the run that the order's idempotency key already started.
func (t *transaction) earlier(ctx context.Context, sub bus.Submission, s run.State, o order.Order) (run.Run, error) {
	r, err := t.RunByKey(ctx, s.Project, o.IdempotencyKey)
	if err != nil {
		return run.Run{}, err
	}
	first, err := t.Order(ctx, r.Run.ID)
	same := bytes.Equal(first.JSON(), o.JSON()) && r.Run.Parent == s.Run.Parent && slices.Equal(r.Requests, s.Requests)
	if same && sub.Workspace != nil { // Its files are not in the order.
		same = r.Work().Change.Patch == sub.Workspace.Change.Patch
	}
	if err == nil && !same {
		err = problem.Conflict("idempotencyKey: %q started %s, whose order or files differ from these; use a new key", o.IdempotencyKey, r.Run.ID)
	}
	return r.Run, err
}

func (t *transaction) enqueue(ctx context.Context, r store.Record, o order.Order, limit int) error {
	queued, err := t.CountQueued(ctx, r.Project, 1)
	if err != nil {
		return err
	}
	if queued > limit && !t.scheduler.Personal {
		return problem.New(http.StatusTooManyRequests, "the project's queue is full, with %d runs; try again later", limit)
	}
	if err := t.InsertRun(ctx, r, o); err != nil {
		return err
	}
	if err := t.announce(ctx, &r, r.Run.Status.EventName()); err != nil {
		return err
	}
	return t.SaveRun(ctx, r)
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
	case sub.Onto != nil && (parent.Onto != "" || parent.Run.PRBranch != "" && sub.Request != ""):
		err = problem.Conflict("%s is part of the branch %s, which Drydock does not rewrite; merge into that branch, and continue goes on from its head", sub.Parent, parent.Run.PRBranch)
	}
	if err != nil {
		return parent, order.Order{}, err
	}
	o, err := t.Order(ctx, sub.Parent)
	if err == nil && sub.Request == "" && o.InPlace != nil {
		return parent, o, problem.Conflict("%s has checks that run only in its agent's sandbox, so it cannot be checked again", sub.Parent)
	}
	o.IdempotencyKey = sub.Order.IdempotencyKey
	if sub.Onto != nil {
		o.WorkspaceSource = *sub.Onto
	}
	switch {
	case err != nil:
	case sub.Attempt > 0:
		parent.State, err = chooseAttempt(parent.State, o, sub.Attempt)
	case sub.Request == "": // Checking again has no effect outside.
		o.Callback, o.PullRequest = nil, nil
	default:
		followOrder(parent.State, &o)
	}
	return parent, o, err
}
