package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	proveFile    = lazyregexp.New(`^(?:\[[\d:]+\] )?(\S+\.\w+) \.{2,}(?: (.*))?$`)
	provePassed  = lazyregexp.New(`^ok(?: +\d+ ms.*)?$`)
	proveSummary = lazyregexp.New(`^(\S+) +\(Wstat: `)
	proveProblem = lazyregexp.New(`^  (Failed tests?|Non-zero (exit|wait) status|Parse errors):`)
	proveTotals  = lazyregexp.New(`^Files=\d+, Tests=\d+,`)
)

// prove reads Perl's test harness, to which each file is one test.
type prove struct {
	batch
	// said holds the lines since the last file's result: what a test writes to standard error comes before its name.
	said    excerpt
	summary *entry
}

func (p *prove) line(r *Report, line string) {
	switch {
	case strings.Contains(line, " ..") && proveFile().MatchString(line):
		p.file(proveFile().FindStringSubmatch(line))
	case strings.HasPrefix(line, "Files=") && proveTotals().MatchString(line):
		p.flush(r)
		*p = prove{}
	case strings.HasPrefix(line, "Bailout called."):
		p.set(line, Failed).Suite = true
	case strings.Contains(line, "(Wstat: ") && proveSummary().MatchString(line):
		p.summary = p.find(proveSummary().FindStringSubmatch(line)[1])
	case p.summary != nil && proveProblem().MatchString(line):
		p.summary.Status = Failed
	case p.current != nil && hasAnyPrefix(line, "Dubious, ", "Failed "):
		p.current.Status = Failed
	case line != "":
		p.said.add(line)
	}
}

// file takes a test to have passed until the harness says otherwise, which it does for each that fails.
func (p *prove) file(m []string) {
	status := Passed
	if strings.HasPrefix(m[2], "skipped") {
		status = Skipped
	}
	p.current = p.set(m[1], status)
	if status == Passed && !provePassed().MatchString(m[2]) {
		for line := range strings.Lines(p.said.String()) {
			p.capture(strings.TrimSuffix(line, "\n"))
		}
	}
	p.said = excerpt{}
}

func (*prove) end(*Report) {}
