package executor

import (
	"testing"

	"github.com/drydock/drydock/pkg/run"
)

func TestReconcilesTheAgentsFiguresWithTheProxys(t *testing.T) {
	said := func(tokens int64, cost float64) run.Usage {
		return run.Usage{InputTokens: tokens, Steps: 3, CostUSD: &cost}
	}
	estimate := func(tokens int64, cost float64) run.Usage {
		return run.Usage{InputTokens: tokens, CostUSD: &cost, CostEstimated: true}
	}
	for name, test := range map[string]struct {
		reported, counted run.Usage
		limitsCost        bool
		tokens            int64
		cost              float64
		estimated         bool
	}{
		"the agent gives no cost":     {run.Usage{InputTokens: 10, Steps: 3}, estimate(10, 2), false, 10, 2, true},
		"its own cost stands":         {said(10, 1), estimate(10, 2), false, 10, 1, false},
		"but not against a limit":     {said(10, 1), estimate(10, 2), true, 10, 2, true},
		"rounding is no disagreement": {said(10, 1), estimate(10, 1.0000001), true, 10, 1, false},
		"another process spent":       {said(10, 1), estimate(20, 2), false, 20, 2, true},
		"on a model with no price":    {said(10, 1), run.Usage{InputTokens: 20}, false, 20, 1, false},
		"the proxy could not see it":  {said(10, 1), run.Usage{}, true, 10, 1, false},
	} {
		got := reconcile(test.reported, test.counted, test.limitsCost)
		if got.Tokens() != test.tokens || got.Cost() != test.cost || got.CostEstimated != test.estimated || got.Steps != 3 {
			t.Errorf("%s: %+v, costing %v", name, got, got.Cost())
		}
		if again := reconcile(got, test.counted, test.limitsCost); again != got {
			t.Errorf("%s: a second time gives %+v", name, again)
		}
	}
}
