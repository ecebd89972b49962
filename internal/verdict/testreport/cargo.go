package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	cargoTarget = lazyregexp.New(`^ +(?:Running .*/([^/ ]+)-[0-9a-f]{16}\)?|Doc-tests (\S+))$`)
	cargoResult = lazyregexp.New(`^test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. (ok|FAILED|ignored)(?:,.*)?$`)
	cargoDetail = lazyregexp.New(`^---- (.+) stdout ----$`)
	cargoLine   = lazyregexp.New(` ?\(line \d+\)`) // A doc test's, which moves with every edit above it.
	cargoWords  = map[string]Status{"passed": Passed, "failed": Failed, "ignored": Skipped, "ok": Passed, "FAILED": Failed}
)

// cargo reads cargo test.
type cargo struct {
	batch
	target string
}

func (c *cargo) name(test string) string { return c.target + cargoLine().ReplaceAllString(test, "") }

func (c *cargo) line(r *Report, line string) {
	switch {
	case hasAnyPrefix(line, "     Running ", "   Doc-tests "):
		if m := cargoTarget().FindStringSubmatch(line); m != nil {
			c.flush(r) // The last one may have crashed before its summary.
			c.target = cleanName(m[1]+m[2]) + "::"
		}
	case hasAnyPrefix(line, "test result: ok. ", "test result: FAILED. "):
		c.settle(r, totals(line, cargoWords))
	case strings.HasPrefix(line, "test ") && cargoResult().MatchString(line):
		m := cargoResult().FindStringSubmatch(line)
		c.add(c.name(m[1]), cargoWords[m[2]])
	case strings.HasPrefix(line, "---- ") && cargoDetail().MatchString(line):
		c.current = c.set(c.name(cargoDetail().FindStringSubmatch(line)[1]), Failed)
	case line == "failures:" || line == "stack backtrace:":
		c.current = nil
	default:
		c.capture(line)
	}
}

func (c *cargo) end(r *Report) { c.flush(r) }
