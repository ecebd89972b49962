package scheduler

import (
	"context"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func TestOneBadRunHoldsUpNoOther(t *testing.T) {
	recoveries := map[string]func(*bench) error{
		"a pass":    func(b *bench) error { return b.tick(b.t.Context(), time.Now(), true) },
		"a restart": func(b *bench) error { return b.Resume(b.t.Context()) },
	}
	damages := map[string]struct {
		statement string
		ends      bool
	}{
		"unreadable": {`UPDATE runs SET state = '{"run' WHERE id = $1`, true},
		"empty":      {`UPDATE runs SET state = '{}' WHERE id = $1`, true},
		"senseless":  {`UPDATE runs SET state = json_set(state, '$.attempts', json('[]')) WHERE id = $1`, true},
		"unwritable": {`INSERT INTO events SELECT id, events + 1, '{}' FROM runs WHERE id = $1`, false},
	}
	for when, recovery := range recoveries {
		for how, damage := range damages {
			t.Run(when+"/"+how, func(t *testing.T) {
				b := newBench(t)
				bad, good := b.working().Run, b.working().Run
				b.expire(bad)
				b.expire(good)
				b.exec(damage.statement, bad)
				statetest.Must(t, b.Store.Post(t.Context(), b.Owner, store.Parcel{ID: "torn", Messages: []byte("[{")}, time.Unix(1, 0)))
				statetest.Must(t, recovery(b))
				if r := b.run(bad).Run; damage.ends && r.Status != run.Error {
					t.Errorf("the bad run is %s", r.Status)
				}
				events, err := b.Store.Events(t.Context(), good, 0)
				statetest.Must(t, err)
				if last := events[len(events)-1]; last.Type != "drydock.run.retrying" || len(last.Data.Retries) != 1 {
					t.Errorf("the good run's last event is %+v", last)
				}
			})
		}
	}
}

func TestAnUnreadableRunDoesNotBlockItsQueue(t *testing.T) {
	b := newBench(t)
	bad, good := b.queue(access.DefaultProject, order.Order{Priority: 1}), b.queue(access.DefaultProject, order.Order{})
	b.exec(`UPDATE runs SET state = 'x' WHERE id = $1`, bad)
	statetest.Must(t, b.tick(t.Context(), time.Now(), true))
	loads, err := b.Store.Loads(t.Context())
	statetest.Must(t, err)
	if b.run(bad).Run.Status != run.Error || b.run(good).Run.Status != run.Materializing || loads[0].Queued != 0 {
		t.Fatalf("%s and %s, with %+v", b.run(bad).Run.Status, b.run(good).Run.Status, loads)
	}
}

func TestACommandsOtherRunsAreAdoptedPastABadOne(t *testing.T) {
	b := newBench(t)
	b.Owner = "dead"
	bad, good := b.queue(access.DefaultProject, order.Order{}), b.queue(access.DefaultProject, order.Order{})
	b.exec(`INSERT INTO events SELECT id, events + 1, '{}' FROM runs WHERE id = $1`, bad)
	b.Owner = "alive"
	adopted, err := b.Adopt(t.Context(), "dead")
	if err == nil || len(adopted) != 1 || b.run(good).Run.Status != run.Error {
		t.Fatalf("adopted %v: %v", adopted, err)
	}
}

func TestTheRunThatKillsAServerUsesUpItsTriesAlone(t *testing.T) {
	b := newBench(t)
	innocent, killer := b.working().Run, b.working().Run
	for range 20 {
		statetest.Must(t, b.Resume(t.Context()))
		if b.run(killer).Run.Status != run.Materializing {
			break
		}
		// The server lives until the killer's turn comes.
		if b.run(innocent).Outage-b.run(killer).Outage < suspectGap/2 {
			b.claim(innocent)
		}
		b.claim(killer)
	}
	if k, i := b.run(killer), b.run(innocent); k.Decided == nil || k.Decided.Status != run.Error || i.Decided != nil {
		t.Fatalf("the killer: %+v; the other: %+v", k.Decided, i.Decided)
	}
}

func TestAHeartbeatThatTheDatabaseWasTooSlowForStillCounts(t *testing.T) {
	b := newBench(t)
	c := b.working()
	b.expire(c.Run)
	timedOut, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := b.heartbeat(timedOut, run.Beat{Claim: c}); err == nil {
		t.Fatal("the heartbeat was stored")
	}
	statetest.Must(t, b.tick(t.Context(), time.Now(), true))
	if !b.run(c.Run).Holds(c) {
		t.Fatal("a worker that was heard from lost its task")
	}
}
