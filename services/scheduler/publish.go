package scheduler

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/integration"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

func (s *Scheduler) grant(ctx context.Context, request bus.GrantRequest) (*forge.Grant, error) {
	i, repository, err := integration.Find(ctx, s.Vault, request.Project, request.Address)
	if err != nil || repository == "" {
		return nil, err
	}
	if err := s.trust(ctx, request.Requester); err != nil {
		return nil, err
	}
	stranger := request.Stranger
	if !request.Workspace {
		r, err := s.Store.Run(ctx, request.Run)
		if err != nil {
			return nil, err
		}
		if r.Rules.Untrusted {
			stranger = r.Run.Source
		}
	}
	// A stranger's submodules could name any private repository.
	if own, _ := i.Covers(stranger); stranger != "" && !strings.EqualFold(own, repository) {
		return nil, nil
	}
	grant, err := i.Grant(ctx, s.Guard, &s.apps, repository)
	return &grant, integration.Problem(i, err)
}

// resolvePullTarget refuses an order whose pull request has nowhere to go. If the integration has no ssh key, it
// gives the source the web address of the same repository.
func (t *transaction) resolvePullTarget(ctx context.Context, sub bus.Submission, o *order.Order) error {
	if o.PullRequest == nil {
		return nil
	}
	from := &o.WorkspaceSource
	address, err := git.ParseAddress(from.Repository)
	if err != nil || from.Upload != "" {
		return input.Refuse("pullRequest", "needs a git source with a remote's URL; drydock run --pr finds that for a directory")
	}
	i, repository, err := integration.Find(ctx, t.scheduler.Vault.In(t.Queries), sub.Project, from.Repository)
	switch {
	case err != nil || t.scheduler.Personal:
		return err
	case repository == "":
		return input.Refuse("pullRequest", "no integration covers %s; add one with: drydock integration add", address)
	case address.Scheme == "ssh" && i.SSHKey == "":
		from.Repository = i.CloneURL(repository)
	}
	return nil
}

// followOrder makes a parent's order that of a run which adds to the parent's pull request.
func followOrder(parent run.State, o *order.Order) {
	if parent.Run.PRBranch == "" {
		return
	}
	o.Labels = maps.Collect(maps.All(o.Labels))
	o.Labels[run.BranchLabel] = parent.Run.PRBranch
	if parent.Onto == "" {
		o.PullRequest.Base = cmp.Or(o.PullRequest.Base, parent.Prepared.Branch)
	}
	if parent.OnBranch() {
		o.WorkspaceSource.Branch, o.WorkspaceSource.Commit = parent.Run.PRBranch, ""
	}
}

// publish has the collector try again. A run that is already published is left as it is.
func (s *Scheduler) publish(ctx context.Context, ref bus.RunRef) (result run.Run, err error) {
	err = s.transact(ctx, func(t *transaction) error {
		if err := t.LockQueue(ctx); err != nil {
			return err
		}
		r, err := t.ProjectRun(ctx, ref.Project, ref.ID)
		if err != nil {
			return err
		}
		o, err := t.Order(ctx, ref.ID)
		result = r.Run
		switch {
		case err != nil:
			return err
		case o.PullRequest == nil:
			return problem.Conflict("%s did not ask for a pull request; take its change with: drydock apply %[1]s", ref.ID)
		case r.Run.Status == run.Collecting || r.Run.Status.Publishable() && r.Run.PRCommit != "":
			return nil
		}
		var effects run.Effects
		if r.State, effects = run.Republish(r.State, t.now); !effects.Changed {
			return problem.Conflict("%s is %s, and has no verified change to publish", ref.ID, r.Run.Status)
		}
		r.Owner, result = s.Owner, r.Run
		if err := t.effect(ctx, &r, effects); err != nil {
			return err
		}
		if err := t.SettleCallback(ctx, ref.ID, r.Run.FinishedAt); err != nil { // The new ending gets one of its own.
			return err
		}
		return t.SaveRun(ctx, r)
	})
	return result, err
}

// chooseAttempt returns a run's state as if it had kept another attempt, whose change is to be published.
func chooseAttempt(s run.State, o order.Order, number int) (run.State, error) {
	chosen, hasChange := s.Choosing(number)
	switch {
	case o.PullRequest == nil:
		return s, problem.Conflict("%s did not ask for a pull request; take the change with: drydock apply %[1]s --attempt %d", s.Run.ID, number)
	case !hasChange:
		return s, problem.Conflict("%s has no change of attempt %d; see its attempts with: drydock show %[1]s", s.Run.ID, number)
	case s.Onto != "":
		return s, problem.Conflict("%s adds to the branch %s, which takes one attempt; take this one with: drydock apply %[1]s --attempt %[3]d", s.Run.ID, s.Onto, number)
	case !s.Run.Attempts[number-1].Status.Publishable():
		return s, problem.Conflict("attempt %d of %s is %s, and has no verified change to publish", number, s.Run.ID, s.Run.Attempts[number-1].Status)
	}
	return chosen, nil
}
