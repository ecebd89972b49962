// Package meter counts what a box spends on models, and holds it to a limit.
//
// The proxy shows a Meter each request that may be for a model. The Meter reads which model it asks for,
// and admits it or refuses it. It then reads the usage in the reply as that passes, in the formats of Anthropic,
// OpenAI and Gemini, and prices it from a Table. A reply that tells no usage is counted by its length.
//
// What a call will use is known only afterwards. So each call under way reserves what it may use, and another
// waits while those could use up the limit. Calls in parallel then go no further past it than one would.
package meter

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/drydock/drydock/pkg/run"
)

// Limit is the most that may be spent. A zero field is no limit.
type Limit struct {
	Tokens int64
	Cost   float64
}

// Refusal is why a request was turned away. Its text holds nothing that a box chose.
type Refusal struct{ text string }

func (r *Refusal) Error() string { return r.text }

// These refusals mean that the agent cannot go on.
var (
	ErrTokens   = &Refusal{"limits.tokens is used up"}
	ErrCost     = &Refusal{"limits.cost is used up"}
	ErrUnpriced = &Refusal{"the model has no price, so limits.cost could not hold"}
)

var (
	errClosed      = &Refusal{"the agent's turn is over, and the run has a limit on tokens or cost"}
	errUncountable = &Refusal{"what this request spends could not be counted, and the run has a limit on tokens or cost"}
)

// Reading is what a Meter has counted.
type Reading struct {
	// Usage has a cost, which is an estimate, only if every model that was used has a price.
	Usage run.Usage
	// Guessed is how many replies were counted by their length.
	Guessed int
	// Unpriced is a model that has no price, as the box wrote it.
	Unpriced string
	// Stopped is the first refusal that the agent could not go on after.
	Stopped *Refusal
}

// Meter counts for one turn of an agent.
type Meter struct {
	limit   Limit
	prices  Table
	buffers *semaphore.Weighted // The bytes of requests that are in memory.
	stopped chan struct{}

	ctx    context.Context // Ends when the Meter is closed.
	cancel context.CancelFunc

	mu       sync.Mutex // Also guards every call.
	before   amount     // In earlier turns.
	spent    amount
	open     map[*call]amount // What each call under way has reserved.
	released chan struct{}    // Closed and replaced when a call gives up what it reserved.
	reading  Reading
	partial  bool // Some tokens have no price.
}

// amount is tokens, and what they cost.
type amount struct {
	input, cached, output int64
	cost                  float64
}

func (a amount) plus(b amount) amount {
	return amount{a.input + b.input, a.cached + b.cached, a.output + b.output, a.cost + b.cost}
}

func (a amount) minus(b amount) amount {
	return a.plus(amount{-b.input, -b.cached, -b.output, -b.cost})
}

// New returns a Meter for a limit of which some is already spent. The caller closes it.
func New(limit Limit, before run.Usage, prices Table) *Meter {
	m := &Meter{
		limit: limit, prices: prices, before: amount{input: before.InputTokens, output: before.OutputTokens, cost: before.Cost()},
		buffers: semaphore.NewWeighted(maxBuffered), stopped: make(chan struct{}), open: map[*call]amount{}, released: make(chan struct{}),
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	return m
}

// Stopped is closed at the first refusal that the agent cannot go on after.
func (m *Meter) Stopped() <-chan struct{} { return m.stopped }

// Close returns what was counted. If there is a limit, it cuts off the calls under way, and later ones are refused.
func (m *Meter) Close() Reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cancel()
	for c := range m.open {
		c.settle(false)
	}
	r := m.reading
	r.Usage = m.usage()
	return r
}

// Spent returns what has been counted so far.
func (m *Meter) Spent() run.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.usage()
}

// usage is called with the lock held.
func (m *Meter) usage() run.Usage {
	u := run.Usage{InputTokens: m.spent.input, CachedTokens: m.spent.cached, OutputTokens: m.spent.output}
	if u.Tokens() > 0 && !m.partial {
		u.CostUSD, u.CostEstimated = new(m.spent.cost), true
	}
	return u
}

func (m *Meter) isLimited() bool { return m.limit != Limit{} }

// admit starts a call, once the calls under way leave room for it.
func (m *Meter) admit(ctx context.Context, q question) (*call, error) {
	c := m.newCall(q)
	for {
		released, err := m.reserve(c)
		if err != nil {
			return nil, err
		}
		if released == nil {
			return c, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// reserve returns what to wait for, if the call can be neither started nor refused yet.
func (m *Meter) reserve(c *call) (released <-chan struct{}, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		c.ended = true // With no limit it goes on uncounted.
		return nil, m.refuseIfLimited(errClosed)
	}
	if m.reading.Stopped != nil { // The agent is about to be stopped, and is not to start on another model meanwhile.
		return nil, m.reading.Stopped
	}
	total := m.before.plus(m.spent)
	if refusal := m.reached(total); refusal != nil {
		return nil, m.stop(refusal)
	}
	if m.limit.Cost > 0 && c.price == nil {
		m.reading.Unpriced = c.model
		return nil, m.stop(ErrUnpriced)
	}
	for _, reserved := range m.open {
		total = total.plus(reserved)
	}
	if m.reached(total) != nil {
		return m.released, nil
	}
	m.open[c] = c.amountOf(tokens{input: c.input, output: c.maxOutput})
	return nil, nil
}

func (m *Meter) refuseIfSpent() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if refusal := m.reached(m.before.plus(m.spent)); refusal != nil {
		return m.stop(refusal)
	}
	return nil
}

func (m *Meter) reached(total amount) *Refusal {
	switch {
	case m.limit.Tokens > 0 && total.input+total.output >= m.limit.Tokens:
		return ErrTokens
	case m.limit.Cost > 0 && total.cost >= m.limit.Cost:
		return ErrCost
	}
	return nil
}

// stop is called with the lock held.
func (m *Meter) stop(refusal *Refusal) error {
	if m.reading.Stopped == nil {
		m.reading.Stopped = refusal
		close(m.stopped)
	}
	return refusal
}
