package score

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/drydock/drydock/pkg/run"
)

// Standing is how one runner did. Its means give each case the same weight.
type Standing struct {
	Runner string `json:"runner"`
	Cases  int    `json:"cases" doc:"Those with a verdict. With none, the rates mean nothing."`
	Passed int    `json:"passed"`
	Judged int    `json:"judged" doc:"Executions that passed, failed or need review."`
	Errors int    `json:"errors" doc:"Executions that could not be carried out. They count for nothing."`

	PassRate   float64   `json:"passRate"`
	ProvenRate float64   `json:"provenRate" doc:"As passRate, but of the executions that passed with proof."`
	Low        float64   `json:"low" doc:"With high: the 95% Wilson interval, with cases as the sample."`
	High       float64   `json:"high"`
	PassAtK    []float64 `json:"passAtK" doc:"For k from 1, as far as every case has k verdicts: the chance that one of k executions passes."`

	MeanMs      float64  `json:"meanMs"`
	MeanTokens  *float64 `json:"meanTokens,omitempty" doc:"Absent if none were counted or reported."`
	MeanCostUSD *float64 `json:"meanCostUsd,omitempty"`

	CostEstimated bool `json:"costEstimated,omitempty" doc:"Some of meanCostUsd is Drydock's estimate."`
}

// Metric is a figure that an execution may have.
type Metric string

// The metrics.
const (
	PassRate Metric = "pass-rate"
	Tokens   Metric = "tokens"
	Cost     Metric = "cost"
	proven   Metric = "proven"
	duration Metric = "duration"
)

func (m Metric) of(e Execution) (value float64, known bool) {
	switch {
	case m == PassRate && e.Status == run.Passed, m == proven && e.Proven:
		return 1, true
	case m == PassRate, m == proven:
		return 0, e.Judged()
	case m == Tokens:
		return float64(e.Usage.Tokens()), e.Settled() && e.Usage.Tokens() > 0
	case m == Cost && e.Usage.CostUSD != nil:
		return *e.Usage.CostUSD, e.Settled()
	}
	return float64(e.DurationMs), m == duration && e.Settled()
}

// samples returns a runner's values of a metric, by case.
func (r Results) samples(runner string, m Metric) map[string][]float64 {
	byCase := map[string][]float64{}
	for _, e := range r.Executions {
		if value, known := m.of(e); known && e.Runner == runner {
			byCase[e.Case] = append(byCase[e.Case], value)
		}
	}
	return byCase
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

func mean(values []float64) float64 { return sum(values) / float64(max(len(values), 1)) }

// overCases is the mean of a figure of each case, added up in a fixed order.
func overCases(byCase map[string][]float64, figure func([]float64) float64) float64 {
	var figures []float64
	for _, id := range slices.Sorted(maps.Keys(byCase)) {
		figures = append(figures, figure(byCase[id]))
	}
	return mean(figures)
}

// Rank works out the standings from the executions.
func (r *Results) Rank() {
	r.Standings = nil
	for _, runner := range r.Runners {
		r.Standings = append(r.Standings, r.standing(runner))
	}
	cost := func(s Standing) float64 { return *cmp.Or(s.MeanCostUSD, new(math.Inf(1))) }
	slices.SortStableFunc(r.Standings, func(a, b Standing) int {
		return cmp.Or(cmp.Compare(b.PassRate, a.PassRate), cmp.Compare(cost(a), cost(b)))
	})
}

func (r Results) standing(runner string) Standing {
	verdicts := r.samples(runner, PassRate)
	s := Standing{Runner: runner, Cases: len(verdicts), PassRate: overCases(verdicts, mean), PassAtK: []float64{}, MeanMs: overCases(r.samples(runner, duration), mean)}
	s.ProvenRate = overCases(r.samples(runner, proven), mean)
	s.Low, s.High = wilson(s.PassRate, s.Cases)
	fewest := r.Repeat
	for _, values := range verdicts {
		s.Judged, s.Passed, fewest = s.Judged+len(values), s.Passed+int(sum(values)), min(fewest, len(values))
	}
	for k := 1; k <= fewest && s.Cases > 0; k++ {
		s.PassAtK = append(s.PassAtK, overCases(verdicts, func(values []float64) float64 { return passAt(k, len(values), int(sum(values))) }))
	}
	for m, figure := range map[Metric]**float64{Tokens: &s.MeanTokens, Cost: &s.MeanCostUSD} {
		if byCase := r.samples(runner, m); len(byCase) > 0 {
			*figure = new(overCases(byCase, mean))
		}
	}
	for _, e := range r.Executions {
		if e.Runner == runner && e.Status == run.Error {
			s.Errors++
		}
		s.CostEstimated = s.CostEstimated || e.Runner == runner && e.Settled() && e.Usage.CostEstimated
	}
	return s
}

// wilson is the 95% interval of a rate over n cases. A mean of repeats varies no more than one pass or fail
// does, so with repeats it errs on the wide side.
func wilson(rate float64, cases int) (low, high float64) {
	if cases == 0 {
		return 0, 1
	}
	const z = 1.959963984540054
	n := float64(cases)
	centre, spread := rate+z*z/(2*n), z*math.Sqrt(rate*(1-rate)/n+z*z/(4*n*n))
	return max(min((centre-spread)/(1+z*z/n), rate), 0), min(max((centre+spread)/(1+z*z/n), rate), 1)
}

// passAt is the unbiased estimate: the chance that k of n executions, drawn without replacement, hold a pass.
func passAt(k, n, passed int) float64 {
	allFail := 1.0
	for i := range k {
		allFail *= float64(max(n-passed-i, 0)) / float64(n-i)
	}
	return 1 - allFail
}
