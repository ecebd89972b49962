package verifier

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/proof"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// A proof travels in a message and is stored with its run, so its lists are bounded.
const (
	maxProofNames = 50
	maxUntested   = 200
)

var errProofTime = errors.New("it ran out of time; raise proofTime or limits.duration")

// prover finds out whether the checks that a change has passed show anything about it.
type prover struct {
	*verifier
	pieces
	settings order.Proving
	passed   []proof.Passed // For each check.
	proof    *run.Proof
}

// prove adds a proof to a verdict that is no failure. Only requireProof lets that alter it.
func (v *verifier) prove(ctx context.Context, findings []check.Finding) error {
	verdict := v.Result.Verdict
	if verdict.Status == run.Failed || len(v.change.Files) == 0 {
		return nil
	}
	p := &prover{verifier: v, settings: v.Proving(v.snap), proof: run.NewProof(run.Skipped, "proof is off")}
	for i, f := range findings {
		p.passed = append(p.passed, proof.Passed{Check: v.checks[i], Finding: f})
	}
	if p.settings.Proof != order.ProofOff {
		p.proveInTime(ctx)
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	verdict.Proof = p.bounded()
	if p.settings.RequiresProof() && verdict.Status == run.Passed && !p.proof.IsProven() {
		verdict.Outcome = run.Outcome{Status: run.NeedsReview, Reason: run.ReasonUnproven, Message: "the checks pass, but requireProof asks for more; " + p.proof.Headline()}
		if p.proof.Status == run.Unproven {
			verdict.Feedback = proof.Feedback(p.proof)
		}
	}
	return nil
}

// proveInTime leaves the run at least half of the time that it has, unless the order says how long to take. Whatever
// goes wrong here, the change has passed.
func (p *prover) proveInTime(ctx context.Context) {
	started, left := time.Now(), time.Duration(p.Order.Limits.Duration)
	if !p.Deadline.IsZero() {
		left = time.Until(p.Deadline)
	}
	limited, cancel := context.WithTimeoutCause(ctx, min(cmp.Or(time.Duration(p.settings.ProofTime), left/2), left*4/5), errProofTime)
	defer cancel()
	if err := p.proveQuickly(limited); err != nil {
		p.proof.Status, p.proof.Message, p.proof.Tests, p.proof.Failure = run.Skipped, cmp.Or(context.Cause(limited), err).Error(), []string{}, ""
	} else if p.settings.Proof == order.ProofThorough {
		p.tryVariants(limited)
	}
	p.proof.DurationMs = time.Since(started).Milliseconds()
}

// settle says by which tests the change is proven, or with none, that it is not.
func (p *prover) settle(tests []string, failure, message string) {
	p.proof.Status, p.proof.Failure, p.proof.Message = run.Unproven, failure, message
	if len(tests) > 0 {
		p.proof.Status, p.proof.Tests = run.Proven, proof.Distinct(tests)
	}
}

func (p *prover) bounded() *run.Proof {
	const maxName = 300
	cut := func(names []string) []string {
		names = slices.Clone(names[:min(len(names), maxProofNames)])
		for i, name := range names {
			names[i] = clip.After(p.Secrets.Mask(name), maxName)
		}
		return names
	}
	r := p.proof
	r.TestCount, r.Tests, r.Unread = len(r.Tests), cut(r.Tests), cut(r.Unread)
	r.Message, r.Untested = clip.After(p.Secrets.Mask(r.Message), 2*maxName), r.Untested[:min(len(r.Untested), maxUntested)]
	for i := range r.Untested {
		r.Untested[i].Path = clip.After(r.Untested[i].Path, maxName)
	}
	return r
}
