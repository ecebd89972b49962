package run

import (
	"cmp"
	"slices"
	"time"
)

const maxDecisions, maxReused, maxPersonal = 200, 20, 100

func (r Result) apply(m *machine) {
	if !m.Holds(r.Claim) {
		return
	}
	i := m.find(r.Claim)
	p, a := &m.Pending[i], &m.Attempts[r.Attempt]
	m.Changed = true
	m.record(r, a)
	mayRetry := (m.Stop == nil || r.Stage == Collect) && !r.Paid
	switch {
	case mayRetry && r.Released:
		m.retry(p, 0, "its worker was shut down")
		return
	case mayRetry && r.Fault != nil && r.Fault.Retry && p.Errors+1 < maxErrors:
		p.Errors++
		m.retry(p, time.Duration(p.Errors*p.Errors)*time.Second, r.Fault.Message)
		return
	}
	m.Pending = slices.Delete(m.Pending, i, i+1)
	if r.Paid && r.Released {
		r.Fault = Abort(ReasonInternal, "the agent finished, but its worker was shut down before its work was saved; raise --drain")
	} else if r.Paid && r.Fault != nil && r.Fault.Retry {
		r.Fault = Abort(r.Fault.Reason, "the agent finished, but not all of its work could be saved: %s", r.Fault.Message)
	}
	switch r.Stage {
	case Materialize:
		m.materialized(r)
	case Baseline:
		m.Baseline = r.Baseline
		m.Poke = m.Poke || m.waitsFor(Verify)
		if r.Fault != nil {
			m.stop(r.Fault.Outcome)
		}
	case Execute:
		m.executed(r, a)
	case Verify:
		m.verified(r, a)
	case Collect:
		m.collected(r)
	}
}

// record keeps what is true of a try whether or not it is the last.
func (m *machine) record(r Result, a *Attempt) {
	m.Run.TimingsMs[string(r.Stage)] += r.ElapsedMs
	if r.Publication.PRCommit != "" {
		m.Run.Publication = r.Publication
	}
	if r.Stage == Execute || r.Stage == Verify {
		a.Logs, a.Usage = slices.Concat(a.Logs, r.Logs), a.Usage.Plus(r.Usage)
		start := m.now.Add(-time.Duration(r.ElapsedMs) * time.Millisecond)
		a.Timeline = append(slices.Clip(a.Timeline), Span{Stage: r.Stage, Iteration: r.Iteration, Start: start, DurationMs: r.ElapsedMs})
	} else {
		m.Logs = slices.Concat(m.Logs, r.Logs)
	}
	if len(r.Personal) > 0 {
		m.Run.Personal = r.Personal[:min(len(r.Personal), maxPersonal)]
	}
	for _, what := range r.Reused {
		if !slices.Contains(m.Run.Reused, what) && len(m.Run.Reused) < maxReused {
			m.Run.Reused = append(slices.Clip(m.Run.Reused), what)
		}
	}
	for _, d := range r.Network {
		i := slices.IndexFunc(m.Run.Network, func(e NetworkDecision) bool {
			return e.Host == d.Host && e.Port == d.Port && e.Allowed == d.Allowed && e.Reason == d.Reason
		})
		if i >= 0 {
			m.Run.Network[i].Count += d.Count
			m.Run.Network[i].Bytes += d.Bytes
		} else if len(m.Run.Network) < maxDecisions {
			m.Run.Network = append(m.Run.Network, d)
		}
	}
}

func (m *machine) materialized(r Result) {
	if r.Fault != nil {
		m.stop(r.Fault.Outcome)
	}
	if r.Prepared != nil {
		m.Prepared, m.Baseline, m.Run.BaseCommit = *r.Prepared, r.Prepared.Baseline, r.Prepared.BaseCommit
		m.adoptLimits()
	}
	if m.Rebasing != nil && r.Change != nil {
		m.adoptRebased(*r.Change)
	}
	if m.Stop != nil {
		return
	}
	if m.Prepared.HasChecks && m.Baseline.SHA256 == "" {
		m.send(Baseline, 0)
	}
	for i := range m.Attempts {
		m.begin(i)
	}
}

