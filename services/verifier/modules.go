package verifier

import (
	"context"
	"fmt"
	"slices"

	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/verdict/baseline"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// module is a detected module whose check runs, with what the change does to it.
type module struct {
	ecosystem.Module
	check.ModuleChange
	skipped bool
}

// addModules notes which checks are those of modules, and adds one for each other module that the
// change touches or makes.
func (v *verifier) addModules(ctx context.Context) error {
	if !v.ChecksAreDetected(v.snap) {
		return nil
	}
	made, err := v.madeModules()
	if err != nil {
		return err
	}
	v.checks, v.modules = slices.Clone(v.checks), map[int]module{}
	regular := len(v.checks)
	for _, m := range v.snap.Detected.Modules {
		effect := v.effectOn(m)
		if m.OnDemand && !effect.Removed && (effect.Touched || v.change.Touches(m.DependsOn)) {
			v.checks = append(v.checks, m.Check)
		}
		i := slices.IndexFunc(v.checks, func(c order.Check) bool { return c.Name == m.Check.Name })
		if i < 0 {
			continue
		}
		// One that hung or hit a limit in the baseline would end every run that way.
		base := v.baseline.Of(i)
		skipped := base != nil && base.ExitCode < 0 && !effect.Touched
		v.modules[i] = module{m, effect, skipped}
		if skipped {
			v.checks[i].Command = order.Command{}
		}
	}
	if len(v.checks) == regular && len(made) == 0 {
		return nil
	}
	if err := v.measureFrom(ctx, regular); err != nil {
		return err
	}
	for _, m := range made {
		v.modules[len(v.checks)] = module{Module: m, ModuleChange: check.ModuleChange{Touched: true, Made: true}}
		v.checks, v.baseline = append(v.checks, m.Check), append(v.baseline, check.Result{BadReport: "it was not there"})
	}
	return nil
}

func (v *verifier) effectOn(m ecosystem.Module) (effect check.ModuleChange) {
	for _, f := range v.change.Files {
		effect.Touched = effect.Touched || m.Owns(f.Path)
		effect.Removed = effect.Removed || m.IsDefinedBy(f.Path) && !f.New.Exists()
	}
	return effect
}

// madeModules returns the modules that the change adds. A new manifest has setup run again, which installs them.
func (v *verifier) madeModules() ([]ecosystem.Module, error) {
	var manifests []string
	for _, f := range v.change.Files {
		if !f.Old.Exists() && ecosystem.IsManifest(f.Path) {
			manifests = append(manifests, f.Path)
		}
	}
	if len(manifests) == 0 {
		return nil, nil
	}
	view, err := v.change.View(v.workspace.FS(), v.change.Files, ecosystem.IsManifest)
	if err != nil {
		return nil, err
	}
	before := v.snap.Detected
	return slices.DeleteFunc(ecosystem.Detect(view, v.Order.WorkspaceSource.Sparse).AllModules(), func(m ecosystem.Module) bool {
		known := slices.Contains(before.Names, m.Check.Name) || slices.ContainsFunc(before.Modules, func(old ecosystem.Module) bool { return old.Check.Name == m.Check.Name })
		return known || m.MayBeFixture() || !slices.ContainsFunc(manifests, m.IsDefinedBy)
	}), nil
}

// measureFrom adds the checks from this index on to the baseline, which had no reason to run them.
func (v *verifier) measureFrom(ctx context.Context, first int) error {
	var results baseline.Baseline
	if first < len(v.checks) {
		v.Log.Printf("the change touches modules that have no baseline, so they are first checked without it")
		alone := *v
		alone.checks, alone.change, alone.ready = v.checks[first:], &change.Change{}, nil
		limited, cancel := v.baselineTime(ctx)
		defer cancel()
		if err := alone.takeBaseline(limited, version{name: "modules-baseline"}); err != nil && !didNotFinish(ctx, limited, err) {
			return fmt.Errorf("check modules without the change: %w", err)
		}
		results = alone.baseline
		v.Log.Printf("\nand now with the change")
	}
	v.baseline = slices.Concat(unfinishedUpTo(v.baseline, first), unfinishedUpTo(results, len(v.checks)-first))
	return nil
}

// unfinishedUpTo fills a baseline that was cut short with checks that did not end.
func unfinishedUpTo(results baseline.Baseline, n int) baseline.Baseline {
	return slices.Concat(results, slices.Repeat(baseline.Baseline{{ExitCode: -1}}, max(n-len(results), 0)))
}

// judgeModule corrects the finding of a check, if that is a module's.
func (v *verifier) judgeModule(i int, f check.Finding, ver version) check.Finding {
	m, isModule := v.modules[i]
	switch {
	case !isModule:
		return f
	case m.skipped:
		return check.Finding{Result: check.Result{ExitCode: -1}, Status: run.Passed, Message: "not run: it did not finish before the change, which does not touch this module"}
	case m.Made && ver.original: // It has no original tests.
		f.Status, f.Message = run.Passed, ""
		return f
	case m.Main && f.Report.Counts().Ran() > 0 && !m.Removed: // Its failing tests are the repository's own, and may be the task.
		return f
	}
	return f.OfModule(v.baseline.Of(i), m.ModuleChange)
}

// doubtUncovered keeps a change from passing only on the checks of modules that it has nothing to do with,
// as that of a C library would on those of its Python bindings.
func (v *verifier) doubtUncovered(findings []check.Finding) {
	files := slices.DeleteFunc(change.PathsOf(v.change.Files), ecosystem.IsProse)
	for i, f := range findings {
		if m, isModule := v.modules[i]; !isModule || m.Touched || m.Main && f.ExitCode == 0 || f.Status != run.Passed {
			return
		}
	}
	if len(files) > 0 && len(findings) > 0 {
		doubt(&findings[0], "neither it nor any other check that was detected covers %s; give the order a check", check.Some(files))
	}
}
