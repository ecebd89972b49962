package scheduler

import (
	"database/sql"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// bench is a server's scheduler on a real database and bus. None of its loops runs until a test starts one.
type bench struct {
	*Scheduler
	t   *testing.T
	raw *sql.DB // For doing damage.
}

func newBench(t *testing.T) *bench {
	state := statetest.New(t)
	raw, err := sql.Open("sqlite", state.Database)
	statetest.Must(t, err)
	t.Cleanup(func() { statetest.Must(t, raw.Close()) })
	guard, err := egress.NewGuard([]string{"127.0.0.1"})
	statetest.Must(t, err)
	return &bench{&Scheduler{Store: state.Store, Bus: state.Bus, Vault: state.Vault, Guard: guard, Owner: store.ServerOwner, Concurrency: 8}, t, raw}
}

// queue adds a run to a project's queue, and returns its id.
func (b *bench) queue(project string, o order.Order) string {
	o.Attempts, o.MaxIterations, o.Limits.Duration = 1, 1, order.Duration(time.Hour)
	ctx, id := b.t.Context(), run.NewID()
	statetest.Must(b.t, b.transact(ctx, func(t *transaction) error {
		return t.enqueue(ctx, store.Record{State: run.New(id, project, o, t.now), Owner: b.Owner}, o, 1000)
	}))
	return id
}

// working adds a run whose first task a worker holds.
func (b *bench) working() run.Claim {
	id := b.queue(access.DefaultProject, order.Order{})
	b.apply(id, run.Start{})
	return b.claim(id)
}

func (b *bench) claim(id string) run.Claim {
	c := run.Claim{Ticket: b.run(id).Pending[0].Ticket, Holder: "worker"}
	b.apply(id, run.Claimed(c))
	return c
}

func (b *bench) apply(id string, events ...run.Event) {
	_, err := b.step(b.t.Context(), id, events...)
	statetest.Must(b.t, err)
}

func (b *bench) run(id string) store.Record {
	r, err := b.Store.Run(b.t.Context(), id)
	statetest.Must(b.t, err)
	return r
}

func (b *bench) exec(statement string, args ...any) {
	_, err := b.raw.ExecContext(b.t.Context(), statement, args...)
	statetest.Must(b.t, err)
}

// expire ends a run's leases.
func (b *bench) expire(id string) {
	r := b.run(id)
	r.Pending[0].Due = time.Now().Add(-time.Second)
	statetest.Must(b.t, b.Store.SaveRun(b.t.Context(), r))
}
