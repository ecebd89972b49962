package verifier

import (
	"context"
	"fmt"
	"slices"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/verdict/proof"
	"github.com/drydock/drydock/internal/verdict/testedit"
	"github.com/drydock/drydock/pkg/run"
)

// maxFaultsAsked is how many faults that build are put into a change whose tests cannot be built without it.
const maxFaultsAsked = 8

// proveQuickly finds the tests that fail without the change.
func (p *prover) proveQuickly(ctx context.Context) error {
	if err := p.takeApart(ctx); err != nil {
		return err
	}
	p.proof.Unread = p.unread()
	hasRest := len(p.code)+len(p.support) > 0
	fixed := p.fixedSinceBaseline()
	// The review has not tried these without the change's new tests and fixtures, which could be all that fixes them.
	inDoubt := len(fixed) > 0 && p.Order.AllowTestChanges && p.edits.Has(testedit.NewTest) && !p.editsOriginals()
	switch {
	case len(fixed) > 0 && !inDoubt && (hasRest || len(p.tests) == 0):
		p.settle(fixed, run.ByAssertion, "")
	case !hasRest && len(p.tests) > 0:
		p.settle(nil, "", proof.OnlyTests)
	case !hasRest:
		p.settle(nil, "", proof.OnlyDocs)
	case len(p.tests) == 0 && !p.anyMayHaveTurned():
		p.settle(nil, "", proof.NoTestFails)
	default:
		return p.proveByItsTests(ctx, inDoubt)
	}
	return nil
}

// fixedSinceBaseline returns the tests that failed twice in the baseline, and pass now. A whole check counts
// only if the change leaves the tests alone, since one that finds no test to run fails too.
func (p *prover) fixedSinceBaseline() (fixed []string) {
	leavesTests := len(p.tests) == 0 && !p.edits.Has(testedit.Config, testedit.Tool)
	for i, c := range p.passed {
		base, excluded := p.baseline.Of(i), c.ProvesNothing()
		if base == nil || !base.Repeated {
			continue
		}
		fixed = append(fixed, slices.DeleteFunc(slices.Clone(c.Finding.Fixed.Names), func(name string) bool { return excluded[name] })...)
		if leavesTests && p.mayHaveTurned(i) && c.Finding.Fixed.Count == 0 && len(c.Finding.Flaky) == 0 {
			fixed = append(fixed, c.Name)
		}
	}
	return fixed
}

// mayHaveTurned reports whether a check passes now, and in the baseline failed or did not finish.
func (p *prover) mayHaveTurned(i int) bool {
	base := p.baseline.Of(i)
	return (base == nil || base.ExitCode != 0) && p.passed[i].Finding.ExitCode == 0 && !p.checks[i].Command.IsZero()
}

func (p *prover) anyMayHaveTurned() bool {
	for i := range p.checks {
		if p.mayHaveTurned(i) {
			return true
		}
	}
	return false
}

func (p *prover) testsAlone() version {
	return version{name: "proof", files: p.support, parts: p.tests}
}

// proveByItsTests runs the change's tests without its code, and if that shows nothing, without its manifests too.
// What it does to the tests' own settings proves nothing. withOld runs all the other tests too.
func (p *prover) proveByItsTests(ctx context.Context, withOld bool) error {
	alone := p.question(p.testsAlone())
	if withOld {
		alone.focus = proof.Focus{}
	}
	var found proof.Evidence
	var err error
	if len(p.code) > 0 {
		p.Log.Printf("\nto see if they need the change, its tests run without %s", clip.Some(change.PathsOf(p.code)))
		if found, err = p.ask(ctx, p.verifier, &alone); err != nil {
			return err
		}
	}
	if len(found.Failed)+len(found.Unbuilt) == 0 && len(p.support) > 0 && !p.edits.Has(testedit.Config, testedit.Tool) {
		p.Log.Printf("\nto see if they need the change, its tests run without %s", clip.Some(change.PathsOf(slices.Concat(p.support, p.code))))
		alone.name, alone.files = "tests-only", nil
		if found, err = p.ask(ctx, p.verifier, &alone); err != nil {
			return err
		}
		found.Unbuilt = nil // That a test needs its own dependencies says nothing of the change.
	}
	switch {
	case len(found.Failed) > 0:
		return p.settleIfSteady(ctx, alone, found.Failed, run.ByAssertion, "")
	case len(found.Unbuilt) > 0:
		return p.proveByFaults(ctx, alone, found.Unbuilt)
	}
	p.settle(nil, "", proof.NoTestFails)
	return nil
}

// settleIfSteady proves the change by those of some tests that go on failing in this way without it.
func (p *prover) settleIfSteady(ctx context.Context, alone question, tests []string, failure, message string) error {
	steady, err := p.confirm(ctx, alone, tests, failure)
	if len(steady) == 0 {
		failure, message = "", proof.OnlyFlaky
	}
	p.settle(steady, failure, message)
	return err
}

// proveByFaults is for tests that do not build without the change, which is also true of one that asserts nothing.
// One that is worth having notices a fault in the new code.
func (p *prover) proveByFaults(ctx context.Context, alone question, unbuilt []string) error {
	p.Log.Printf("\nthey do not build without it, so faults are put into it, to see if they notice")
	built := 0
	for i, variant := range p.likelyFaults() {
		if built == maxFaultsAsked || i == 2*maxFaultsAsked {
			break
		}
		faulty := p.question(p.versionOf(fmt.Sprint("fault-", i), variant))
		found, err := p.askAside(ctx, faulty)
		if err != nil {
			return err
		}
		if len(found.Unbuilt) == 0 || len(found.Failed) > 0 {
			built++
		}
		steady, err := p.confirm(ctx, faulty, proof.NewAmong(found.Failed, p.passed, p.testsText, unbuilt), run.ByAssertion)
		if err != nil || len(steady) > 0 {
			p.settle(steady, run.ByBuild, proof.NoticesFault)
			return err
		}
	}
	switch {
	case built > 0:
		p.settle(nil, run.ByBuild, proof.OnlyUnbuilt)
	case slices.Contains(unbuilt, proof.Setup):
		p.settle(nil, "", proof.OnlySetup)
	default:
		return p.settleIfSteady(ctx, alone, unbuilt, run.ByBuild, proof.NoFaultTried)
	}
	return nil
}

// likelyFaults takes one from each hunk in turn, beginning with the hunks that the tests name the most of.
func (p *prover) likelyFaults() (faults []proof.Variant) {
	var hunks []proof.Variant
	for _, source := range p.sources {
		if p.isOpened(source.Path) {
			hunks = append(hunks, source.Variants()...)
		}
	}
	return proof.LikelyFaults(hunks, p.novelty, p.testsText)
}
