package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drydock/drydock/pkg/run"
)

// proofDetails prints what a proof has besides its headline.
func (a *app) proofDetails(proof *run.Proof) {
	if proof == nil {
		return
	}
	p := a.out
	if len(proof.Unread) > 0 {
		p.line("  %s %s", p.paint(yellow, "no check opened or ran"), oneLine(strings.Join(proof.Unread[:min(len(proof.Unread), maxListed)], ", ")))
	}
	for _, place := range proof.Untested[:min(len(proof.Untested), maxListed)] {
		p.line("  %s %s", p.paint(yellow, "untested"), oneLine(place.String()))
	}
	if more := len(proof.Untested) - maxListed; more > 0 {
		p.line("  and %d more untested; see them with --json", more)
	}
	if v := proof.Variants; v.Total > 0 {
		p.line("  %s", p.paint(dim, fmt.Sprintf("tried %d of %s of the change; %d did not build", v.Tried, plural(v.Total, "variant"), v.Unbuilt)))
	}
}

// untestedMarker follows a patch line by line, to tell the added lines that are untested.
type untestedMarker struct {
	places []run.Untested
	path   string
	next   int // The number, in the changed file, of the next line that it has.
}

func newUntestedMarker(proof *run.Proof) *untestedMarker {
	if proof == nil {
		return &untestedMarker{}
	}
	return &untestedMarker{places: proof.Untested}
}

// seeHeader takes a line of a file's header, or the one that starts a hunk.
func (m *untestedMarker) seeHeader(line string) {
	if name, ok := strings.CutPrefix(line, "+++ "); ok {
		name = strings.TrimSuffix(name, "\t")
		if unquoted, err := strconv.Unquote(name); err == nil {
			name = unquoted
		}
		m.path = strings.TrimPrefix(name, "b/")
	} else if _, after, ok := strings.Cut(line, " +"); ok && strings.HasPrefix(line, "@@") {
		_, _ = fmt.Sscanf(after, "%d", &m.next) // Git wrote it.
	}
}

// seeLine takes a line of a hunk, and reports whether it is untested. A removed line is, if its removal is.
func (m *untestedMarker) seeLine(line string) bool {
	number := m.next
	isAdded, isRemoved := strings.HasPrefix(line, "+"), strings.HasPrefix(line, "-")
	if isAdded || strings.HasPrefix(line, " ") {
		m.next++
	}
	return slices.ContainsFunc(m.places, func(u run.Untested) bool {
		return u.Path == m.path && (isAdded && u.Line <= number && number < u.Line+u.Lines || isRemoved && u.Lines == 0 && u.Line == number)
	})
}
