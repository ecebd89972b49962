package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	tapPoint     = lazyregexp.New(`^(not )?ok(?: (\d+))?(?: -)?(?: (.*))?$`)
	tapPlan      = lazyregexp.New(`^1\.\.\d+( #.*)?$`)
	tapDirective = lazyregexp.New(`(?i)(?:^|\s)#\s*(skip|todo|time=)`)
	tapUnescape  = strings.NewReplacer(`\#`, "#", `\\`, `\`)
)

// tap reads the Test Anything Protocol, as node --test, tape, node-tap, bats and Perl print it.
type tap struct {
	tree
	begun  bool
	inYAML bool
	margin int
	// tape makes a point of each assertion, and names its tests only in comments.
	heading  string
	headings batch
}

func (t *tap) line(r *Report, line string) {
	text, indent := unindent(line)
	switch {
	case t.inYAML && (indent >= t.margin || text == ""):
		t.diagnostic(text, line, indent)
	case strings.HasPrefix(text, "TAP version ") && indent == 0:
		t.end(r)
		t.begun, r.Seen = true, true
	case strings.HasPrefix(text, "1..") && tapPlan().MatchString(text):
		t.begun, t.current = true, nil
	case hasAnyPrefix(text, "ok", "not ok"):
		t.point(text, indent)
	case strings.HasPrefix(text, "# Subtest: "):
		t.open(tapUnescape.Replace(text[len("# Subtest: "):]), indent)
		t.current = nil
	case !t.begun:
	case text == "---" && indent > 0:
		t.inYAML, t.margin = true, indent
	case strings.HasPrefix(text, "Bail out!"):
		t.add(text, Failed).Suite = true
	case strings.HasPrefix(line, "# pass  "): // Only tape puts two spaces here.
		t.headings.flush(r)
		*t = tap{}
	case strings.HasPrefix(line, "# "):
		t.heading = cleanName(line[2:])
		t.capture(line)
	}
}

func (t *tap) diagnostic(text, line string, indent int) {
	switch {
	case indent == t.margin && text == "...":
		t.inYAML = false
	case indent == t.margin && text == "type: 'suite'" && t.last != nil && !t.last.Suite:
		t.last.Suite = true
		if t.last.Status == Passed {
			t.last.Status = Skipped
		}
	case !hasAnyPrefix(text, "duration_ms:", "failureType:") && !strings.Contains(text, "node:"):
		t.capture(line)
		t.headings.capture(line)
	}
}

func (t *tap) point(text string, indent int) {
	m := tapPoint().FindStringSubmatch(text)
	// Without a header, only a count from one tells TAP from a program that says "ok".
	if m == nil || !t.begun && m[2] != "1" || m[2] == "" && !strings.Contains(text, "ok - ") && m[3] != "" {
		return
	}
	t.begun, t.inYAML = true, false
	name, status := m[3], Passed
	if m[1] != "" {
		status = Failed
	}
	if at := tapDirective().FindStringSubmatchIndex(name); at != nil {
		if name[at[2]:at[3]] != "time=" {
			status = Skipped
		}
		name = name[:at[0]]
	}
	if name == "" {
		name = "(unnamed)"
	}
	t.close(tapUnescape.Replace(name), indent, status)
	t.headings.current = t.headings.set(t.heading, status)
	if status != Failed {
		t.headings.current = nil
	}
	t.headings.capture(text)
}

func (t *tap) end(r *Report) {
	t.flush(r)
	*t = tap{}
}
