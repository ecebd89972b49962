package run

import (
	"slices"
	"time"

	"github.com/drydock/drydock/pkg/order"
)

// Lease is how long a claim lasts without a heartbeat, and how long a ticket waits for a worker
// before it is sent again.
const Lease = 30 * time.Second

// Event is something that happens to a run. An event that does not fit the state, such as a repeat
// or the result of a superseded try, changes nothing.
type Event interface{ apply(*machine) }

type (
	// Start takes a run out of the queue.
	Start struct{}
	// Claimed is a worker asking for a ticket, or its holder saying that it is still at work.
	Claimed Claim
	// Beat is a heartbeat: a Claimed that says what the try has spent so far, in case its worker dies.
	Beat struct {
		Claim
		Spent Usage `json:"spent,omitzero"`
	}
	// Stopped ends a run early. Workers first get the chance to save what they have.
	Stopped Outcome
	// Orphaned says that every worker that held one of the run's tasks is dead. The time since
	// they were last heard of does not count against its limit, nor does Wait, after which the tasks start again.
	Orphaned struct{ Wait time.Duration }
	// Tick lets the run act on the time. SpareLeases says that workers had no chance to renew theirs.
	Tick struct{ SpareLeases bool }
)

// Effects are what must be sent once the new state is stored.
type Effects struct {
	Changed bool
	Tickets []Ticket
	Poke    bool // Have the workers send a heartbeat now: the answer has changed.
	News    bool // The status or the iteration is new.
	Retried bool // The run's retries have grown.
}

type machine struct {
	State
	Effects
	now time.Time
}

// Step returns the state after an event, and what to send. It does not change s.
func Step(s State, e Event, now time.Time) (State, Effects) {
	if s.Run.Status.Final() {
		return s, Effects{}
	}
	m := machine{State: s.clone(), now: now}
	e.apply(&m)
	if !m.Changed {
		return s, Effects{}
	}
	m.advance()
	m.News = m.Run.Status != s.Run.Status || m.Run.Iterations != s.Run.Iterations
	return m.State, m.Effects
}

func (Start) apply(m *machine) {
	if m.Run.Status == Queued {
		m.StartedAt = m.now
		m.send(Materialize, 0)
	}
}

func (c Claimed) apply(m *machine) {
	i := slices.IndexFunc(m.Pending, func(p Pending) bool { return p.Ticket == c.Ticket })
	if i < 0 || c.Holder == "" {
		return
	}
	// Most heartbeats find a fresh lease, and cost no write.
	switch p := &m.Pending[i]; {
	case p.Holder == "":
		p.Holder, p.Since, p.Due, m.Changed = c.Holder, m.now, m.now.Add(Lease), true
	case p.Holder == c.Holder && p.Due.Sub(m.now) < Lease*3/4:
		p.Due, m.Changed = m.now.Add(Lease), true
	}
}

func (b Beat) apply(m *machine) {
	Claimed(b.Claim).apply(m)
	if !m.Holds(b.Claim) {
		return
	}
	if p := &m.Pending[m.find(b.Claim)]; b.Spent.Tokens() > p.Spent.Tokens() {
		p.Spent, m.Changed = b.Spent, true
	}
}

func (s Stopped) apply(m *machine) { m.stop(Outcome(s)) }

func (o Orphaned) apply(m *machine) {
	if len(m.Pending) == 0 {
		return
	}
	// A lease runs from a heartbeat or an offer, so the latest tells when the run was last looked after.
	alive := m.StartedAt
	for _, p := range m.Pending {
		if renewed := p.Due.Add(-Lease); renewed.After(alive) {
			alive = renewed
		}
	}
	m.Outage += max(m.now.Sub(alive), 0) + o.Wait
	for i := range m.Pending {
		if p := &m.Pending[i]; p.Holder == "" {
			m.offerAfter(p, o.Wait)
		}
	}
	for _, p := range slices.Clone(m.Pending) {
		if p.Holder != "" {
			m.claimLost(p.Claim, o.Wait, "the process that carried it out died")
		}
	}
}

