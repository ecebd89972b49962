package verifier

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/pkg/run"
)

// Tests that seem to prove a change run again on both sides: once, and more often while that is cheap.
const maxRepeats, repeatTime = 6, time.Second

// repetition is the runs that tell a test which needs the change from one that fails by chance.
type repetition struct {
	failing question // The version on which the tests failed.
	failure string   // How they did.
	byName  bool     // Only those tests run.
	least   int      // Rounds.
}

// confirm returns those of some tests that go on failing in this way on a version, and on passing with the whole change.
func (p *prover) confirm(ctx context.Context, failing question, tests []string, failure string) ([]string, error) {
	r := repetition{failing: failing, failure: failure, byName: p.checksTime() > repeatTime, least: 1}
	steady, failEitherWay, err := p.repeat(ctx, r, tests)
	if err != nil || len(steady) > 0 || !r.byName {
		return steady, err
	}
	// They may need other tests to run first. It takes two rounds, since this is a second chance for a flaky one too.
	r.byName, r.least = false, 2
	steady, _, err = p.repeat(ctx, r, failEitherWay)
	return steady, err
}

func (p *prover) repeat(ctx context.Context, r repetition, tests []string) (steady, failEitherWay []string, err error) {
	started := time.Now()
	for round := 0; len(tests) > 0 && round < maxRepeats && (round < r.least || time.Since(started) < repeatTime); round++ {
		failsAgain, failsWith, err := p.runBothSides(ctx, r, round, tests)
		if err != nil {
			return nil, nil, err
		}
		steady = nil
		for _, name := range tests {
			if failsAgain[name] && failsWith[name] {
				failEitherWay = append(failEitherWay, name)
			} else if failsAgain[name] {
				steady = append(steady, name)
			}
		}
		tests = steady
	}
	return steady, failEitherWay, nil
}

func (p *prover) runBothSides(ctx context.Context, r repetition, round int, tests []string) (failsAgain, failsWith map[string]bool, err error) {
	failing := r.failing
	if r.byName {
		failing.focus.Tests = slices.Clone(tests)
	}
	passing := failing
	passing.files, passing.parts, passing.mayBeBroken = p.change.Files, nil, false
	failing.name, passing.name = fmt.Sprint("failing-", round), fmt.Sprint("passing-", round)
	both, ctx := errgroup.WithContext(ctx)
	both.SetLimit(p.sideBySide())
	both.Go(func() error {
		without, err := p.askAside(ctx, failing)
		if failsAgain = set.Of(without.Failed); r.failure == run.ByBuild {
			failsAgain = set.Of(without.Unbuilt)
		}
		return err
	})
	both.Go(func() error {
		with, err := p.askAside(ctx, passing)
		failsWith = with.NotSeenToPass(p.passed)
		return err
	})
	err = both.Wait()
	return failsAgain, failsWith, err
}
