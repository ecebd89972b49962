package check_test

import (
	"testing"

	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/pkg/run"
)

func TestWhatAModulesFailureMeans(t *testing.T) {
	apart, touched := check.ModuleChange{}, check.ModuleChange{Touched: true}
	for name, c := range map[string]struct {
		base, now *check.Result
		change    check.ModuleChange
		want      run.Status
	}{
		"broken from outside":           {result(0, "+a"), result(1, "-a"), apart, run.Failed},
		"red before":                    {result(1, "+a -b"), result(1, "+a -b"), apart, run.Passed},
		"redder now":                    {result(1, "+a -b"), result(1, "-a -b"), apart, run.Failed},
		"red before, and now unbuilt":   {result(1, "+a -b"), result(1, ""), apart, run.Failed},
		"red before, and touched":       {result(1, "+a -b"), result(1, "+a -b"), touched, run.Passed}, // What remains is judged with the whole change.
		"cannot be installed":           {result(127, ""), result(127, ""), apart, run.Passed},
		"cannot be installed, touched":  {result(127, ""), result(127, ""), touched, run.NeedsReview},
		"no baseline":                   {nil, result(1, ""), apart, run.Failed},
		"removed":                       {result(0, "+a"), result(2, ""), check.ModuleChange{Touched: true, Removed: true}, run.NeedsReview},
		"new, and broken":               {result(0, ""), result(1, ""), check.ModuleChange{Touched: true, Made: true}, run.Failed},
		"new, and its tools are absent": {result(0, ""), result(127, ""), check.ModuleChange{Touched: true, Made: true}, run.NeedsReview},
	} {
		if got := check.Judge(c.base, *c.now, check.Known{}).OfModule(c.base, c.change); got.Status != c.want || (len(got.Remaining) > 0) != (name == "red before, and touched") {
			t.Errorf("%s: %s, %s", name, got.Status, got.Message)
		}
	}
}
