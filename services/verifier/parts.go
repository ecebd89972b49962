package verifier

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/parts"
	"github.com/drydock/drydock/pkg/order"
)

// hasParts reports whether some of a check's results could stand for a later run's. Its tests must share nothing but the
// workspace: no service, no report, and no place in an order of checks that someone has written.
func (v *verifier) hasParts(i int) bool {
	all := v.Checks(v.snap)
	if i >= len(all) || !v.Reuses(v.snap) || len(v.Services(v.snap))+len(v.Order.Artifacts) > 0 {
		return false
	}
	c := all[i]
	if c.JUnit != "" || len(c.Files) > 0 || !reflect.DeepEqual(c.Command, v.checks[i].Command) {
		return false
	}
	if len(all) > 1 {
		return v.ChecksAreDetected(v.snap)
	}
	_, divides := parts.Divide(c, v.workspace.FS())
	return divides
}

func (t *trial) mayRunInParts(i int) bool {
	narrowed := t.narrowed[t.checks[i].Name]
	isOfAChange := len(t.change.Files) > 0 && t.baseline.Of(i) != nil
	return (t.measures || isOfAChange && !t.ofBase) && narrowed.GoFlags+narrowed.Pytest == "" && t.hasParts(i)
}

func (t *trial) unreached(all []parts.Part, difference snapshot.Difference) []parts.Part {
	// A tool that took something from its cache did not open what that was made from.
	if difference.SetUpAgain || slices.ContainsFunc(t.snap.Detected.Kept, difference.Outdates) {
		return nil
	}
	return parts.Unreached(all, difference.Touches, t.workspace.FS())
}

// runReached runs the parts of a check that the version may matter to, and takes the others' results from the baseline.
func (t *trial) runReached(ctx context.Context, i int, c order.Check) (result check.Result, err error) {
	all := t.baseline[i].Parts
	standing := t.unreached(all, t.need.Difference)
	if len(standing) == 0 {
		return t.runWhole(ctx, c)
	}
	if len(standing[0].Dirs) == 0 {
		t.Log.Printf("not run again: it passed in the baseline, and read nothing that has changed")
		t.Reused("the baseline's result of the check " + c.Name)
		return check.Result{Report: standing[0].Report}, nil
	}
	divider, _ := parts.Divide(c, t.workspace.FS())
	dirs := dirsOf(all)
	if divider.Relists {
		groups, err := t.listGroups(ctx, c, divider)
		if err != nil {
			return result, err
		} else if groups == nil {
			return t.runWhole(ctx, c)
		}
		dirs = slices.Concat(groups...)
	}
	spared := dirsOf(standing)
	t.Log.Printf("not run again, since they passed in the baseline and read nothing that has changed: %s", clip.Some(spared))
	if t.keep {
		t.Reused(fmt.Sprintf("the baseline's results for %d of the %d packages of the check %s", len(spared), len(dirs), c.Name))
	}
	isSpared := set.Of(spared)
	if dirs = slices.DeleteFunc(dirs, func(dir string) bool { return isSpared[dir] }); len(dirs) > 0 {
		c.Command = divider.Command(dirs)
		t.Log.Printf("$ %s", c.Command)
		result, err = t.runWhole(ctx, c)
	}
	for _, p := range standing {
		result.Report.Join(p.Report)
	}
	return result, err
}

func dirsOf(all []parts.Part) (dirs []string) {
	for _, p := range all {
		dirs = append(dirs, p.Dirs...)
	}
	return dirs
}

// listGroups returns the packages of each of a check's parts, as the box has them. It returns none if the check is to run whole.
func (t *trial) listGroups(ctx context.Context, c order.Check, divider parts.Divider) ([][]string, error) {
	const maxListing = 1 << 20
	listed := &clip.Tail{Max: maxListing}
	code, err := t.box.Exec(ctx, "the check "+c.Name, sandbox.Command{Argv: divider.List.Argv(), Env: t.runnerSettings(c), Stdout: listed})
	if err != nil || code != 0 || len(listed.String()) == maxListing {
		return nil, err
	}
	return divider.Groups(listed.String()), nil
}
