package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	pytestVerbose = lazyregexp.New(`^(\S+?::.+?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)(?: \(.*\))?(?: +\[ *[\d/%]+\])?$`)
	pytestShort   = lazyregexp.New(`^(PASSED|FAILED|ERROR) ([^\s\[]+(?:\[.*?\])?)(?: - .*)?$`)
	pytestTotals  = lazyregexp.New(`^(?:=+ )?(no tests ran|\d+ (?:passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?)(?:, \d+ [a-z ]+)*) in [\d.]+ ?s`)
	pytestHeading = lazyregexp.New(`^_+ (?:ERROR (?:at \w+ of|collecting) )?(.*[^_ ].*?) _+$`)
	pytestMarks   = map[string]Status{"PASSED": Passed, "XPASS": Passed, "FAILED": Failed, "ERROR": Failed, "SKIPPED": Skipped, "XFAIL": Skipped}
	pytestWords   = map[string]Status{"passed": Passed, "xpassed": Passed, "failed": Failed, "skipped": Skipped, "xfailed": Skipped}
)

// pytest reads pytest. Names come from -v, and from the short summary, which -r can extend to passes.
type pytest struct {
	batch
	details batch // Tracebacks, under headings that hold only the end of a test's name.
	inShort bool
}

func (p *pytest) held(batches []*batch) []*batch { return append(batches, &p.batch, &p.details) }

func (p *pytest) line(r *Report, line string) {
	if strings.Contains(line, " in ") && (line[0] == '=' || line[0] == 'n' || line[0] <= '9') && pytestTotals().MatchString(line) {
		p.sum(r, line)
		return
	}
	switch {
	case strings.HasPrefix(line, "=") && strings.HasSuffix(line, "="):
		p.inShort, p.details.current = strings.Contains(line, " short test summary info "), nil
	case p.inShort:
		if m := pytestShort().FindStringSubmatch(line); m != nil {
			p.set(m[2], pytestMarks[m[1]]).Suite = !strings.Contains(m[2], "::")
		}
	case strings.HasPrefix(line, "_") && pytestHeading().MatchString(line):
		p.details.current = p.details.set(pytestHeading().FindStringSubmatch(line)[1], Failed)
	case p.details.current != nil:
		p.details.capture(line)
	case strings.Contains(line, "::"):
		if m := pytestVerbose().FindStringSubmatch(line); m != nil {
			p.set(m[1], pytestMarks[m[2]])
		}
	}
}

func (p *pytest) sum(r *Report, line string) {
	// An error is of a file, or of a test that may be counted as passed too, so names count those.
	counts, named := totals(line, pytestWords), p.counts()
	errored := totals(line, map[string]Status{"error": Failed, "errors": Failed}).Failed
	if errored > 0 && named.Failed == 0 && len(p.entries) == 0 {
		counts.Failed += errored
	}
	counts.Failed = max(counts.Failed, min(named.Failed, counts.Failed+errored))
	for _, e := range p.entries {
		_, title, ok := strings.Cut(e.Name, "::")
		if !ok {
			title = e.Name
		}
		if detail := p.details.find(strings.ReplaceAll(title, "::", ".")); detail != nil && e.Status == Failed {
			e.output = detail.output
		}
	}
	p.settle(r, counts)
	*p = pytest{}
}

func (p *pytest) end(r *Report) { p.flush(r) }
