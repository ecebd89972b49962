package publish

import (
	"fmt"
	"strings"

	"github.com/drydock/drydock/pkg/run"
)

const maxUntested = 3_000

// proofHeadline is what follows the word for a verdict. Names are the agent's text, and so are code.
func proofHeadline(p *run.Proof) string {
	switch {
	case p == nil:
		return ""
	case p.Status == run.Proven:
		return ", proven by " + names(p.Tests[:min(len(p.Tests), 3)], p.TestCount)
	case p.Status == run.Skipped:
		return ", proof skipped"
	}
	return ", unproven: " + p.Message // One of Drydock's own sentences.
}

// proofSection says what the checks' passing shows about the change, and what it does not.
func proofSection(p *run.Proof) string {
	if p == nil || p.Status == run.Skipped {
		return ""
	}
	var b strings.Builder
	b.WriteString("\n### Proof\n\n")
	switch {
	case p.Status == run.Unproven:
		b.WriteString("Unproven: " + p.Message + ". That is no fault in a refactoring or a change to docs. A change of behaviour could be wrong and still pass.\n")
	case p.Message != "":
		fmt.Fprintf(&b, "Proven by %s: %s.\n", names(p.Tests, p.TestCount), p.Message)
	default:
		fmt.Fprintf(&b, "These fail without the change, and pass with it: %s.\n", names(p.Tests, p.TestCount))
	}
	if len(p.Unread) > 0 {
		b.WriteString("\nNo check opened or ran: " + names(p.Unread, len(p.Unread)) + "\n")
	}
	if v := p.Variants; v.Total > 0 {
		fmt.Fprintf(&b, "\n%d of %d variants of the change were tried. Places where no check noticed one: %d.\n\n", v.Tried, v.Total, len(p.Untested))
	}
	room := maxUntested
	for _, place := range p.Untested {
		item := "- " + code(place.String()) + "\n"
		if room -= len(item); room > 0 {
			b.WriteString(item)
		}
	}
	return b.String()
}
