package check

import (
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/verdict/testreport"
)

// volatile matches the parts of a name that may differ from one run to the next: temporary
// paths, identifiers and addresses, the words of a date, and any other number.
var volatile = lazyregexp.New(`/tmp/[\w./-]+|\b[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4,})*\b|0x[0-9a-fA-F]+|` +
	`\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b|\d+(?:\.\d+)?(?:[nµm]?s\b)?`)

// collection matches a set or a map as languages print one, in an order that may differ too.
var collection = lazyregexp.New(`\{.*\}|\bmap\[.*\]`)

// tally is every test with one name.
type tally struct {
	name string
	testreport.Counts
	suite   bool
	unbuilt bool
	inOrder []testreport.Status
	other   *tally // The same test in the other report.
}

func tallies(r testreport.Report) (all []*tally) {
	byName := map[string]*tally{}
	for _, test := range r.Tests {
		t := byName[test.Name]
		if t == nil {
			t = &tally{name: test.Name, suite: true}
			all, byName[test.Name] = append(all, t), t
		}
		t.Add(test.Status, 1)
		t.inOrder = append(t.inOrder, test.Status)
		t.suite, t.unbuilt = t.suite && test.Suite, t.unbuilt || test.Unbuilt
	}
	return all
}

func (t *tally) status() testreport.Status {
	switch {
	case t.Failed > 0:
		return testreport.Failed
	case t.Passed > 0:
		return testreport.Passed
	}
	return testreport.Skipped
}

// failsAs reports whether each of t's failures is one of old's. Namesakes are told apart by their order.
func (t *tally) failsAs(old *tally) bool {
	if t.Failed > old.Failed || t.unbuilt && !old.unbuilt {
		return false
	}
	return len(t.inOrder) != len(old.inOrder) || slices.EqualFunc(t.inOrder, old.inOrder, func(now, before testreport.Status) bool {
		return now != testreport.Failed || before == testreport.Failed
	})
}

// pair matches names exactly, then what is left by its stable parts, and last those that were seen to be unstable.
func pair(base *Result, now testreport.Report) (before, after []*tally) {
	before, after = tallies(base.Report), tallies(now)
	matchBy(before, after, sameName)
	matchBy(unmatched(before), unmatched(after), stableParts)
	unstable := set.Of(base.Unstable)
	matchNearest(slices.DeleteFunc(unmatched(before), func(t *tally) bool { return !unstable[t.name] }), unmatched(after))
	// Parameters may be drawn at random, and yet be the same in two runs. A failing case cannot be traded for another.
	drawn := map[string]bool{} // Go tests with such subtests.
	for _, name := range base.Unstable {
		drawn[path.Dir(name)] = true
	}
	passed := slices.DeleteFunc(unmatched(before), func(t *tally) bool { return t.Failed > 0 })
	matchBy(passed, unmatched(after), func(name string) string {
		if parent := path.Dir(name); drawn[parent] && strings.Contains(parent, ".Test") {
			return parent
		}
		return withoutParameters(name)
	})
	return before, after
}

// withoutParameters cuts a name like pytest's test_add[1-2].
func withoutParameters(name string) string {
	if function, _, ok := strings.Cut(name, "["); ok && strings.HasSuffix(name, "]") && !strings.HasSuffix(function, " ") {
		return function + "[]"
	}
	return name
}

func unmatched(all []*tally) []*tally {
	return slices.DeleteFunc(slices.Clone(all), func(t *tally) bool { return t.other != nil || t.suite })
}

func sameName(name string) string { return name }

func stableParts(name string) string {
	return collection().ReplaceAllStringFunc(volatile().ReplaceAllString(name, "#"), func(items string) string {
		sorted := []byte(items)
		slices.Sort(sorted)
		return string(sorted)
	})
}

// matchBy pairs, in order, the tests whose names have the same key.
func matchBy(before, after []*tally, key func(name string) string) {
	if len(before) == 0 || len(after) == 0 {
		return
	}
	waiting := map[string][]*tally{}
	for _, old := range before {
		k := key(old.name)
		waiting[k] = append(waiting[k], old)
	}
	for _, t := range after {
		if k := key(t.name); len(waiting[k]) > 0 {
			old := waiting[k][0]
			t.other, old.other, waiting[k] = old, t, waiting[k][1:]
		}
	}
}

// matchNearest pairs the tests whose names start most alike, taking the longest starts first.
func matchNearest(before, after []*tally) {
	longest := 0
	for _, old := range before {
		longest = max(longest, len(old.name))
	}
	for length := longest; length >= 0 && len(before) > 0; length-- {
		matchBy(before, after, func(name string) string { return name[:min(len(name), length)] })
		before, after = unmatched(before), unmatched(after)
	}
}
