package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	dotnetResult = lazyregexp.New(`^  (Passed|Failed|Skipped) (.+?)(?: \[[^\[\]]*\d+ (?:ms|s|m|h)\])?$`)
	dotnetTotals = lazyregexp.New(`^(?:Passed|Failed|Skipped)! +- Failed: +(\d{1,9}), Passed: +(\d{1,9}), Skipped: +(\d{1,9}),`)
	dotnetMarks  = map[string]Status{"Passed": Passed, "Failed": Failed, "Skipped": Skipped}
)

// dotnet reads the console logger of dotnet test, which names the tests that pass from verbosity=normal up.
type dotnet struct {
	batch
	begun bool
}

func (d *dotnet) line(r *Report, line string) {
	switch {
	case !d.begun:
		d.begun = strings.HasPrefix(line, "Test run for ")
	case dotnetResult().MatchString(line):
		m := dotnetResult().FindStringSubmatch(line)
		d.current = d.add(m[2], dotnetMarks[m[1]])
	case dotnetTotals().MatchString(line):
		m := dotnetTotals().FindStringSubmatch(line)
		d.settle(r, Counts{Failed: number(m[1]), Passed: number(m[2]), Skipped: number(m[3])})
	case strings.HasPrefix(line, "Test Run "): // Projects run side by side, so a project's totals may not be of the lines before them.
		d.flush(r)
	case d.current != nil && d.current.Status == Failed:
		d.capture(line)
	}
}

func (d *dotnet) end(r *Report) { d.flush(r) }
