package verifier

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/build"
	"github.com/drydock/drydock/internal/build/setup"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/verdict/baseline"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/checkrun"
	"github.com/drydock/drydock/internal/verdict/parts"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/order"
)

// maxPartLog is how much of one part's output the log gets.
const maxPartLog = 1 << 20

// leftovers are what a test runner writes for itself or for people, and no other package's tests read.
var leftovers = []string{"**/node_modules/.{cache,vite,vite-temp,tmp}", "**/coverage", "**/.nyc_output", "**/__pycache__", "**/.pytest_cache", "**/*.tsbuildinfo"}

// measured is a part of a check, and how it went. Its result is zero if an earlier commit's stands.
type measured struct {
	parts.Part
	result check.Result
}

// measureParts runs a check of the baseline part by part, and notes what each reads.
func (t *trial) measureParts(ctx context.Context, i int, c order.Check) (check.Result, error) {
	started := time.Now()
	divider, divides := parts.Divide(c, t.workspace.FS())
	var groups [][]string
	var scan sandbox.Inputs
	var err error
	if divides {
		scan, err = t.box.ObserveOutside(ctx, t.products(), func() (err error) {
			groups, err = t.listGroups(ctx, c, divider)
			return err
		})
		if err != nil {
			return check.Result{}, err
		}
	}
	if groups == nil && len(t.checks) == 1 {
		return t.runWhole(ctx, c)
	} else if groups == nil {
		groups = [][]string{nil}
	}
	all, left, err := t.inheritParts(ctx, i, groups)
	if err != nil {
		return check.Result{}, err
	}
	err = t.shareOut(ctx, left, func(ctx context.Context, in *trial, m *measured) error { return in.measurePart(ctx, c, divider, m) })
	if err == nil && divider.Ordered && len(groups) > 1 {
		for _, m := range left {
			m.SetApart(scan.Listed)
		}
		if why, err := t.whyEntangled(ctx, all); err != nil {
			return check.Result{}, err
		} else if why != "" {
			t.Log.Printf("\n%s, which may matter to other packages, so the check runs again as a whole", why)
			return t.runWhole(ctx, c)
		}
	}
	result := joinParts(all)
	result.DurationMs = time.Since(started).Milliseconds()
	return result, err
}

// products is what setup made. That can change only if setup runs again, and then every part does.
func (t *trial) products() []string { return slices.Concat(t.snap.Products, t.snap.Init.Products) }

// whyEntangled says why parts may go otherwise when a runner takes them in order, up to the first that fails. It is empty if they cannot.
func (t *trial) whyEntangled(ctx context.Context, all []*measured) (string, error) {
	var passed []*parts.Part
	for _, m := range all {
		if m.result.ExitCode != 0 {
			return clip.Some(m.Dirs) + " failed", nil
		}
		passed = append(passed, &m.Part)
	}
	written, err := t.leftBehind(ctx)
	if elsewhere := parts.NoteWritten(passed, written); len(elsewhere) > 0 {
		return "the tests wrote " + clip.Some(elsewhere), nil
	}
	return "", err
}

// inheritParts returns a part for each group, and those of them for which no earlier commit has a result that still holds.
func (t *trial) inheritParts(ctx context.Context, i int, groups [][]string) (all, left []*measured, err error) {
	earlier, since, err := baseline.Nearest(ctx, t.Blobs, t.recipe, t.snap)
	if err != nil {
		return nil, nil, err
	}
	var standing []parts.Part
	if result := earlier.Of(i); result != nil && !t.need.SetUpAgain {
		standing = t.unreached(result.Parts, since)
	}
	for _, dirs := range groups {
		m := &measured{Part: parts.Part{Dirs: dirs}}
		if same := slices.IndexFunc(standing, func(p parts.Part) bool { return slices.Equal(p.Dirs, dirs) }); same >= 0 {
			m.Part = standing[same]
		} else {
			left = append(left, m)
		}
		all = append(all, m)
	}
	if len(left) < len(all) {
		t.Log.Printf("%d of its %d parts passed at an earlier commit, and read nothing that has changed since", len(all)-len(left), len(all))
		t.Reused("some of an earlier commit's baseline")
	}
	return all, left, nil
}

