package trigger

import (
	"cmp"
	"maps"
	"slices"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/pkg/order"
)

// presets are the usual triggers, less their agent.
var presets = map[string]Trigger{
	"issue-labeled": {
		Events: []string{driver.IssueLabeled, driver.IssueOpened}, Filter: `"drydock" in event.added`,
		Order: order.Order{TaskPrompt: "${{ event.title }}\n\n${{ event.body }}"},
	},
	"command": {
		Events: []string{driver.Commented}, Filter: `event.command != ""`,
		Order: order.Order{TaskPrompt: `${{ event.command }}${{ event.ours ? "" : "\n\nThat was asked in this discussion:\n\n" + event.title + "\n\n" + event.body }}`},
	},
	"review": {
		Events: []string{driver.Reviewed}, Filter: `event.comment != "" && event.review != "approved"`,
		FollowUp: true, Order: order.Order{TaskPrompt: "${{ event.comment }}"},
	},
	"failed-ci": {
		Events: []string{driver.CIFailed}, Filter: `!event.fork && event.branch != ""`,
		Order: order.Order{
			TaskPrompt:     "Fix the failing CI job ${{ event.title }}\n\nIt failed on the branch ${{ event.branch }}. Run the project's checks to see why, and fix the cause.\n\n${{ event.log }}",
			IdempotencyKey: "${{ event.repository }} ${{ event.commit }}", // One commit often fails several jobs.
		},
	},
	"mend-ci": {
		Events: []string{driver.CIFailed}, Filter: "event.ours", FollowUp: true, Mend: 2,
		Order: order.Order{TaskPrompt: "Fix the failing CI job ${{ event.title }}\n\nIt failed on this pull request. Fix the cause, and do not weaken the tests or the CI.\n\n${{ event.log }}"},
	},
}

// applyPreset lays the trigger over its preset, which it then no longer names: a stored trigger says all that it does.
func (t *Trigger) applyPreset(ps *input.Problems) {
	o := &t.Order
	if t.Preset != "" && ps.Choose("preset", &t.Preset, slices.Sorted(maps.Keys(presets))...) {
		p := presets[t.Preset]
		if t.Events == nil {
			t.Events = slices.Clone(p.Events)
		}
		if t.Filter != "" {
			p.Filter = "(" + p.Filter + ") && (" + t.Filter + "\n)"
		}
		t.Preset, t.Filter, t.FollowUp = "", p.Filter, t.FollowUp || p.FollowUp
		t.Mend = cmp.Or(t.Mend, p.Mend)
		o.TaskPrompt, o.IdempotencyKey = cmp.Or(o.TaskPrompt, p.Order.TaskPrompt), cmp.Or(o.IdempotencyKey, p.Order.IdempotencyKey)
		if !t.FollowUp && o.PullRequest == nil {
			o.PullRequest = &order.PullRequest{}
		}
	}
	if s := &o.WorkspaceSource; !t.FollowUp && s.Repository == "" && cmp.Or(s.Type, order.SourceGit) == order.SourceGit {
		s.Type, s.Repository = order.SourceGit, "${{ event.cloneUrl }}"
		if s.Branch == "" && s.Commit == "" {
			s.Branch, s.Commit = "${{ event.branch }}", "${{ event.commit }}"
		}
	}
}
