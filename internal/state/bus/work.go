package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.opentelemetry.io/otel/attribute"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/base/telemetry"
	"github.com/drydock/drydock/pkg/run"
)

var (
	errSuperseded = errors.New("the task was given to another worker, or is no longer needed")
	errDraining   = errors.New("the worker is shutting down")
)

// Stage does one task. When ctx ends it stops, saves what it can, and returns that with its error.
// An error that is no *run.Fault is taken to be passing, and the task is tried again.
type Stage func(context.Context, run.Task) (run.Result, error)

// Capacity says how much a worker takes on.
type Capacity struct {
	Tasks int // At once.
	Room  *Room
	Drain time.Duration // How long a task may go on after Stop, before it is handed back.
}

// Work serves a stage's queue.
func Work(g *Group, name run.Stage, capacity Capacity, stage Stage) {
	b := g.bus
	g.pull(TaskSubject(name), capacity.Tasks, capacity.Room, func(ctx context.Context, msg jetstream.Msg) {
		claim := run.Claim{Holder: rand.Text()}
		if err := decode(msg, &claim.Ticket); err != nil {
			b.settle(ctx, msg, err)
			return
		}
		var task *run.Task
		// Watch before claiming, or a stop could fall between the two.
		pokes, unwatch, err := b.Watch(PokeSubject(claim.Run))
		if err == nil {
			defer unwatch()
			task, err = TakeTask.askWithRetries(context.WithoutCancel(ctx), b, claim, requestTimeout)
		}
		// From here the claim's lease, not the stream, brings the task back if this worker dies.
		b.settle(ctx, msg, err)
		if task != nil {
			b.perform(ctx, *task, pokes, capacity.Drain, stage)
		}
	})
}

// perform does a claimed task and reports it. serving ends when the worker begins to drain.
func (b *Bus) perform(serving context.Context, task run.Task, pokes <-chan struct{}, drain time.Duration, stage Stage) {
	traced, end := telemetry.Start(context.WithoutCancel(serving), string(task.Stage),
		attribute.String("drydock.run", task.Run), attribute.Int("drydock.iteration", task.Iteration), attribute.Int("drydock.try", task.Try))
	ctx, interrupt := context.WithCancelCause(traced)
	defer interrupt(nil)
	if task.Stop != nil {
		interrupt(&run.Fault{Outcome: *task.Stop})
	}
	if task.Stage != run.Collect { // What a run that timed out has made is still collected.
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, task.Deadline, run.TimedOut(task.Order.Limits.Duration))
		defer cancel()
	}

	var helpers sync.WaitGroup
	holding, release := context.WithCancel(traced)
	defer helpers.Wait()
	defer release()
	remarks := make(chan []string, 1)
	task.NewRemarks = remarks
	pulse := &pulse{claim: task.Claim}
	task.ReportSpending = func(spent func() run.Usage) { pulse.spent.Store(&spent) }
	helpers.Go(func() { b.hold(holding, pulse, pokes, interrupt, remarks) })
	helpers.Go(func() {
		select {
		case <-holding.Done():
		case <-serving.Done():
			if sleep.For(holding, drain) {
				interrupt(errDraining)
			}
		}
	})

	started := time.Now()
	result, err := stage(ctx, task)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	end(err)
	telemetry.TaskDone(traced, string(task.Stage), time.Since(started))
	result.Claim, result.ElapsedMs = task.Claim, time.Since(started).Milliseconds()
	switch fault, known := errors.AsType[*run.Fault](err); {
	case errors.Is(err, errSuperseded):
		return
	case errors.Is(err, errDraining):
		result.Released = true
	case known:
		result.Fault = fault
	case err != nil:
		slog.WarnContext(ctx, "task failed", "run", task.Run, "stage", task.Stage, "try", task.Try, "error", err)
		result.Fault = run.Transient(run.ReasonInternal, err)
	}
	b.report(traced, result)
}

// pulse makes a task's heartbeats.
type pulse struct {
	claim run.Claim
	spent atomic.Pointer[func() run.Usage]
}

func (p *pulse) beat() run.Beat {
	beat := run.Beat{Claim: p.claim}
	if spent := p.spent.Load(); spent != nil {
		beat.Spent = (*spent)()
	}
	return beat
}

// hold renews a claim until ctx ends, and interrupts the task if the scheduler says so. remarks holds only the latest.
func (b *Bus) hold(ctx context.Context, pulse *pulse, pokes <-chan struct{}, interrupt context.CancelCauseFunc, remarks chan []string) {
	beat := time.NewTicker(run.Lease / 6)
	defer beat.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-beat.C:
		case <-pokes:
		}
		switch standing, err := Heartbeat.askWithRetries(ctx, b, pulse.beat(), run.Lease); {
		case err != nil: // The scheduler may be restarting; it gives leases time to be renewed.
		case !standing.Held:
			interrupt(errSuperseded)
		case standing.Stop != nil:
			interrupt(&run.Fault{Outcome: *standing.Stop})
		case standing.Remarks != nil:
			select {
			case <-remarks:
			default:
			}
			remarks <- standing.Remarks
		}
	}
}

// report outlasts a restart of NATS, since a lost result means paying an agent twice.
func (b *Bus) report(ctx context.Context, result run.Result) {
	ctx, cancel := context.WithTimeout(ctx, 4*run.Lease)
	defer cancel()
	for {
		err := b.Publish(ctx, NewMessage(ResultSubject, telemetry.Carry(ctx), result))
		switch {
		case err == nil:
			return
		case errors.Is(err, nats.ErrMaxPayload):
			result = run.Result{Claim: result.Claim, Fault: run.Abort(run.ReasonInternal, "a result is larger than NATS allows; set max_payload to 8MB")}
		case !sleep.For(ctx, time.Second):
			slog.ErrorContext(ctx, "result was lost; its task will run again", "run", result.Run, "stage", result.Stage, "error", err)
			return
		}
	}
}