func (t Tick) apply(m *machine) {
	if m.Run.Status != Queued && m.Decided == nil && m.now.After(m.Deadline()) {
		m.stop(TimedOut(m.Rules.Duration).Outcome)
	}
	for i := 0; i < len(m.Pending); i++ {
		switch p := &m.Pending[i]; {
		case p.Due.After(m.now), p.Holder != "" && t.SpareLeases:
		case p.Holder == "" && m.Stop != nil && p.Stage != Collect:
			m.Pending, m.Changed = slices.Delete(m.Pending, i, i+1), true
			i--
		case p.Holder == "":
			m.offer(p)
		default:
			m.claimLost(p.Claim, 0, "its worker died or fell silent")
			i = -1 // That may have removed tasks.
		}
	}
}

// TimedOut returns the fault for a run that used up its time.
func TimedOut(limit order.Duration) *Fault {
	return Fail(ReasonTimeout, "the run reached its time limit of %s; raise limits.duration", limit)
}

// stop keeps only the tasks that a worker holds: those may have something to save.
func (m *machine) stop(why Outcome) {
	if m.Stop != nil || m.Decided != nil && m.Decided.Status == Canceled {
		return
	}
	m.Stop, m.Poke, m.Changed = &why, true, true
	m.Pending = slices.DeleteFunc(m.Pending, func(p Pending) bool { return p.Holder == "" && p.Stage != Collect })
}

func (m *machine) send(stage Stage, attempt int) {
	ticket := Ticket{Run: m.Run.ID, Stage: stage, Attempt: attempt, Try: 1}
	if stage == Execute || stage == Verify {
		ticket.Iteration = m.Attempts[attempt].Iteration
	}
	m.Pending = append(m.Pending, Pending{Claim: Claim{Ticket: ticket}})
	m.offer(&m.Pending[len(m.Pending)-1])
}

func (m *machine) offer(p *Pending) {
	p.Due, m.Changed = m.now.Add(Lease), true
	m.Tickets = append(m.Tickets, p.Ticket)
}

func (m *machine) waitsFor(stage Stage) bool {
	return slices.ContainsFunc(m.Pending, func(p Pending) bool { return p.Stage == stage })
}

// advance sends the tasks that have become possible, and sets the status.
func (m *machine) advance() {
	if m.Run.Status.Final() {
		return
	}
	m.sendBackUnheard()
	// A verifier waits for the baseline, and so must not take the room that the baseline is queued for.
	baselineIsQueued := m.Measuring() == BaselineQueued
	open := false
	for i := range m.Attempts {
		a := &m.Attempts[i]
		if a.Unverified && m.Stop == nil && m.Decided == nil && !baselineIsQueued {
			a.Unverified = false
			m.send(Verify, i)
		}
		open = open || a.Outcome == nil
	}
	if !open && m.Decided == nil { // No verdict will need the baseline now.
		i := slices.IndexFunc(m.Pending, func(p Pending) bool { return p.Stage == Baseline })
		if i >= 0 {
			m.Pending = slices.Delete(m.Pending, i, i+1)
			m.Poke = true
		}
	}
	if m.Decided == nil {
		m.summarize()
	}
	switch {
	case m.Run.Status == Queued && m.Stop != nil:
		m.finish(*m.Stop)
	case m.Run.Status == Queued && len(m.Pending) == 0: // It has yet to start.
	case len(m.Pending) == 0:
		m.decide()
		m.send(Collect, 0)
		m.Run.Status = Collecting
	case m.waitsFor(Materialize):
		m.Run.Status = Materializing
	case m.waitsFor(Execute):
		m.Run.Status = Executing
	case !m.waitsFor(Collect):
		m.Run.Status = Verifying
	}
}
