package executor

import (
	"context"
	"errors"
	"sync"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox/egress/meter"
	"github.com/drydock/drydock/pkg/run"
)

// costTolerance is by what factor an estimate may pass the agent's own figure, through rounding alone.
const costTolerance = 1.001

var errRefused = errors.New("the proxy refused the agent's call to its model")

// startMeter has the proxy count what the box spends. It is called before anything of the agent's runs there, as its
// change does when setup is run again. After release, calls that do not bear the agent's key are no longer its own.
func (it *iteration) startMeter() (release func()) {
	b := budgetOf(it.Job)
	it.meter = meter.New(b.share(), b.spent, it.plan.Prices)
	if it.ReportSpending != nil { // A workspace's session has no heartbeats.
		it.ReportSpending(it.meter.Spent)
	}
	it.Defer(func() error {
		it.readMeter() // For a job that ended before its agent started.
		return nil
	})
	return it.box.Meters().Add(it.plan.Placeholder, it.meter)
}

// underMeter returns a context that ends when the proxy refuses a call, so that the agent does not try it again and again.
// The caller passes how the agent ended to settle, which makes the count the job's, and returns the error to report.
func (it *iteration) underMeter(parent context.Context) (_ context.Context, settle func(error) error) {
	ctx, stop := context.WithCancelCause(parent)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-it.meter.Stopped():
			stop(errRefused)
		case <-ctx.Done():
		}
	})
	return ctx, func(err error) error {
		stop(nil)
		watcher.Wait()
		reported := it.Result.Usage
		reading := it.readMeter()
		it.tellOf(reading, reported)
		return it.budgetFault(reading, err, parent.Err() != nil)
	}
}

// readMeter ends the count, and adds it to the job's result. Doing so again changes nothing.
func (it *iteration) readMeter() meter.Reading {
	reading := it.meter.Close()
	it.Result.Usage = reconcile(it.Result.Usage, reading.Usage, it.Order.Limits.Cost > 0)
	return reading
}

// reconcile joins what an agent reported and what the proxy counted, each of which may have missed calls. The agent's own
// cost stands, unless the estimate is higher and either has more tokens behind it or has a limit to uphold.
func reconcile(reported, counted run.Usage, limitsCost bool) run.Usage {
	u := reported
	countedMore := counted.Tokens() > reported.Tokens()
	if countedMore {
		u.InputTokens, u.CachedTokens, u.OutputTokens = counted.InputTokens, counted.CachedTokens, counted.OutputTokens
	}
	isHigher := counted.Cost() > reported.Cost()*costTolerance
	if counted.CostUSD != nil && (reported.CostUSD == nil || isHigher && (countedMore || limitsCost)) {
		u.CostUSD, u.CostEstimated = counted.CostUSD, true
	}
	return u
}

// tellOf adds to the transcript what the agent did not report, and says in the log where the count falls short.
func (it *iteration) tellOf(reading meter.Reading, reported run.Usage) {
	total := it.Result.Usage
	rest := run.Usage{
		InputTokens: total.InputTokens - reported.InputTokens, CachedTokens: total.CachedTokens - reported.CachedTokens, OutputTokens: total.OutputTokens - reported.OutputTokens,
	}
	if total.CostEstimated {
		rest.CostUSD, rest.CostEstimated = new(total.Cost()-reported.Cost()), true
	}
	if rest != (run.Usage{}) {
		it.transcript.Add(agent.Event{Type: agent.Spent, Usage: &rest})
	}
	if reading.Guessed > 0 {
		it.Log.Printf("%d of the model's replies did not tell their usage, so their tokens are estimated from their length", reading.Guessed)
	}
	if reading.Unpriced != "" && reading.Stopped == nil && total.CostUSD == nil {
		it.Log.Printf("the model %q has no price in %s, so there is no estimate of the cost", input.Clip(reading.Unpriced), meter.PricesFile)
	}
	if budgetOf(it.Job).share() != (meter.Limit{}) && reading.Usage.Tokens() == 0 && reading.Stopped == nil {
		it.Log.Printf("the proxy counted no call to a model, so limits.tokens and limits.cost rest on what %s reports", it.plan.Name)
	}
}

// budgetFault prefers a limit that the agent met to whatever the agent made of that.
func (it *iteration) budgetFault(reading meter.Reading, err error, isInterrupted bool) error {
	b := budgetOf(it.Job)
	switch {
	case isInterrupted && !errors.Is(err, errRefused):
		return err
	case reading.Stopped == meter.ErrTokens:
		return b.overTokens()
	case reading.Stopped == meter.ErrCost:
		return b.overCost()
	case reading.Stopped == meter.ErrUnpriced:
		return run.Fail(run.ReasonCost, "limits.cost: %s", agent.NoPrice(it.Secrets.Mask(reading.Unpriced)))
	case err != nil:
		return err
	}
	return b.crossed(it.Result.Usage)
}
