package checkrun

import (
	"slices"
	"testing"

	"github.com/drydock/drydock/internal/sandbox/egress"
)

func TestOnlyWhatACheckMissedCounts(t *testing.T) {
	once, twice, agents := egress.Decision{Host: "a", Count: 1}, egress.Decision{Host: "a", Count: 2}, egress.Decision{Host: "b", Count: 1}
	for _, c := range [][2][]egress.Decision{{{agents, once}, nil}, {{agents, twice}, {twice}}, {{agents, once, once}, {once}}} {
		if got := missedSince([]egress.Decision{agents, once}, slices.Clone(c[0])); !slices.Equal(got, c[1]) {
			t.Errorf("of %v: %v", c[0], got)
		}
	}
}
