package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	avaResult  = lazyregexp.New(`^  (✔ \[expected fail\]|✔|✘ \[fail\]:|✘ \[unexpected pass\]:|✖|- \[skip\]|- \[todo\]) (.*?)(?: \((?:[\d.]+m?s|\d+m [\d.]+s)\))?$`)
	avaBadFile = lazyregexp.New(`^  (?:(?:Uncaught exception|Unhandled rejection) in (\S+)|[✘✖] (\S+) exited (?:with|due to) .*)$`)
	avaTotal   = lazyregexp.New(`^  \d+ (tests? (passed|failed)|uncaught exceptions?|hooks? failed)$`)
	avaHook    = lazyregexp.New(`^(before|after)(Each)?(\.always)? hook`)
)

// ava reads AVA. A test is named by its own title: what AVA puts before that depends on the other test files.
type ava struct {
	batch
	// failures are lines that hold a title and then an error's message. The heading of the details has the title alone.
	failures          []string
	inDetails, summed bool
}

const maxAvaFailures = 1000

func avaName(title string) string {
	parts := strings.Split(title, " › ")
	return parts[len(parts)-1]
}

func (a *ava) line(r *Report, line string) {
	text, indent := unindent(line)
	switch {
	case strings.HasPrefix(line, "ℹ duration_ms "), indent == 2 && strings.Contains(text, " passing ("):
		a.end(r) // The ticks so far were those of Node or Mocha.
	case indent != 2:
		a.capture(line)
	case text == "─":
		a.inDetails, a.current = true, nil
	case text[0] <= '9' && avaTotal().MatchString(line):
		a.summed, a.inDetails = true, false
	case a.inDetails:
		a.detail(text)
	case hasAnyPrefix(text, "Un", "✘", "✖") && avaBadFile().MatchString(line):
		m := avaBadFile().FindStringSubmatch(line)
		a.current = a.set(m[1]+m[2], Failed)
		a.current.Suite = true
	case hasAnyPrefix(text, "✔", "✘", "✖", "- [") && avaResult().MatchString(line):
		if a.summed { // The runner has started again.
			a.end(r)
		}
		a.result(avaResult().FindStringSubmatch(line))
	default:
		a.capture(line)
	}
}

func (a *ava) result(m []string) {
	a.current = nil
	switch {
	case m[1] == "✔":
		a.add(avaName(m[2]), Passed)
	case !hasAnyPrefix(m[1], "✘", "✖"):
		a.add(avaName(m[2]), Skipped)
	case len(a.failures) < maxAvaFailures:
		a.failures = append(a.failures, cleanName(m[2]))
	default:
		a.extra.Failed++
	}
}

func (a *ava) detail(text string) {
	title := cleanName(text)
	for i, failure := range a.failures {
		if failure == title || strings.HasPrefix(failure, title+" ") {
			a.failures = append(a.failures[:i], a.failures[i+1:]...)
			a.fail(title)
			return
		}
	}
	a.capture(text)
}

func (a *ava) fail(title string) {
	a.current = a.add(avaName(title), Failed)
	a.current.Suite = avaHook().MatchString(a.current.Name)
}

func (a *ava) end(r *Report) {
	if a.summed {
		for _, failure := range a.failures {
			a.fail(failure)
		}
		a.flush(r)
	}
	*a = ava{}
}
