package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	denoFile   = lazyregexp.New(`^running \d+ tests? from (?:\./)?(.+)$`)
	denoResult = lazyregexp.New(`^(.+?) \.\.\.(?: (ok|FAILED|ignored|cancelled|INCOMPLETE)(?: \(.*\))?)?$`)
	denoDetail = lazyregexp.New(`^(.+) => (\S+):\d+:\d+$`)
	denoBroken = lazyregexp.New(`^(?:\./)?(\S+) \(uncaught error\)$`)
	denoTotals = lazyregexp.New(`^(ok|FAILED) \| \d+ passed`)
	denoMarks  = map[string]Status{"ok": Passed, "ignored": Skipped, "FAILED": Failed, "cancelled": Failed, "INCOMPLETE": Failed}
)

// deno reads deno test. A test with steps is a group of them.
type deno struct {
	tree
	file               string
	inOutput, inErrors bool
}

func (d *deno) isQuoting() bool { return d.inOutput }

func (d *deno) line(r *Report, line string) {
	switch {
	case strings.HasPrefix(line, "running ") && denoFile().MatchString(line):
		d.open(denoFile().FindStringSubmatch(line)[1], -1)
		d.file, d.inOutput = d.groups[0].name, false
	case d.file == "":
	case denoTotals().MatchString(line):
		d.end(r)
	case strings.HasPrefix(line, "-----") && strings.Contains(line, " output "):
		d.inOutput = !strings.Contains(line, " end ")
	case d.inOutput:
	case line == " ERRORS" || line == " FAILURES":
		d.inErrors, d.current = true, nil
	case d.inErrors:
		d.detail(line)
	default:
		d.result(line)
	}
}

func (d *deno) result(line string) {
	text, indent := unindent(line)
	switch m := denoResult().FindStringSubmatch(text); {
	case m == nil:
	case m[2] == "":
		d.open(m[1], indent)
	default:
		d.close(m[1], indent, denoMarks[m[2]])
	}
}

func (d *deno) detail(line string) {
	if m := denoBroken().FindStringSubmatch(line); m != nil {
		d.current = d.set(m[1], Failed)
		d.current.Suite = true
	} else if m := denoDetail().FindStringSubmatch(line); m != nil {
		d.current = d.find(strings.TrimPrefix(m[2], "./") + " > " + strings.ReplaceAll(m[1], " ... ", " > "))
	} else {
		d.capture(line)
	}
}

func (d *deno) end(r *Report) {
	d.flush(r)
	*d = deno{}
}
