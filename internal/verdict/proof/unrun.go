package proof

import (
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/verdict/testreport"
)

// definition matches the line that defines a test, in Go, Python, Ruby, Rust, JavaScript, Elixir and bats.
var definition = lazyregexp.New(`(?m)^func (Test[^a-z\W]\w*)\(\w+ \*testing\.T\)|^\s*(?:async )?def (test_\w+)|#\[(?:tokio::)?test\]\s*(?:#\[.*\]\s*)*(?:async )?fn (\w+)|` +
	`^\s*(?:x?it|x?test|@test)(?:\.(?:skip|todo|serial))?[( ]\s*(?:"([^"\\#$\n]+)"|'([^'\\\n]+)')`)

// maxDefinitions bounds the names that are searched for in all the reports.
const maxDefinitions = 200

// NeverRan returns the tests that are defined in the text that a change adds, and that no report shows to have run.
// Where a runner does not name its passes, only those that it says were skipped are known.
func NeverRan(addedText []byte, reports []testreport.Report) (names []string) {
	var ran, skipped strings.Builder
	allNamed := slices.ContainsFunc(reports, func(r testreport.Report) bool { return r.Seen })
	for _, r := range reports {
		allNamed = allNamed && r.Unnamed.Ran() == 0
		for _, t := range r.Tests {
			if t.Status == testreport.Skipped {
				skipped.WriteString(t.Name + "\n")
			} else {
				ran.WriteString(t.Name + "\n")
			}
		}
	}
	for _, match := range definition().FindAllSubmatch(addedText, maxDefinitions) {
		name := strings.TrimSpace(string(slices.Concat(match[1:]...)))
		if !mentions(ran.String(), name) && (allNamed || mentions(skipped.String(), name)) {
			names = append(names, name)
		}
	}
	return names
}

// mentions does not take TestA for a part of TestAll.
func mentions(names, name string) bool {
	for {
		_, rest, found := strings.Cut(names, name)
		if !found || name == "" {
			return false
		}
		if first := word().FindStringIndex(rest[:min(len(rest), 4)]); first == nil || first[0] > 0 {
			return true
		}
		names = rest
	}
}
