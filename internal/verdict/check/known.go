package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/drydock/drydock/pkg/order"
)

// joint is what runners put between the parts of a test's name.
const joint = `[./]|::| > | › `

// Known is the tests that may go on failing in one check. The zero value is none.
type Known struct {
	baseline bool
	names    *regexp.Regexp
}

// KnownIn returns what an order's knownFailures means for a check. A name matches the whole of a test's
// name, or whole parts of it, and only * and ? are special.
func KnownIn(c order.Check, listed order.KnownFailures) (known Known) {
	var patterns []string
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	for _, name := range listed {
		if name != order.AllOfBaseline {
			patterns = append(patterns, wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(name, "\uFFFD"))))
		}
	}
	if len(patterns) > 0 {
		known.names = regexp.MustCompile(`(?:^|` + joint + `)(?:` + strings.Join(patterns, "|") + `)(?:$|\[|` + joint + `)`)
	}
	// Hidden tests are written to fail in the baseline.
	known.baseline = slices.Contains(listed, order.AllOfBaseline) && len(c.Files) == 0
	return known
}

// named returns the failures that the list names. A Go test fails with its subtests, so one whose failing
// subtests are all named is too.
func (k Known) named(failures []string) map[string]bool {
	named := map[string]bool{}
	if k.names == nil {
		return named
	}
	explained := map[string]bool{} // For each parent of a failure, whether all those below it are named.
	for _, name := range slices.Backward(slices.Sorted(slices.Values(failures))) {
		named[name] = k.names.MatchString(name) || explained[name]
		if i := strings.LastIndexByte(name, '/'); i >= 0 {
			others, met := explained[name[:i]]
			explained[name[:i]] = named[name] && (others || !met)
		}
	}
	return named
}
