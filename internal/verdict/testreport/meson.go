package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	mesonResult = lazyregexp.New(`^ *\d+/\d+ (.+?) +(OK|FAIL|SKIP|IGNORED|TIMEOUT|INTERRUPT|ERROR|EXPECTEDFAIL|UNEXPECTEDPASS) +[\d.]+s(?: +(.*))?$`)
	mesonMarks  = map[string]Status{
		"OK": Passed, "SKIP": Skipped, "IGNORED": Skipped, "EXPECTEDFAIL": Skipped,
		"FAIL": Failed, "TIMEOUT": Failed, "INTERRUPT": Failed, "ERROR": Failed, "UNEXPECTEDPASS": Failed,
	}
	// Where the locale is not UTF-8, the lines around a test's output are drawn in ASCII.
	mesonOpens  = lazyregexp.New(`^(―+ ✀ +―+|-+ 8< -+)$`)
	mesonCloses = lazyregexp.New(`^(―{70,}|-{78,})$`)
)

// meson reads meson test.
type meson struct {
	batch
	inOutput bool
	summed   bool // What follows repeats the failures.
}

func (m *meson) isQuoting() bool { return m.inOutput }

func (m *meson) line(r *Report, line string) {
	text, _ := unindent(line)
	switch {
	case text != "" && text[0] <= '9' && strings.Contains(text, "/") && mesonResult().MatchString(line):
		m.inOutput = false
		m.result(mesonResult().FindStringSubmatch(line))
	case len(m.entries) == 0:
	case strings.HasPrefix(line, "Full log written to "):
		m.end(r)
	case m.inOutput:
		m.inOutput = !mesonCloses().MatchString(line)
		if m.inOutput {
			m.capture(line)
		}
	case line == "Summary of Failures:":
		m.summed = true
	default:
		m.inOutput = mesonOpens().MatchString(line)
	}
}

// result leaves the suite out of a name, since Meson prints it only once some test has one.
func (m *meson) result(match []string) {
	if m.summed {
		return
	}
	name := match[1]
	if _, own, inSuite := strings.Cut(name, " / "); inSuite {
		name = own
	}
	m.current = m.add(name, mesonMarks[match[2]])
	m.capture(match[3])
}

func (m *meson) end(r *Report) {
	m.flush(r)
	*m = meson{}
}
