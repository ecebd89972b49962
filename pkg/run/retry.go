package run

import (
	"slices"
	"strings"
	"time"
)

const (
	// maxErrors is how many tries of a task may end in a passing fault.
	maxErrors = 3
	// maxDeaths is how many workers may die or fall silent over one task, restarts of a server included.
	maxDeaths = 5
	// A run lists so many retries, with so many bytes of each cause.
	maxRetries, maxCause = 50, 500
)

// Retry is a task that had to start again.
type Retry struct {
	Stage     Stage     `json:"stage"`
	Attempt   int       `json:"attempt,omitempty" doc:"From 1, when several agents work side by side."`
	Iteration int       `json:"iteration,omitempty"`
	Try       int       `json:"try" doc:"The try that follows. The first retry is try 2."`
	Cause     string    `json:"cause" doc:"What ended the try before."`
	Time      time.Time `json:"time"`
}

// retry supersedes a try, so that its late result is ignored, and says so in the run.
func (m *machine) retry(p *Pending, after time.Duration, cause string) {
	if len(cause) > maxCause {
		cause = strings.ToValidUTF8(cause[:maxCause], "") + "…"
	}
	p.Try++
	p.Holder, p.Cause, p.Spent = "", cause, Usage{}
	m.offerAfter(p, after)
	if m.Stop != nil && p.Stage != Collect { // The next worker only saves what is left of this try.
		return
	}
	retry := Retry{Stage: p.Stage, Iteration: p.Iteration, Try: p.Try, Cause: cause, Time: m.now}
	if len(m.Attempts) > 1 && (p.Stage == Execute || p.Stage == Verify) {
		retry.Attempt = p.Attempt + 1
	}
	latest := m.Run.Retries[max(len(m.Run.Retries)+1-maxRetries, 0):]
	m.Run.Retries = append(slices.Clip(latest), retry)
	m.Run.RetryCount++
	m.Retried = true
}

func (m *machine) offerAfter(p *Pending, after time.Duration) {
	if after == 0 {
		m.offer(p)
		return
	}
	p.Due, m.Changed = m.now.Add(after), true
}

// claimLost deals with a claim whose holder is dead or silent. The task may be what kills its workers, so it
// gets only so many.
func (m *machine) claimLost(c Claim, after time.Duration, cause string) {
	i := m.find(c)
	if i < 0 { // The end of another task has removed it.
		return
	}
	p := &m.Pending[i]
	a := &m.Attempts[c.Attempt]
	a.Usage = a.Usage.Plus(p.Spent) // No result will tell of it.
	p.Deaths++
	if p.Deaths < maxDeaths {
		m.retry(p, after, cause)
		return
	}
	const message = "%d workers in turn died or fell silent over the %s task; see their logs, and whether they ran out of memory"
	Result{Claim: c, Fault: Abort(ReasonInternal, message, p.Deaths, p.Stage)}.apply(m)
}

// Suspicion says whether one of the run's tasks may be what keeps killing a server: it has lost a worker
// before. since is when the latest such task that is held was taken, and zero if none is held.
func (s State) Suspicion() (suspect bool, since time.Time) {
	for _, p := range s.Pending {
		if p.Deaths == 0 {
			continue
		}
		suspect = true
		if p.Holder != "" && p.Since.After(since) {
			since = p.Since
		}
	}
	return suspect, since
}

// Abandoned ends a run whose stored state cannot be used. It relies on nothing in that state.
type Abandoned struct{ Cause error }

func (a Abandoned) apply(m *machine) {
	m.Run.Outcome = Abort(ReasonInternal, "the run's stored state is damaged, so it cannot go on: %v", a.Cause).Outcome
	m.Run.FinishedAt = m.now
	m.Pending, m.Stop, m.Decided = nil, nil, new(m.Run.Outcome)
	if m.Chosen < 0 || m.Chosen >= len(m.Attempts) {
		m.Attempts, m.Chosen = []Attempt{{}}, 0
	}
	m.Poke, m.Changed = true, true
}
