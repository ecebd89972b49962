package run

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
)

// RebaseRequest is the request of a run that goes on from another on a new base, and was given no feedback.
// Its agent starts only if the change conflicts there, or fails its checks.
const RebaseRequest = "Bring the change up to date with its new base."

// Rebase is a change that the materializer is to merge into the run's own base.
type Rebase struct {
	From   Prepared `json:"from"`
	Change Change   `json:"change"`
}

// Conflict is a file in which a change and its new base disagree.
type Conflict struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Rebase makes a run that follows another start from its own order's source. It has no change until the
// materializer has merged the other's, since a patch means nothing apart from its base.
func (s *State) Rebase(parent State) {
	s.Rebasing = cmp.Or(parent.Rebasing, &Rebase{From: s.Prepared, Change: s.Attempts[0].Change})
	s.Prepared, s.Rules.Rebased, s.Rules.Afresh = Prepared{}, true, false
	for i := range s.Attempts {
		s.Attempts[i].Change = Change{}
	}
}

// adoptRebased gives every attempt the change as it is on the new base.
func (m *machine) adoptRebased(merged Change) {
	if !m.Rules.VerifyOnly || len(merged.Conflicts) == 0 { // Otherwise the next merge starts from the change that has no markers.
		m.Rebasing = nil
	}
	for i := range m.Attempts {
		m.Attempts[i].Change = merged
		m.Attempts[i].Feedback = "The work so far has been moved onto another commit of the repository, so files may differ from what you last saw."
	}
}

// begin gives an attempt its first task.
func (m *machine) begin(attempt int) {
	a := &m.Attempts[attempt]
	switch conflicts := a.Change.Conflicts; {
	case len(conflicts) > 0 && m.Rules.VerifyOnly:
		a.Outcome = conflictOutcome(conflicts)
	case len(conflicts) > 0:
		a.Feedback = conflictFeedback(conflicts)
		m.iterate(attempt)
	case m.Rules.VerifyOnly, m.Rules.Rebased && m.Run.Feedback == RebaseRequest:
		m.judge(a)
	default:
		m.iterate(attempt)
	}
}

// sendBackConflicts deals with a change that still has conflict markers, which no check need notice.
func (m *machine) sendBackConflicts(attempt int, idle bool) {
	a := &m.Attempts[attempt]
	if idle || !m.hasTriesLeft(a) {
		a.Outcome = conflictOutcome(a.Change.Conflicts)
		return
	}
	a.Feedback = conflictFeedback(a.Change.Conflicts)
	m.iterate(attempt)
}

func conflictOutcome(conflicts []Conflict) *Outcome {
	var paths []string
	for _, c := range conflicts {
		paths = append(paths, c.Path)
	}
	return &Fail(ReasonConflict, "the change conflicts with its new base in %s", clip.Some(paths)).Outcome
}

func conflictFeedback(conflicts []Conflict) string {
	var text strings.Builder
	text.WriteString("The work so far has been merged into another commit of the repository, which is now HEAD, and these files conflict:\n\n")
	for _, c := range conflicts {
		fmt.Fprintf(&text, "- %s: %s\n", c.Path, c.Reason)
	}
	text.WriteString("\nThe paths are from the top of the repository. Resolve each conflict so that both sides keep their purpose, and leave no conflict markers. " +
		"No git merge or rebase is under way, so just edit the files.")
	return text.String()
}
