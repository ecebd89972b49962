package workspaces

import (
	"cmp"
	"context"
	"slices"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/workspace"
)

// Submission captures a workspace's change, and returns the run that would verify it.
func (l *Lifecycle) Submission(ctx context.Context, project, name string, s workspace.Submission) (*bus.Submission, error) {
	w, err := l.usable(ctx, project, name)
	if err != nil {
		return nil, err
	}
	s.Checks, err = l.completeChecks(ctx, project, s.Checks)
	if err != nil {
		return nil, err
	}
	var d hosting.Definition
	if err := l.ask(ctx, w, w.ID+"/change", s.Protect, &d); err != nil {
		return nil, err
	}
	s.TaskPrompt = cmp.Or(s.TaskPrompt, "Work from the workspace "+cmp.Or(w.Name, w.ID))
	o, err := submitted(d.Order, s)
	if err != nil {
		return nil, err
	}
	d.Order = order.Order{}
	return &bus.Submission{Project: project, Order: o, Workspace: &d, Untrusted: d.Untrusted}, nil
}

// completeChecks pins only their documents: the rest of the order keeps those that the workspace was made with.
func (l *Lifecycle) completeChecks(ctx context.Context, project string, checks []order.Check) ([]order.Check, error) {
	own := order.Order{Checks: checks}
	var ps input.Problems
	order.CompleteSteps(&ps, nil, own.Checks)
	if len(ps) > 0 {
		return nil, ps
	}
	if err := l.library(project).Pin(ctx, &own, &ps); err != nil {
		return nil, err
	}
	return own.Checks, ps.Err()
}

// submitted returns the order that checks a workspace's change. No agent runs, so checks that ran in the
// agent's sandbox run in a fresh one, if they can.
func submitted(o order.Order, s workspace.Submission) (order.Order, error) {
	if s.Checks != nil {
		o.Checks = s.Checks
	} else if o.InPlace != nil && (o.InPlace.Apart != nil || cmp.Or(o.InPlace.Dir, wire.Workspace) != wire.Workspace || slices.ContainsFunc(o.Checks, needsAgentsSandbox)) {
		return o, input.Refuse("checks", "required, since those of the run that this workspace opens can run only in its agent's sandbox")
	}
	o.InPlace = nil
	if o.Agent.Type == "" { // Every run names one.
		o.Agent = order.Agent{Type: order.AgentCommand, Command: order.Shell("true")}
	}
	o.TaskPrompt, o.AllowTestChanges = s.TaskPrompt, s.AllowTestChanges
	o.Artifacts, o.Labels, o.PullRequest = s.Artifacts, s.Labels, s.PullRequest
	return o, nil
}

func needsAgentsSandbox(c order.Check) bool { return c.Reward }
