package run

import (
	"cmp"
	"slices"

	"github.com/drydock/drydock/pkg/order"
)

// summarize shows the best attempt so far as the run's.
func (m *machine) summarize() {
	m.Chosen, m.Run.Usage, m.Run.Iterations = 0, Usage{}, 0
	for i, a := range m.Attempts {
		m.Run.Usage = m.Run.Usage.Plus(a.Usage)
		if a.compare(m.Attempts[m.Chosen]) < 0 {
			m.Chosen = i
		}
	}
	best := m.Attempts[m.Chosen]
	m.Run.Iterations, m.Run.Answer = best.Iteration, best.Answer
	m.Run.ChangedFiles, m.Run.ChangedFileCount = append([]string{}, best.Change.Files...), best.Change.Count
	m.Run.LeftOut, m.Run.LeftOutCount = best.Change.LeftOut, best.Change.LeftOutCount
	m.Run.Checks, m.Run.ReviewFiles = append([]Check{}, best.Verdict.Checks...), best.Verdict.ReviewFiles
	m.Run.Proof, m.Run.Conflicts = best.Verdict.Proof, best.Change.Conflicts
	m.summarizeAttempts(nil)
}

// compare orders attempts from the best: by status, then by what failed, then by having changed
// something, then by proof, then by the smaller patch.
func (a Attempt) compare(b Attempt) int { return slices.Compare(a.score(), b.score()) }

func (a Attempt) score() []int64 {
	status := cmp.Or(a.Outcome, &Outcome{Status: Canceled}).Status
	var unchecked, failedChecks, failedTests, idle int64
	if a.Verdict.Status == "" {
		unchecked = 1
	}
	if a.Change.Count == 0 {
		idle = 1
	}
	for _, c := range a.Verdict.Checks {
		if c.Status != Passed {
			failedChecks++
		}
		if c.Tests != nil {
			failedTests += int64(c.Tests.Failed)
		}
	}
	return slices.Concat([]int64{int64(status.rank()), unchecked, failedChecks, failedTests, idle}, a.Verdict.Proof.rank(), []int64{a.Change.Patch.Size})
}

// decide settles the outcome, once no stage is at work.
func (m *machine) decide() {
	stop := m.Stop
	m.Decided = cmp.Or(m.Attempts[m.Chosen].Outcome, stop)
	if stop != nil && stop.Status == Canceled {
		m.Decided = stop
	}
	// From here, Stop means that collecting itself was stopped.
	m.Stop = nil
	m.summarizeAttempts(stop)
}

// finish ends the run, and drops what only an unfinished or a kept run needs.
func (m *machine) finish(outcome Outcome) {
	m.Run.Outcome, m.Run.FinishedAt = outcome, m.now
	m.Run.TimingsMs["total"] = m.now.Sub(m.Run.CreatedAt).Milliseconds()
	m.Run.TimingsMs["queue"] = cmp.Or(m.StartedAt, m.now).Sub(m.Run.CreatedAt).Milliseconds()
	work := m.Work()
	wanted := m.Rules.Keep == order.KeepAlways || m.Rules.Keep == order.KeepOnFailure && outcome.Status.ExitCode() != 0
	m.Run.Kept = wanted && m.Prepared.Snapshot != ""
	work.Feedback = ""
	if m.Rules.Keep == order.KeepNever {
		work.Session = Session{}
	}
	m.keepRivals()
	m.Attempts, m.Chosen, m.Logs = []Attempt{{Work: work, Outcome: m.Decided}}, 0, nil
}
