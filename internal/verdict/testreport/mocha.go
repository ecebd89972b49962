package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	mochaResult = lazyregexp.New(`^(✔|✓|-|\d{1,9}\)) (.*?)(?: \(\d+m?s\))?$`)
	mochaTotal  = lazyregexp.New(`^  \d{1,9} (passing \(\w+\)|pending|failing)$`)
	mochaHook   = lazyregexp.New(`^"(before|after) (all|each)" hook|^Uncaught error outside test suite`)
	mochaWords  = map[string]Status{"passing": Passed, "failing": Failed, "pending": Skipped}
)

// mocha reads Mocha. A test is named by its own title: a group's heading cannot be told from a
// test's output, so a name with its groups would change whenever that output did.
type mocha struct {
	batch
	failures []*entry // By their number, less one.
	totals   Counts
	summed   bool
	heading  bool // The lines are the groups and the title of a failure that the reporter had not listed.
}

func (m *mocha) line(r *Report, line string) {
	text, indent := unindent(line)
	if indent < 2 || text == "" {
		if m.summed && text != "" && m.current == nil {
			m.end(r)
		}
		return
	}
	if indent == 2 && text[0] <= '9' && mochaTotal().MatchString(line) {
		if m.summed && strings.Contains(text, "passing") {
			m.end(r)
		}
		m.totals.merge(totals(text, mochaWords))
		m.summed = m.summed || strings.Contains(text, "passing")
		return
	}
	if m.heading {
		m.head(text)
		return
	}
	var result []string
	if text[0] <= '9' || text[0] >= 0x80 {
		result = mochaResult().FindStringSubmatch(text)
	}
	if result == nil {
		m.capture(line)
		return
	}
	n := number(strings.TrimSuffix(result[1], ")"))
	switch {
	case m.summed && n > 0 && n <= len(m.failures) && indent == 2:
		m.current = m.failures[n-1]
	case m.summed && n == len(m.failures)+1 && n <= m.totals.Failed && indent == 2:
		m.head(result[2])
	case result[1] == "✔" || result[1] == "✓":
		if m.summed { // The runner has started again.
			m.end(r)
		}
		m.add(result[2], Passed)
	case m.summed:
		m.capture(line)
	case result[1] == "-":
		m.add(result[2], Skipped)
	case n == len(m.failures)+1 && m.extra == Counts{}:
		m.fail(result[2])
	}
}

// head reads a line of a failure's heading, whose last is its title and a colon. With a reporter such as
// dot, that is the only place where it is named.
func (m *mocha) head(text string) {
	title, isLast := strings.CutSuffix(text, ":")
	m.heading = !isLast
	if isLast {
		m.current = m.fail(title)
	}
}

func (m *mocha) fail(title string) *entry {
	e := m.add(title, Failed)
	e.Suite, m.failures = mochaHook().MatchString(title), append(m.failures, e)
	return e
}

func (m *mocha) end(r *Report) {
	if m.summed {
		for _, e := range m.failures {
			if e.Suite && m.totals.Failed > 0 {
				m.totals.Failed--
			}
		}
		m.settle(r, m.totals)
	}
	*m = mocha{}
}