// shareOut has this box and its helpers take the parts in turn. A box runs one at a time, so that what it opens is that one's.
func (t *trial) shareOut(ctx context.Context, left []*measured, measure func(context.Context, *trial, *measured) error) error {
	for len(t.helpers)+1 < min(t.sideBySide(), len(left)) {
		helper, err := t.openTrial(ctx, version{name: fmt.Sprint(t.name, "-", len(t.helpers)+2)})
		if err != nil {
			return err
		}
		t.helpers = append(t.helpers, helper)
		if err := helper.prepare(ctx); err != nil {
			return err
		}
	}
	queue := make(chan *measured, len(left))
	for _, m := range left {
		queue <- m
	}
	close(queue)
	all, allCtx := errgroup.WithContext(ctx)
	for _, in := range t.withHelpers() {
		all.Go(func() error {
			for m := range queue {
				if err := measure(allCtx, in, m); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return all.Wait()
}

func (t *trial) withHelpers() []*trial { return append([]*trial{t}, t.helpers...) }

func (t *trial) measurePart(ctx context.Context, c order.Check, divider parts.Divider, m *measured) error {
	output := &clip.Tail{Max: maxPartLog}
	if len(m.Dirs) > 0 {
		c.Command = divider.Command(m.Dirs)
		fmt.Fprintf(output, "$ %s\n", c.Command)
	}
	defer func() { _, _ = io.WriteString(t.Log, output.String()) }() // An error shows when the log is closed.
	return t.Aside(ctx, func(ctx context.Context, j *job.Job) error {
		j.Log.Echo(output)
		runner := checkrun.Runner{Job: j, Box: t.box.For(j)}
		inputs, err := t.box.ObserveOutside(ctx, t.products(), func() (err error) {
			if m.result, err = runner.Run(ctx, c, t.runnerSettings(c)); err != nil {
				return err
			}
			return t.box.KillAll(ctx)
		})
		runner.Mask(&m.result)
		if m.Report = m.result.Report; err == nil && m.result.Clean() {
			m.Inputs = setup.Storable(inputs)
		}
		return err
	})
}

// leftBehind returns the files that the checks have written, and that a test could use.
func (t *trial) leftBehind(ctx context.Context) (files []string, err error) {
	for _, in := range t.withHelpers() {
		written, err := in.box.Changed(ctx, sandbox.Workspace)
		if err != nil {
			return nil, err
		}
		files = append(files, sandbox.Paths(written)...)
	}
	return slices.DeleteFunc(files, func(file string) bool { return order.Matches(leftovers, file) }), nil
}

// joinParts ends as the last part that failed does.
func joinParts(all []*measured) (result check.Result) {
	for _, m := range all {
		result.Report.Join(m.Report)
		if m.result.ExitCode != 0 || result.ExitCode == 0 {
			result.ExitCode, result.Tail = m.result.ExitCode, m.result.Tail
		}
		if !m.Inputs.Whole {
			m.Report = testreport.Report{}
		}
		result.Parts = append(result.Parts, m.Part)
	}
	return result
}

// handOn readies a whole baseline for the runs that build on it.
func (t *trial) handOn(ctx context.Context, results []check.Result) {
	// One check may use what another wrote, and then none can be left out.
	if len(t.checks) > 1 && t.ChecksAreDetected(t.snap) {
		if written, err := t.leftBehind(ctx); err != nil || len(written) > 0 {
			for i := range results {
				results[i].Parts = nil
			}
		}
	}
	if !t.Reuses(t.snap) || t.HasSecretsInside() { // A compiler may put one in what it builds.
		return
	}
	defer build.TrimCaches(ctx, t.Job)
	var all []*sandbox.Box
	for _, in := range t.withHelpers() {
		all = append(all, in.box.Box)
	}
	err := t.caches.After(t.need.Difference).Keep(ctx, t.Job, t.recipe, t.snap, all)
	if err == nil {
		t.caches, err = baseline.OpenCaches(ctx, t.Job, t.recipe, t.snap)
	}
	if err != nil && ctx.Err() == nil {
		t.Log.Printf("what the checks compiled is not kept for later runs: %v", err)
	}
}
