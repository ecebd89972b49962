package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	ctestStart  = lazyregexp.New(`^ +Start +\d+: `)
	ctestResult = lazyregexp.New(`^ *(?:\d+/\d+)? +Test +#\d+: (.+?) \.*(?: +Passed|\*\*\*(.+?)) +[\d.]+ sec$`)
	ctestTotals = lazyregexp.New(`^\d+% tests passed`)
)

// ctest reads CMake's test driver, to which each program is one test.
type ctest struct {
	batch
	announced, running bool
}

func (c *ctest) isQuoting() bool { return c.running }

func (c *ctest) line(r *Report, line string) {
	switch {
	case !c.running:
		c.announced = c.announced || strings.HasPrefix(line, "Test project /")
		c.running = c.announced && ctestStart().MatchString(line)
	case ctestStart().MatchString(line):
		c.current = nil
	case ctestTotals().MatchString(line):
		c.end(r)
	case strings.HasSuffix(line, " sec") && ctestResult().MatchString(line):
		m := ctestResult().FindStringSubmatch(line)
		c.current = nil
		switch m[2] {
		case "":
			c.set(m[1], Passed)
		case "Skipped", "Not Run (Disabled)":
			c.set(m[1], Skipped)
		default:
			c.current = c.set(m[1], Failed)
			c.capture(m[2])
		}
	default:
		c.capture(line)
	}
}

func (c *ctest) end(r *Report) {
	c.flush(r)
	*c = ctest{}
}
