package run

import (
	"slices"
	"strings"
	"time"
)

const branchPrefix = "drydock/"

// BranchLabel is the label that names the branch which a follow-up adds to.
const BranchLabel = "drydock.branch"

// Publication is how far a run's change has got on its way to a pull request.
type Publication struct {
	PRURL    string `json:"prUrl,omitempty" doc:"The pull request. A remote that is no forge gets only the branch."`
	PRBranch string `json:"prBranch,omitempty"`
	PRCommit string `json:"prCommit,omitempty" doc:"This run's commit on the branch, once it is pushed."`
}

// BranchOf names the branch that a run starts.
func BranchOf(id string) string { return branchPrefix + id }

// StarterOf returns the run that a branch is named for, if it is one of Drydock's.
func StarterOf(branch string) (id string, ok bool) {
	id, ok = strings.CutPrefix(branch, branchPrefix)
	return id, ok && IsID(id)
}

// Publishable reports whether a change with this verdict is to be proposed.
func (s Status) Publishable() bool { return s == Passed || s == Unverified || s == NeedsReview }

// OnBranch reports whether all of the run's work is on a pull request's branch. A follow-up then
// starts from that branch's head, which people may have moved, and not from the run's own change.
func (s State) OnBranch() bool {
	return s.Run.PRCommit != "" || s.Run.PRBranch != "" && s.Run.ChangedFileCount == 0
}

// Republish sends a run back to the collector, if it ended with a verdict that was to be published
// and was not. Otherwise it changes nothing. It is the one way out of a final status.
func Republish(s State, now time.Time) (State, Effects) {
	if !s.Run.Status.Final() || s.Run.Status.Publishable() || s.Decided == nil || !s.Decided.Status.Publishable() {
		return s, Effects{}
	}
	m := machine{State: s.clone(), now: now}
	m.Run.Outcome, m.Run.FinishedAt, m.Stop, m.News = Outcome{Status: Collecting}, time.Time{}, nil, true
	m.send(Collect, 0)
	return m.State, m.Effects
}

// replacing returns fresh, and those of old whose names it lacks.
func replacing(old, fresh []Artifact) []Artifact {
	kept := slices.DeleteFunc(slices.Clone(old), func(a Artifact) bool {
		return slices.ContainsFunc(fresh, func(b Artifact) bool { return a.Name == b.Name })
	})
	return append(kept, fresh...)
}
