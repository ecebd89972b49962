package scheduler

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

// fire starts the run that a trigger decided on, or notes in d why not, or not yet.
func (t *transaction) fire(ctx context.Context, of trigger.Trigger, site trigger.Site, decision trigger.Decision, key string, d *store.Delivery) error {
	if err := t.LockQueue(ctx); err != nil {
		return err
	}
	// The key lasts as long as the run, and so outlasts the record of the delivery.
	sub := bus.Submission{ID: run.NewID(), Project: d.Project, Order: *decision.Order, Untrusted: decision.Untrusted}
	sub.Order.IdempotencyKey = fmt.Sprintf("trigger %s %x", of.Name, sha256.Sum256([]byte(key)))
	if earlier, err := t.RunByKey(ctx, d.Project, sub.Order.IdempotencyKey); !problem.Is(err, http.StatusNotFound) {
		d.Reason = "it already started " + earlier.Run.ID
		return err
	}
	if of.Kind == trigger.Cron {
		last, err := t.Runs(ctx, store.Filter{Project: d.Project, Labels: map[string]string{trigger.Label: of.Name}, Limit: 1})
		if err != nil || len(last) > 0 && !last[0].Run.Status.Final() {
			d.Reason = "its last run has not ended"
			return err
		}
	}
	if decision.Follows != "" {
		parent, busy, err := t.lastOn(ctx, d.Project, decision.Follows)
		repository, _ := site.Covers(parent.Run.Source)
		if unlessGone(err) != nil {
			return err
		} else if !strings.EqualFold(repository, d.Repository) {
			d.Reason = "this project has no run that made the branch " + decision.Follows
			return nil
		}
		// Two at once would start from the same head, and only one could be pushed.
		if busy != "" {
			d.Outcome, d.WaitsFor, d.Reason = api.DeliveryWaiting, busy, "it waits for "+busy
			return nil
		}
		if decision.Mends() {
			if sub.Order.IdempotencyKey, d.Reason, err = t.mendKey(ctx, of.Mend, decision.Event, parent); err != nil || d.Reason != "" {
				return err
			}
		}
		sub.Parent, sub.Request = parent.Run.ID, decision.Order.TaskPrompt
	}
	started, _, err := t.admit(ctx, sub)
	if err != nil {
		return err
	}
	d.Outcome, d.Run = api.DeliveryStarted, started.ID
	if d.Number != 0 && !of.Quiet {
		d.WaitsFor = started.ID
	}
	return t.dispatch(ctx)
}

// lastOn returns the last run that pushed to a branch, and the id of one that is still at work on it, if any.
func (t *transaction) lastOn(ctx context.Context, project, branch string) (last store.Record, busy string, err error) {
	runs, err := t.Runs(ctx, store.Filter{Project: project, Labels: map[string]string{run.BranchLabel: branch}, Limit: 100})
	if err != nil {
		return last, "", err
	}
	id, _ := run.StarterOf(branch)
	if starter, err := t.ProjectRun(ctx, project, id); err == nil {
		runs = append(runs, starter)
	} else if unlessGone(err) != nil {
		return last, "", err
	}
	// Any order can have the label, so it only finds the candidates.
	runs = slices.DeleteFunc(runs, func(r store.Record) bool { return r.Onto != branch && r.Run.ID != id })
	for _, r := range slices.Backward(runs) {
		if !r.Run.Status.Final() {
			last, busy = r, r.Run.ID
		} else if r.Run.PRCommit != "" {
			last = r
		}
	}
	return last, busy, nil
}
