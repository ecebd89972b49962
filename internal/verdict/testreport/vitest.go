package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	vitestResult = lazyregexp.New(`^ (✓|×|↓) (.+? > .+?)(?: [\d.]+m?s)?$`)
	vitestTotals = lazyregexp.New(`^ +Tests  (\d+ [a-z].*\(\d+\)|no tests)$`)
	vitestMarks  = map[string]Status{"✓": Passed, "×": Failed, "↓": Skipped}
)

// vitest reads Vitest, which lists the tests that pass only with --reporter=verbose.
type vitest struct{ batch }

func (v *vitest) line(r *Report, line string) {
	switch {
	case strings.HasPrefix(line, " RUN  v"):
		v.batch = batch{}
	case strings.HasPrefix(line, " FAIL  "):
		name, _, isSuite := strings.Cut(strings.TrimSpace(line[len(" FAIL  "):]), " [ ")
		v.current = v.set(name, Failed)
		v.current.Suite = isSuite
	case hasAnyPrefix(line, " ✓ ", " × ", " ↓ "):
		if m := vitestResult().FindStringSubmatch(line); m != nil {
			v.add(m[2], vitestMarks[m[1]])
		}
	case strings.HasPrefix(line, "⎯"):
		v.current = nil
	case strings.Contains(line, " Tests  ") && vitestTotals().MatchString(line):
		v.settle(r, totals(line, jestWords))
	default:
		v.capture(line)
	}
}

func (*vitest) end(*Report) {}
