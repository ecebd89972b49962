package testreport

import (
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var nodeResult = lazyregexp.New(`^(✔|✖|﹣|⚠|▶) (.*) \([\d.]+ms\)( # .*)?$`)

// nodeSpec reads the spec reporter of node --test, its default from Node 23. The names are those
// that its TAP gives.
type nodeSpec struct {
	tree
	summed bool // What follows the totals repeats the failures, with their details.
}

func (n *nodeSpec) line(r *Report, line string) {
	text, indent := unindent(line)
	if text == "" || text[0] < 0x80 {
		if !strings.Contains(text, "(node:") && !strings.HasPrefix(text, "test at ") {
			n.capture(line)
		}
		return
	}
	m := nodeResult().FindStringSubmatch(text)
	heading := m == nil && strings.HasPrefix(text, "▶ ")
	if n.summed && (heading || m != nil && n.repeated(m) == nil && m[3] == "") {
		n.end(r) // The runner has started again.
	}
	switch {
	case strings.HasPrefix(line, "ℹ duration_ms "):
		n.summed, n.current, r.Seen = true, nil, true
	case heading:
		n.open(strings.TrimPrefix(text, "▶ "), indent)
	case m == nil:
	case n.summed:
		if n.current = n.repeated(m); n.current != nil {
			n.forget(n.current)
		}
	case m[3] != "" || m[1] == "﹣" || m[1] == "⚠":
		n.close(m[2], indent, Skipped)
	case m[1] == "✖":
		n.close(m[2], indent, Failed)
	default:
		n.close(m[2], indent, Passed)
	}
}

// repeated finds the failure that a line after the totals is about. It has only the last part of the name.
func (n *nodeSpec) repeated(m []string) *entry {
	if m[1] != "✖" {
		return nil
	}
	for _, e := range n.entries {
		if e.Status == Failed && strings.HasSuffix(e.Name, m[2]) {
			return e
		}
	}
	return &entry{}
}

func (n *nodeSpec) end(r *Report) {
	if n.summed {
		n.flush(r)
	}
	*n = nodeSpec{}
}
