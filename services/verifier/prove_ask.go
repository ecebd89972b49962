package verifier

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/verdict/proof"
	"github.com/drydock/drydock/internal/verdict/testedit"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

const (
	// maxSideBySide bounds the sandboxes that one job has at once.
	maxSideBySide = 4
	// minVariantPatience is minPatience for a variant, of which there are many, and some loop for ever.
	minVariantPatience = 10 * time.Second
)

// question is a run of some of the checks on another version of the change.
type question struct {
	version
	checks   []bool // Which of the checks run.
	focus    proof.Focus
	patience time.Duration
	// mayBeBroken says that the version may hang, hit a limit or break setup, and that this is then an answer.
	mayBeBroken bool
}

// question returns one about the change's tests.
func (p *prover) question(ver version) question {
	q := question{version: ver, patience: p.patience(minPatience), mayBeBroken: true}
	var files []string
	for _, e := range p.tests {
		if e.New.Exists() {
			files = append(files, e.Path)
		}
	}
	q.checks = p.checksThatRead(files)
	if !slices.ContainsFunc(files, func(file string) bool { return !testedit.IsTestCode(file) && !testedit.IsTest(file) }) {
		q.focus.Files = files
	}
	return q
}

// patience is how long another version may take before it counts as hanging. Its setup may run again too.
func (p *prover) patience(least time.Duration) time.Duration {
	return max(least, patienceFactor*(p.prepareTime+p.checksTime()))
}

func (p *prover) checksTime() (took time.Duration) {
	for _, c := range p.passed {
		took += time.Duration(c.Finding.DurationMs) * time.Millisecond
	}
	return took
}

// checksThatRead picks the checks that these files can matter to. One that did not open them may use what an earlier one
// built, and one that did may need what an earlier one built, unless each is a module's own.
func (p *prover) checksThatRead(files []string) []bool {
	picked := make([]bool, len(p.checks))
	for i, c := range p.checks {
		inputs := p.inputs[i]
		reads := !inputs.Whole || p.setUpAgain || p.mayHaveTurned(i) || slices.ContainsFunc(files, func(file string) bool {
			_, opened := slices.BinarySearch(inputs.Opened, file)
			return opened
		})
		picked[i] = reads && !c.Command.IsZero()
	}
	if len(p.modules) == 0 && slices.Contains(picked, true) {
		return slices.Repeat([]bool{true}, len(picked))
	}
	return picked
}

func (v *verifier) sideBySide() int {
	return min(int(math.Ceil(float64(v.Order.Limits.CPU))), runtime.NumCPU(), maxSideBySide)
}

func (p *prover) versionOf(name string, variant proof.Variant) version {
	return version{name: name, files: p.change.Files, parts: []testedit.Edit{{File: variant.File, Content: variant.Content()}}}
}

// askAside is ask, with no output, and is safe for concurrent use.
func (p *prover) askAside(ctx context.Context, q question) (found proof.Evidence, err error) {
	err = p.Aside(ctx, func(ctx context.Context, j *job.Job) (err error) {
		aside := *p.verifier
		aside.Job = j
		if aside.change, err = boxes.OpenChange(ctx, j, p.snap); err != nil {
			return err
		}
		found, err = p.ask(ctx, &aside, &q)
		return err
	})
	return found, err
}

// ask has v run a question's checks. It widens a focus that leaves no test to run.
func (p *prover) ask(ctx context.Context, v *verifier, q *question) (found proof.Evidence, err error) {
	asked, focused := p.narrow(v, q)
	if !slices.Contains(q.checks, true) {
		return found, nil
	}
	limited, cancel := context.WithTimeoutCause(ctx, q.patience, errTestsHang)
	defer cancel()
	results, err := asked.runChecks(limited, q.version, len(asked.checks))
	if err != nil {
		return p.readBreakdown(ctx, limited, *q, len(results), err)
	}
	ran := 0
	for i, result := range results {
		if q.checks[i] {
			found.Add(p.passed[i].Evidence(result, focused[i], p.novelty))
			ran += result.Report.Counts().Ran()
		}
	}
	if slices.Contains(focused, true) && ran+len(found.Unbuilt) == 0 {
		q.focus = proof.Focus{}
		return p.ask(ctx, v, q)
	}
	return found, nil
}

// narrow returns a copy of v that has a question's checks, and which of those run only some of their tests.
func (p *prover) narrow(v *verifier, q *question) (asked verifier, focused []bool) {
	asked, focused = *v, make([]bool, len(p.checks))
	asked.checks, q.narrowed = slices.Clone(p.checks), map[string]proof.Narrowed{}
	for i, c := range p.checks {
		if !q.checks[i] {
			asked.checks[i].Command = order.Command{}
		} else if q.narrowed[c.Name], focused[i] = q.focus.Narrow(c, p.workspace.FS()); focused[i] {
			asked.checks[i].Command = q.narrowed[c.Name].Command
		}
	}
	return asked, focused
}

// likelyProof returns the trial that a proof will probably begin with, before the checks have run.
func (v *verifier) likelyProof(ctx context.Context) (asked verifier, ver version, likely bool) {
	guess := *v
	guess.inputs = make([]sandbox.Inputs, len(v.checks))
	p := &prover{verifier: &guess}
	if p.takeApart(ctx) != nil || len(p.tests) == 0 || len(p.sources) == 0 { // The proof itself reports the error.
		return asked, ver, false
	}
	q := p.question(p.testsAlone())
	asked, _ = p.narrow(v, &q)
	return asked, q.version, true
}

// readBreakdown takes hanging, or hitting a limit, as a way for the last of so many checks to fail.
func (p *prover) readBreakdown(ctx, limited context.Context, q question, started int, err error) (proof.Evidence, error) {
	_, brokeSetup := errors.AsType[*boxes.SetupError](err)
	fault, isFault := errors.AsType[*run.Fault](err)
	switch {
	case q.mayBeBroken && isFault && fault.Reason == run.ReasonService: // A service may be made of the code that was varied.
		return proof.Evidence{Unbuilt: []string{proof.Setup}}, nil
	case !q.mayBeBroken || !didNotFinish(ctx, limited, err):
		return proof.Evidence{}, err
	case brokeSetup || started == 0:
		return proof.Evidence{Unbuilt: []string{proof.Setup}}, nil
	}
	return proof.Evidence{Failed: []string{p.checks[started-1].Name}}, nil
}
