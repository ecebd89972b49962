package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	rspecHeading = lazyregexp.New(`^  \d+\) (.+)$`)
	rspecTotals  = lazyregexp.New(`^\d+ examples?, \d+ failures?(, \d+ pending)?`)
	rspecBadFile = lazyregexp.New(`^An error occurred (?:while loading (?:\./)?(\S+)|in an? (.+ hook))\.$`)
)

// rspec reads RSpec's failures and totals.
type rspec struct {
	batch
	inFailures bool
}

func (s *rspec) line(r *Report, line string) {
	switch {
	case line == "Failures:":
		s.inFailures = true
	case strings.Contains(line, " example") && rspecTotals().MatchString(line):
		s.settle(r, rubyTotals(rspecTotals().FindString(line)))
		*s = rspec{}
	case strings.HasPrefix(line, "An error occurred ") && rspecBadFile().MatchString(line):
		m := rspecBadFile().FindStringSubmatch(line)
		s.current = s.set(m[1]+m[2], Failed)
		s.current.Suite = true
	case s.inFailures && rspecHeading().MatchString(line):
		s.current = s.add(rspecHeading().FindStringSubmatch(line)[1], Failed)
	case strings.HasPrefix(line, "Finished in "):
		s.current = nil
	default:
		s.capture(line)
	}
}

func (*rspec) end(*Report) {}
