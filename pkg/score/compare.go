package score

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// Alpha is the chance, for each metric, of calling any difference real when there is none.
	Alpha = 0.05
	// maxExact is the most differences for which every way of flipping their signs is tried.
	maxExact = 16
)

// Pair names a runner of each of two suites.
type Pair struct {
	A string `json:"a"`
	B string `json:"b"`
}

// Difference is how a metric moved from one runner to another, on the cases that both have it for.
type Difference struct {
	Pair
	Metric Metric  `json:"metric"`
	Cases  int     `json:"cases"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	P      float64 `json:"p"`    // Adjusted for the number of pairs, by Holm's method.
	Real   bool    `json:"real"` // It exceeds noise.
	Worse  bool    `json:"worse"`
}

// Compare tests each pair, case by case.
func Compare(a, b Results, pairs []Pair) (all []Difference) {
	for _, m := range []Metric{PassRate, Tokens, Cost} {
		var family []Difference
		for _, pair := range pairs {
			if d := differ(a.samples(pair.A, m), b.samples(pair.B, m)); d.Cases > 0 {
				d.Pair, d.Metric, d.Worse = pair, m, m == PassRate && d.After < d.Before || m != PassRate && d.After > d.Before
				family = append(family, d)
			}
		}
		slices.SortStableFunc(family, func(x, y Difference) int { return cmp.Compare(x.P, y.P) })
		adjusted := 0.0
		for i := range family {
			adjusted = max(adjusted, min(family[i].P*float64(len(family)-i), 1))
			family[i].P, family[i].Real = adjusted, adjusted < Alpha
		}
		all = append(all, family...)
	}
	return all
}

func differ(a, b map[string][]float64) Difference {
	var before, after, differences []float64
	for _, id := range slices.Sorted(maps.Keys(a)) {
		if b[id] == nil {
			continue
		}
		x, y := mean(a[id]), mean(b[id])
		before, after = append(before, x), append(after, y)
		if x != y {
			differences = append(differences, y-x)
		}
	}
	return Difference{Cases: len(before), Before: mean(before), After: mean(after), P: signFlip(differences)}
}

// signFlip is the two-sided paired permutation test: were the runners alike, each case's difference could as
// well have had the other sign. It is seeded, so the same results always give the same answer.
func signFlip(differences []float64) float64 {
	observed, random := math.Abs(sum(differences))*(1-1e-9), rand.New(rand.NewPCG(1, 1))
	exact, draws, extreme := len(differences) <= maxExact, 1<<min(len(differences), maxExact), 0
	for draw := range draws {
		total, signs := 0.0, uint64(draw)
		for i, d := range differences {
			if !exact && draw > 0 && i%64 == 0 { // The first draw is what was observed.
				signs = random.Uint64()
			}
			total += d * (1 - 2*float64(signs>>(i%64)&1))
		}
		if math.Abs(total) >= observed {
			extreme++
		}
	}
	return float64(extreme) / float64(draws)
}
