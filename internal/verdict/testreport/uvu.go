package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	uvuFailure = lazyregexp.New(`^   FAIL  (?:(.*?) )? ?"(.*)"$`)
	uvuTotal   = lazyregexp.New(`^  (Total|Passed|Skipped): +(\d{1,9})$`)
)

// uvu reads uvu, which names only its failures.
type uvu struct {
	batch
	sums map[string]int
}

func (u *uvu) line(r *Report, line string) {
	switch {
	case strings.HasPrefix(line, "   FAIL  ") && uvuFailure().MatchString(line):
		m := uvuFailure().FindStringSubmatch(line)
		u.current = u.add(strings.TrimPrefix(strings.TrimSpace(m[1])+" > "+m[2], " > "), Failed)
	case hasAnyPrefix(line, "  Total: ", "  Passed: ", "  Skipped: ") && uvuTotal().MatchString(line):
		m := uvuTotal().FindStringSubmatch(line)
		if u.sums == nil {
			u.sums = map[string]int{}
		}
		u.sums[m[1]], u.current = number(m[2]), nil
	case len(u.sums) == 3 && strings.HasPrefix(line, "  Duration: "):
		u.settle(r, Counts{Passed: u.sums["Passed"], Failed: max(u.sums["Total"]-u.sums["Passed"], 0), Skipped: u.sums["Skipped"]})
		*u = uvu{}
	case strings.HasPrefix(line, "    "):
		u.capture(line)
	}
}

func (*uvu) end(*Report) {}