func (m *machine) iterate(attempt int) {
	m.Attempts[attempt].Iteration++
	m.send(Execute, attempt)
}

func (m *machine) executed(r Result, a *Attempt) {
	idle := r.Change == nil || r.Change.Patch == a.Change.Patch
	if !idle {
		a.Change, a.Verdict, a.CheckFiles = *r.Change, Verdict{}, nil // That verdict was on another change.
	}
	if r.Change != nil && r.Fault == nil { // A conflict with no markers is settled by a turn, whatever that did.
		a.Change.Conflicts = r.Change.Conflicts
	}
	a.Answer = cmp.Or(r.Answer, a.Answer)
	a.AgentFiles, a.Heard = r.Files, max(a.Heard, r.Heard)
	if r.Session.ID != "" {
		a.Session = r.Session
	}
	for _, log := range r.Logs {
		if log.Name == TranscriptFile {
			a.Transcripts = append(slices.Clip(a.Transcripts), log.Ref)
		}
	}
	switch {
	case m.Stop != nil:
	case r.Fault != nil:
		a.Outcome, a.Faulted = &r.Fault.Outcome, true
	case r.Verdict != nil: // The checks ran in the agent's own box.
		a.Verdict, a.Outcome = *r.Verdict, new(r.Verdict.Outcome)
	case len(a.Change.Conflicts) > 0:
		m.sendBackConflicts(r.Attempt, idle)
	case idle && a.isSentBack():
		a.giveUp()
	default:
		m.judge(a)
	}
}

// judge queues the attempt's change for the verifier, if there is anything to check.
func (m *machine) judge(a *Attempt) {
	if a.Unverified = m.Prepared.HasChecks; !a.Unverified {
		a.Outcome = &Outcome{Status: Unverified}
	}
}

func (m *machine) verified(r Result, a *Attempt) {
	a.CheckFiles = r.Files
	if r.Verdict != nil {
		a.Verdict, a.Feedback = *r.Verdict, r.Verdict.Feedback
		a.Verdict.Feedback = ""
	}
	switch {
	case m.Stop != nil:
	case r.Fault != nil:
		a.Outcome, a.Faulted = &r.Fault.Outcome, true
	case a.Verdict.Status == Passed && a.Change.Count == 0 && m.Rules.WantsChange && !m.Prepared.JudgesTranscript:
		a.Outcome = &Outcome{Status: Unchanged, Message: "nothing was changed, so the checks only passed on the code as it was"}
	case !a.isSentBack() || m.Rules.VerifyOnly || !m.hasTriesLeft(a):
		a.Outcome = new(a.Verdict.Outcome)
	case a.Change.Count == 0:
		a.giveUp()
	default:
		m.iterate(r.Attempt)
	}
}

func (m *machine) hasTriesLeft(a *Attempt) bool { return a.Iteration-a.Spare < m.Rules.MaxIterations }

// isSentBack reports whether the verdict is one that the agent could do something about.
func (a *Attempt) isSentBack() bool {
	return a.Verdict.Status == Failed || a.Verdict.Reason == ReasonUnproven && a.Feedback != ""
}

// giveUp ends an attempt whose agent, asked once more, would only do nothing again.
func (a *Attempt) giveUp() {
	a.Outcome = new(a.Verdict.Outcome)
	a.Outcome.Message += "; the agent's last iteration changed nothing"
}

func (m *machine) collected(r Result) {
	outcome := *m.Decided
	if r.Fault != nil {
		outcome = r.Fault.Outcome
	}
	m.Run.Artifacts = replacing(m.Run.Artifacts, replacing(r.Files, r.Logs))
	if _, saved := m.Run.Artifact(PatchFile); !saved && m.Work().Change.Patch.SHA256 != "" {
		m.Run.Artifacts = append(m.Run.Artifacts, Artifact{PatchFile, m.Work().Change.Patch})
	}
	m.finish(outcome)
}
