package run

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// A run's remarks travel in each of its events, so they are bounded.
const maxRemarks, maxRemarkBytes = 100, 128 << 10

// Remark is what a person said to a run's agent while the run was under way.
type Remark struct {
	ID   string    `json:"id" doc:"The same remark, sent again with this id, is said once."`
	Text string    `json:"text"`
	Time time.Time `json:"time"`
}

// Said passes a remark to the run's agents. One that the run Refuses changes nothing.
type Said Remark

func (s Said) apply(m *machine) {
	if m.HasRemark(s.ID) || m.Refuses(s.Text) != nil {
		return
	}
	s.Time = m.now
	m.Run.Said = append(slices.Clip(m.Run.Said), Remark(s))
	m.Changed, m.Poke = true, true
}

// HasRemark reports whether the run has taken the remark with this id.
func (s State) HasRemark(id string) bool {
	return slices.ContainsFunc(s.Run.Said, func(r Remark) bool { return r.ID == id })
}

// Refuses says why no agent of the run would get this text, or returns nil.
func (s State) Refuses(text string) error {
	size := len(text)
	for _, remark := range s.Run.Said {
		size += len(remark.Text)
	}
	switch {
	case s.Rules.VerifyOnly:
		return errors.New("it only checks a change, and has no agent")
	case s.Run.Status.Final() || s.Decided != nil || s.Stop != nil || !slices.ContainsFunc(s.Attempts, Attempt.isOpen):
		return fmt.Errorf(`its agent has ended; go on with: drydock continue %s "feedback"`, s.Run.ID)
	case len(s.Run.Said) >= maxRemarks || size > maxRemarkBytes:
		return fmt.Errorf("a run takes %d remarks, of %d KiB in all; let it end, and continue it", maxRemarks, maxRemarkBytes>>10)
	}
	return nil
}

// Remarks returns the texts of what was said to the run, oldest first.
func (r Run) Remarks() (texts []string) {
	for _, remark := range r.Said {
		texts = append(texts, remark.Text)
	}
	return texts
}

func (a Attempt) isOpen() bool { return a.Outcome == nil }

// sendBackUnheard gives another iteration to each agent that had finished before a remark reached it. No verdict
// stands until it has had that.
func (m *machine) sendBackUnheard() {
	if m.Stop != nil || m.Decided != nil {
		return
	}
	for i := range m.Attempts {
		a := &m.Attempts[i]
		// Spare is bounded too, so that a worker that never says what it heard cannot go round for ever.
		unheard := a.Heard < len(m.Run.Said) && a.Spare < len(m.Run.Said)
		if !unheard || a.Faulted || a.isOpen() && !a.Unverified {
			continue
		}
		if a.Verdict.Status == "" && a.Iteration > 0 {
			a.Feedback = "" // It was about an earlier change, and the agent has had it.
		}
		a.Outcome, a.Unverified = nil, false
		a.Spare++
		m.iterate(i)
	}
}

// Working returns the ticket of an attempt's agent, if a worker holds it.
func (s State) Working(attempt int) (Ticket, bool) {
	for _, p := range s.Pending {
		if p.Stage == Execute && p.Attempt == attempt && p.Holder != "" {
			return p.Ticket, true
		}
	}
	return Ticket{}, false
}
