package ciconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// maxKnown is the most failures of one check that are taken for the project's own, and not for a lack of the sandbox.
const maxKnown = 200

// timedOut is the exit code of the timeout program.
const timedOut = 124

// Bounded returns a file's checks for a trial, in which one that is too slow must not take the others with it.
// Each gets what a run gives its whole baseline.
func Bounded(d order.Defaults) []order.Check {
	limits := d.Limits
	limits.Complete(new(input.Problems), "")
	seconds := strconv.Itoa(int(time.Duration(limits.Duration).Seconds()/3) + 1)
	checks := slices.Clone(d.Checks)
	for i, c := range checks {
		if !c.Command.IsZero() {
			checks[i].Command = order.Command{List: append([]string{"timeout", seconds}, c.Command.Argv()...)}
		}
	}
	return checks
}

// Trial is a run of a drydock.yaml, with no change.
type Trial struct {
	run.Run
	Failures map[string][]string // By check, the tests that failed.
}

var looksLikeTests = lazyregexp.New(`(?i)test|\b(spec|rspec|tox|nox|mocha|jest|ava|pest|prove|bats|rake|verify|npm t|(make|just|task) (\S+ )*check)\b`)

// Works reports whether every check passed, and one of them ran tests.
func (t Trial) Works() bool {
	return t.Status == run.Unchanged && slices.ContainsFunc(t.Checks, func(c run.Check) bool { return c.Status == run.Passed && runsTests(c) })
}

// runsTests goes by the command only where the runner names no tests.
func runsTests(c run.Check) bool {
	if c.Tests != nil {
		return c.Tests.Passed > 0 && c.Tests.Passed >= c.Tests.Failed
	}
	return looksLikeTests().MatchString(c.Command)
}

// knownFailuresOf returns the failures of a check that mostly works, as entries of knownFailures.
func (t Trial) knownFailuresOf(c run.Check) (names []string) {
	failures := t.Failures[c.Name]
	if c.Status == run.Passed || c.ExitCode == timedOut || !runsTests(c) || len(failures) > maxKnown {
		return nil
	}
	for _, name := range failures {
		// An entry covers a Go test's subtests, and so would excuse those that pass.
		if name == "" || slices.ContainsFunc(failures, func(other string) bool { return strings.HasPrefix(other, name+"/") }) {
			continue
		}
		if strings.EqualFold(name, order.AllOfBaseline) {
			name = name[:len(name)-1] + "?"
		}
		names = append(names, name)
	}
	return names
}

// KnownFailures returns those of all checks.
func (t Trial) KnownFailures() (names []string) {
	for _, c := range t.Checks {
		names = append(names, t.knownFailuresOf(c)...)
	}
	return names
}

// Learn keeps what worked in a trial of the proposal, and reports whether that calls for another.
func (p *Proposal) Learn(t Trial) (again bool) {
	switch {
	case t.Reason == run.ReasonService:
		return p.dropService(t.Message)
	case t.Reason == run.ReasonSetup:
		return p.dropSetup(t.Message)
	case t.Status == run.Error || t.Status == run.Canceled || t.Reason == run.ReasonTimeout || t.Works():
		return false
	}
	// An action may have done the installing, so a failure says little until the usual setup has had its turn.
	if t.Status != run.Unchanged && len(t.KnownFailures()) == 0 && p.addDetectedSetup() {
		return true
	}
	again = p.dropChecks(t)
	keepsTests := slices.ContainsFunc(t.Checks, func(c run.Check) bool { return runsTests(c) && p.checkNamed(c.Name) >= 0 })
	if !keepsTests && p.addDetectedChecks() {
		p.addDetectedSetup()
		again = true
	}
	return again && len(p.Checks) > 0
}

func (p *Proposal) checkNamed(name string) int {
	return slices.IndexFunc(p.Checks, func(e Entry) bool { return e.Name == name })
}

func (p *Proposal) dropService(message string) bool {
	i := slices.IndexFunc(p.Services, func(s order.Service) bool { return strings.Contains(message, "service "+s.Name+" ") })
	if i < 0 {
		return false
	}
	p.skip(p.servicesFrom[i], "%s", clip.After(message, 300))
	p.Services, p.servicesFrom = slices.Delete(p.Services, i, i+1), slices.Delete(p.servicesFrom, i, i+1)
	p.droppedService = true
	return true
}

func (p *Proposal) dropSetup(message string) bool {
	i := slices.IndexFunc(p.Setup, func(e Entry) bool { return strings.Contains(message, "`"+e.Command.String()+"` exited") })
	if i < 0 || p.Setup[i].From == detected {
		return false
	}
	p.skip(p.Setup[i].From, "`%s` was tried, and failed", clip.After(p.Setup[i].Command.String(), 200))
	p.Setup = slices.Delete(p.Setup, i, i+1)
	p.addDetectedSetup()
	return true
}

func (p *Proposal) dropChecks(t Trial) (changed bool) {
	for _, e := range slices.Clone(p.Checks) {
		if t.Reason != run.ReasonChecks && strings.Contains(t.Message, "the check "+e.Name+" ") { // It hit a limit.
			p.dropCheck(e.Name, t.Message)
			return true
		}
	}
	for _, c := range t.Checks {
		i := p.checkNamed(c.Name)
		if i < 0 || c.Status == run.Passed || c.ExitCode < 0 {
			continue
		}
		changed = true
		isListed := func(name string) bool { return slices.Contains(p.Checks[i].knownFailures, name) }
		if more := slices.DeleteFunc(t.knownFailuresOf(c), isListed); len(more) > 0 {
			p.Checks[i].knownFailures = append(p.Checks[i].knownFailures, more...)
		} else {
			p.dropCheck(c.Name, whyFailed(c))
		}
	}
	return changed
}

func whyFailed(c run.Check) string {
	if c.ExitCode == timedOut {
		return "it takes too long for a run"
	}
	if c.Tests != nil && c.Tests.Failed > 0 {
		return fmt.Sprintf("%d tests failed, and %d passed", c.Tests.Failed, c.Tests.Passed)
	}
	return cmp.Or(c.Message, fmt.Sprintf("it exited with %d", c.ExitCode))
}

func (p *Proposal) dropCheck(name, why string) {
	i := p.checkNamed(name)
	e := p.Checks[i]
	p.skip(e.From, "`%s` was tried, and failed: %s", clip.After(e.Command.String(), 200), clip.After(why, 200))
	p.Checks, p.failed = slices.Delete(p.Checks, i, i+1), append(p.failed, e.Command.String())
}

// KnownFailures returns the tests that failed in trials of the checks that are kept.
func (p Proposal) KnownFailures() (names []string) {
	for _, e := range p.Checks {
		names = append(names, e.knownFailures...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
