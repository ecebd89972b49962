// Package scheduler admits orders and moves runs through their stages.
//
// Every change is one transaction: read the run, apply run.Step, and store the new state with the
// messages it calls for. The messages are published after the commit; if that fails, the outbox
// still has them.
package scheduler

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/internal/state/vault"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/template"
)

// Scheduler is the service. Replicas share one Owner.
type Scheduler struct {
	Store       *store.Store
	Bus         *bus.Bus
	Vault       *vault.Vault
	Guard       *egress.Guard // The address rules for callbacks and forges.
	Owner       string        // Marks the runs whose tasks travel on Bus.
	Personal    bool          // It works for the owner of the data directory alone, so quotas are not for it.
	Signer      ed25519.PrivateKey
	Concurrency int  // Runs out of the queue at once.
	Elastic     bool // Let out more, as many as the workers can take.

	found       atomic.Int64 // The places that an elastic scheduler last found.
	callbackDue chan struct{}
	apps        forge.Apps
	beats       heartbeats

	mu   sync.Mutex
	sent []string // Parcels that were published, and are still in the outbox.
}

// Serve starts the service in g.
func (s *Scheduler) Serve(g *bus.Group) {
	s.callbackDue = make(chan struct{}, 1)
	bus.Submit.Answer(g, s.submit)
	bus.Cancel.Answer(g, s.cancel)
	bus.Say.Answer(g, s.say)
	bus.TakeTask.Answer(g, s.takeTask)
	bus.Heartbeat.Answer(g, s.heartbeat)
	bus.Secrets.Answer(g, s.secrets)
	bus.Grant.Answer(g, s.grant)
	bus.Republish.Answer(g, s.publish)
	bus.Template.Answer(g, s.template)
	bus.Signer.Answer(g, s.signer)
	bus.Identify.Answer(g, s.Store.Authenticate)
	bus.Hold.Answer(g, s.hold)
	bus.Consume(g, bus.ResultSubject, 16, s.result)
	g.Go(s.watch)
	g.Go(s.callBack)
	if !s.Personal {
		bus.Intake(g, s.published)
		s.serveDeliveries(g)
	}
}

func (s *Scheduler) cancel(ctx context.Context, ref bus.RunRef) (run.Run, error) {
	if _, err := s.Store.ProjectRun(ctx, ref.Project, ref.ID); err != nil {
		return run.Run{}, err
	}
	r, err := s.step(ctx, ref.ID, run.Stopped{Status: run.Canceled, Message: "the run was canceled"})
	return r.Run, err
}

func (s *Scheduler) takeTask(ctx context.Context, claim run.Claim) (*run.Task, error) {
	r, err := s.step(ctx, claim.Run, run.Claimed(claim))
	if err != nil || !r.Holds(claim) {
		return nil, unlessGone(err)
	}
	o, err := s.Store.Order(ctx, claim.Run)
	if err != nil {
		return nil, err
	}
	return new(r.Task(claim, o)), nil
}

func (s *Scheduler) heartbeat(ctx context.Context, beat run.Beat) (bus.Standing, error) {
	claim := beat.Claim
	s.beats.arrived(claim, time.Now())
	r, err := s.step(ctx, claim.Run, beat)
	if unlessGone(err) == nil {
		s.beats.stored(claim)
	}
	return bus.Standing{Held: r.Holds(claim), Stop: r.Stop, Baseline: r.Baseline, Measuring: r.Measuring(), Remarks: r.Run.Remarks()}, unlessGone(err)
}

func (s *Scheduler) result(ctx context.Context, result run.Result) error {
	_, err := s.step(ctx, result.Run, result)
	return unlessGone(err)
}

func (s *Scheduler) secrets(ctx context.Context, request bus.SecretRequest) (map[string][]byte, error) {
	if err := s.trust(ctx, request.Requester); err != nil {
		return nil, err
	}
	return s.Vault.Reveal(ctx, request.Project, request.Names...)
}

func (s *Scheduler) signer(ctx context.Context, who bus.Requester) (ed25519.PrivateKey, error) {
	if who.Workspace || who.Stage != run.Collect {
		return nil, problem.New(http.StatusForbidden, "only a collector signs receipts")
	}
	if err := s.trust(ctx, who); err != nil {
		return nil, err
	}
	return s.Signer, nil
}

func (s *Scheduler) template(ctx context.Context, request bus.TemplateRequest) (t template.Template, err error) {
	if err := s.trust(ctx, request.Requester); err != nil {
		return t, err
	}
	own := catalog.Library{Queries: s.Store.Queries, Project: request.Project}
	if t, err = own.Template(ctx, request.ID); err != nil {
		return t, err
	}
	var ps input.Problems
	err = own.Pin(ctx, t.AsOrder(), &ps)
	return t, cmp.Or(err, ps.Err())
}

// trust refuses a worker that has no business with the project that it names.
func (s *Scheduler) trust(ctx context.Context, who bus.Requester) error {
	if who.Workspace {
		_, err := catalog.Workspaces.Get(ctx, s.Store.Queries, who.Project, who.Run)
		return err
	}
	r, err := s.Store.ProjectRun(ctx, who.Project, who.Run)
	if err == nil && !r.Holds(who.Claim) {
		return problem.New(http.StatusForbidden, "only the worker that holds a task gets its project's credentials")
	}
	return err
}

// unlessGone drops the error for something that was deleted: a message about it is merely late.
func unlessGone(err error) error {
	if problem.Is(err, http.StatusNotFound) {
		return nil
	}
	return err
}
