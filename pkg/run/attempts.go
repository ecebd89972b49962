package run

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/base/clip"
)

// VerdictFile holds an attempt's Verdict, when there are several.
const VerdictFile = "verdict.json"

// attemptFiles are the artifacts that are kept of every attempt, and not only of the best.
var attemptFiles = []string{VerdictFile, TestsFile, TranscriptFile, Execute.LogFile(), Verify.LogFile()}

// Summary is how one of several attempts is doing, or ended.
type Summary struct {
	Outcome
	Iterations       int    `json:"iterations"`
	Usage            Usage  `json:"usage,omitzero"`
	Chosen           bool   `json:"chosen"`
	ChangedFileCount int    `json:"changedFileCount"`
	PatchBytes       int64  `json:"patchBytes"`
	Proof            *Proof `json:"proof,omitempty" doc:"Its lists are cut short. The attempt's verdict.json has them whole."`
	Timeline         []Span `json:"timeline,omitempty" doc:"Its stages that have ended, in order."`
}

// Span is one stage of one attempt.
type Span struct {
	Stage      Stage     `json:"stage" enum:"execute,verify"`
	Iteration  int       `json:"iteration"`
	Start      time.Time `json:"start"`
	DurationMs int64     `json:"durationMs"`
}

// AttemptFile names an artifact of the attempt with this number, counted from 1: attempt-2/changes.patch.
func AttemptFile(number int, name string) string { return fmt.Sprintf("attempt-%d/%s", number, name) }

// summarizeAttempts shows each attempt, if there are several. One that has not ended has the outcome unfinished, if that is set.
func (m *machine) summarizeAttempts(unfinished *Outcome) {
	if len(m.Attempts) < 2 {
		return
	}
	m.Run.Attempts = nil
	for i, a := range m.Attempts {
		m.Run.Attempts = append(m.Run.Attempts, Summary{
			Outcome: *cmp.Or(a.Outcome, unfinished, &Outcome{Status: m.statusOf(i)}), Iterations: a.Iteration, Usage: a.Usage, Chosen: i == m.Chosen,
			ChangedFileCount: a.Change.Count, PatchBytes: a.Change.Patch.Size, Proof: a.Verdict.Proof.abridged(), Timeline: a.Timeline,
		})
	}
}

func (m *machine) statusOf(attempt int) Status {
	switch {
	case m.Attempts[attempt].Iteration == 0:
		return Queued
	case slices.ContainsFunc(m.Pending, func(p Pending) bool { return p.Stage == Execute && p.Attempt == attempt }):
		return Executing
	}
	return Verifying
}

// abridged is small enough for a run to hold one for each attempt.
func (p *Proof) abridged() *Proof {
	const kept = 3
	if p == nil {
		return nil
	}
	short := *p
	short.Message = clip.After(p.Message, 300)
	short.Tests, short.Unread, short.Untested = p.Tests[:min(len(p.Tests), kept)], p.Unread[:min(len(p.Unread), kept)], p.Untested[:min(len(p.Untested), kept)]
	return &short
}

// attemptParts returns what is kept of each attempt, if there are several.
func (s State) attemptParts() (parts []Artifact) {
	if len(s.Attempts) < 2 {
		return nil
	}
	for i, a := range s.Attempts {
		if a.Change.Patch.SHA256 != "" {
			parts = append(parts, Artifact{AttemptFile(i+1, PatchFile), a.Change.Patch})
		}
		for _, part := range slices.Concat(a.Logs, a.CheckFiles) {
			if slices.Contains(attemptFiles, part.Name) {
				parts = append(parts, Artifact{AttemptFile(i+1, part.Name), part.Ref})
			}
		}
	}
	return parts
}

// Choosing returns a finished run's state as if it had kept the attempt with this number, for another run to Follow.
// It reports false if that attempt left no change.
func (s State) Choosing(number int) (State, bool) {
	if number < 1 || number > len(s.Rivals) || s.Rivals[number-1].Change.Count == 0 {
		return s, false
	}
	s.Attempts, s.Chosen = []Attempt{{Work: s.Rivals[number-1]}}, 0
	return s, true
}

// keepRivals keeps of each attempt what it takes to check its change again.
func (m *machine) keepRivals() {
	if len(m.Attempts) < 2 {
		return
	}
	for _, a := range m.Attempts {
		m.Rivals = append(slices.Clip(m.Rivals), Work{Change: a.Change, Transcripts: a.Transcripts})
	}
}

// SavedChange returns an attempt's change as its last iteration left it.
func (s State) SavedChange(attempt int) Change {
	if attempt < len(s.Rivals) {
		return s.Rivals[attempt].Change
	}
	return s.Attempts[min(attempt, len(s.Attempts)-1)].Change
}
