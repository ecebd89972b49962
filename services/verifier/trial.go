package verifier

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/checkrun"
	"github.com/drydock/drydock/internal/verdict/proof"
	"github.com/drydock/drydock/internal/verdict/testedit"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/order"
)

// version is a workspace to run checks on: the snapshot, with these files of the change.
type version struct {
	name     string
	files    []change.File
	parts    []testedit.Edit           // More files. Those with content have it in place of the change's.
	original bool                      // It has the original tests.
	keep     bool                      // Its artifacts are the run's, and its checks' inputs are noted.
	ofBase   bool                      // It is a run of the baseline.
	measures bool                      // It is the baseline's first run, on which later ones build.
	narrowed map[string]proof.Narrowed // By the name of a check.
}

// trial is one box with a version in it.
type trial struct {
	*verifier
	version
	box     *boxes.Box
	laid    []change.File // The version's files and parts.
	need    boxes.Need
	helpers []*trial        // More boxes of a baseline, for its parts.
	written map[string]bool // The files that the order puts in the workspace, and the snapshot lacks.
	reports []string        // The JUnit files that checks have written.
	shelves int             // How often some of those were moved out of a later check's way.
}

// runChecks runs the first n checks in a fresh box. After an error, the last result is incomplete.
func (v *verifier) runChecks(ctx context.Context, ver version, n int) (results []check.Result, err error) {
	if started := v.takeAhead(ver, n); started != nil {
		return started.wait(ctx, v.Job)
	}
	t, err := v.openTrial(ctx, ver)
	if err != nil {
		return nil, err
	}
	defer func() {
		if ver.keep {
			err = cmp.Or(t.keepArtifacts(ctx), err)
		}
		err = cmp.Or(err, t.close())
	}()
	started := time.Now()
	if err := t.prepare(ctx); err != nil {
		return nil, err
	}
	if ver.keep {
		v.prepareTime = time.Since(started)
	}
	for i, c := range v.checks[:n] {
		result, err := t.run(ctx, i, c)
		results = append(results, result)
		if err != nil {
			return results, err
		}
	}
	if ver.measures {
		t.handOn(ctx, results)
	}
	return results, nil
}

// openTrial starts a box for a version, with the baseline's caches if those hold for it.
func (v *verifier) openTrial(ctx context.Context, ver version) (t *trial, err error) {
	t = &trial{verifier: v, version: ver, written: map[string]bool{}}
	for _, f := range v.Order.Overrides.Files {
		t.written[f.Path] = f.Source.Kind == order.FileSecret
	}
	if t.laid, err = t.allFiles(ctx); err != nil {
		return nil, err
	}
	if t.need, err = boxes.NeedOf(v.Job, v.snap, t.laid); err != nil {
		return nil, err
	}
	caches := v.caches.After(t.need.Difference)
	caches.NoteReuse(v.Job)
	if t.box, v.ready = v.ready, nil; t.box != nil {
		if t.box.Caches() == caches.Dir() {
			return t, nil
		}
		if err := t.box.Close(); err != nil {
			return nil, err
		}
	}
	t.box, err = boxes.Open(ctx, v.Job, ver.name, v.snap, boxes.Access{Caches: caches.Dir()})
	return t, err
}

func (t *trial) close() error {
	err := t.box.Close()
	for _, helper := range t.helpers {
		err = cmp.Or(err, helper.close())
	}
	return err
}

func (t *trial) prepare(ctx context.Context) error {
	doubt, err := t.box.CheckOut(ctx, t.change, t.need)
	if err != nil || !t.need.SetUpAgain {
		return err
	}
	t.setUpAgain = t.setUpAgain || t.keep
	t.setupDoubt = cmp.Or(t.setupDoubt, doubt)
	// Setup has run the change's install hooks, and a test is to differ only where the patch shows it.
	changed := set.Of(change.PathsOf(t.laid))
	return t.restore(ctx, func(file string) bool {
		return t.isProtected(file) || !changed[file] && testedit.IsTestCode(file) && !t.snap.Made(file) && !t.snap.Init.Made(file) && t.inSnapshot(file)
	})
}

// allFiles returns the version's files and parts.
func (t *trial) allFiles(ctx context.Context) (files []change.File, err error) {
	inParts := map[string]bool{}
	for _, e := range t.parts {
		if e.Content != nil {
			if e.File, err = t.change.Rewrite(ctx, e.File, e.Content); err != nil {
				return nil, err
			}
		}
		files, inParts[e.Path] = append(files, e.File), true
	}
	for _, f := range t.files {
		if !inParts[f.Path] {
			files = append(files, f)
		}
	}
	return files, nil
}

func (t *trial) run(ctx context.Context, i int, c order.Check) (result check.Result, err error) {
	if c.Command.IsZero() {
		return result, t.observe(ctx, nil)
	}
	result.ExitCode = -1
	if err := t.restoreProtected(ctx); err != nil {
		return result, err
	}
	if err := t.clearReports(ctx, c); err != nil {
		return result, err
	}
	for _, f := range c.Files {
		t.written[f.Path] = true
	}
	t.Log.Printf("$ %s", c.Command)
	err = t.observe(ctx, func() (err error) {
		switch {
		case !t.mayRunInParts(i):
			result, err = t.runWhole(ctx, c)
		case t.measures:
			result, err = t.measureParts(ctx, i, c)
		default:
			result, err = t.runReached(ctx, i, c)
		}
		return err
	})
	code := result.ExitCode
	result.ExitCode = -1 // Until its reports have been read.
	if err != nil {
		return result, err
	}
	// Nothing that a check leaves running may rewrite its report, or serve the next check.
	if err := t.box.KillAll(ctx); err != nil {
		return result, err
	}
	if err := t.readReports(ctx, c, &result); err != nil {
		return result, fmt.Errorf("read the reports of the check %s: %w", c.Name, err)
	}
	result.ExitCode, result.Ending = code, check.EndingOf(testreport.Plain(result.Tail))
	result.Rewrote, err = t.rewritten(ctx)
	t.runner().Mask(&result)
	return result, err
}

func (t *trial) runner() checkrun.Runner { return checkrun.Runner{Job: t.Job, Box: t.box} }

func (t *trial) runWhole(ctx context.Context, c order.Check) (check.Result, error) {
	return t.runner().Run(ctx, c, t.runnerSettings(c))
}

// observe runs a check, which may be nil, and on the whole change notes which of the changed files it opens.
func (t *trial) observe(ctx context.Context, runCheck func() error) (err error) {
	inputs := sandbox.Inputs{Whole: true}
	switch {
	case runCheck == nil:
	case t.keep && len(t.files) > 0 && t.Proving(t.snap).Proof != order.ProofOff:
		inputs, err = t.box.ObserveFiles(ctx, change.PathsOf(t.files), runCheck)
	default:
		err = runCheck()
	}
	if t.keep {
		t.inputs = append(t.inputs, inputs)
	}
	return err
}
