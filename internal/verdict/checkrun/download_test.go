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

func TestOnlyAHostThatTheCheckNeedsExcusesItsFailure(t *testing.T) {
	for _, c := range []struct {
		text              string
		testsRan, excused bool
	}{
		{"curl https://cdn.example/tool | sh", true, true},
		{"curl https://tools.example/tool | sh", false, true},
		{"pip install pytest; pytest", false, true},
		{"pip install pytest; pytest", true, false},
		{"./solution >out; cmp out expected", false, false},
	} {
		if got := askedByCheck([]egress.Decision{{Host: "cdn.example"}}, c.text, c.testsRan); (len(got) > 0) != c.excused {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
