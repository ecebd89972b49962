package executor

import (
	"fmt"

	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/sandbox/egress/meter"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// budget is one attempt's part of the run's limits on tokens, steps and cost. Attempts can't see one
// another, so each has an equal share.
type budget struct {
	limits order.Limits
	shares int
	spent  run.Usage // In earlier iterations and turns.
}

func budgetOf(j *job.Job) budget {
	return budget{limits: j.Order.Limits, shares: max(j.Order.Attempts, 1), spent: j.Work.Usage}
}

// after returns what is left once an earlier turn of this iteration has spent its part.
func (b budget) after(usage run.Usage) budget {
	b.spent = b.spent.Plus(usage)
	return b
}

// crossed returns the fault for a limit that this iteration's usage takes the attempt past.
func (b budget) crossed(usage run.Usage) error {
	total := b.spent.Plus(usage)
	switch {
	case b.limits.Tokens > 0 && total.Tokens() > b.limits.Tokens/int64(b.shares):
		return b.overTokens()
	case b.limits.Steps > 0 && total.Steps > b.limits.Steps/int64(b.shares):
		return b.fault(run.ReasonSteps, fmt.Sprintf("%d tool calls", b.limits.Steps))
	case b.limits.Cost > 0 && total.Cost() > b.limits.Cost/float64(b.shares):
		return b.overCost()
	}
	return nil
}

// exhausted returns the fault for a limit that leaves nothing for another iteration.
func (b budget) exhausted() error {
	if b.limits.Cost > 0 && b.costLeft() <= 0 {
		return b.overCost()
	}
	return b.crossed(run.Usage{InputTokens: 1})
}

// costLeft is zero if there is no limit.
func (b budget) costLeft() float64 {
	left := b.limits.Cost / float64(b.shares)
	if b.limits.Cost > 0 {
		left -= b.spent.Cost()
	}
	return left
}

// share returns the part of the limits that the proxy holds the attempt to.
func (b budget) share() meter.Limit {
	limit := meter.Limit{Cost: b.limits.Cost / float64(b.shares)}
	if b.limits.Tokens > 0 {
		limit.Tokens = max(b.limits.Tokens/int64(b.shares), 1)
	}
	return limit
}

func (b budget) overTokens() error {
	return b.fault(run.ReasonTokens, fmt.Sprintf("%d tokens", b.limits.Tokens))
}

func (b budget) overCost() error { return b.fault(run.ReasonCost, fmt.Sprintf("$%g", b.limits.Cost)) }

func (b budget) fault(reason run.Reason, limit string) error {
	if b.shares > 1 {
		return run.Fail(reason, "the agent used up its share of the limit of %s, which %d attempts divide; raise limits.%s", limit, b.shares, reason)
	}
	return run.Fail(reason, "the agent reached the limit of %s; raise limits.%s", limit, reason)
}
