// Package publish turns a run's verified change into a commit, a branch and a pull request.
//
// The commit is a function of the run alone, but for its signature, and each step looks at
// the forge before it acts. A try that is cut off anywhere can therefore just be made again. A push
// names the commit that it expects the branch to have, so it never overwrites another.
package publish

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/pkg/run"
)

// Wanted reports whether a collect task has a change to publish.
func Wanted(t run.Task) bool {
	return t.Order.PullRequest != nil && t.Draft.Status.Publishable() && t.Work.Change.Count > 0
}

// Publish does what is still to do, and notes in the job's result how far it got.
func Publish(ctx context.Context, j *job.Job) error {
	err := publish(ctx, j)
	if fault, ok := errors.AsType[*run.Fault](asFault(err)); ok {
		j.Log.Printf("not published: %s", fault.Message)
		advice := "The change is kept; to try again: drydock publish "
		if _, hopeless := errors.AsType[*run.Fault](err); hopeless {
			advice = "The change is kept; to take it: drydock apply "
		}
		fault.Message += "\n" + advice + j.Run
		return fault
	}
	return nil
}

func publish(ctx context.Context, j *job.Job) error {
	d, err := open(ctx, j)
	if err != nil {
		return err
	}
	defer d.remote.Close()
	if err := d.survey(ctx, j.Prepared); err != nil {
		return err
	}
	repo, err := j.Fetcher.Borrow(ctx, j.Order.WorkspaceSource.Repository, j.Prepared.BaseCommit, filepath.Join(j.Scratch, "publish.git"))
	if err != nil {
		return err
	}
	pull, err := d.find(ctx)
	if err != nil {
		return err
	}
	commit, err := d.land(ctx, repo, pull)
	if err != nil {
		return err
	}
	done := &j.Result.Publication
	*done = run.Publication{PRBranch: d.branch, PRCommit: commit, PRURL: pull.URL}
	j.Log.Printf("commit %.12s is on %s", commit, d.branch)
	if d.api == nil {
		return nil
	}
	finished := *j.Draft
	finished.Artifacts, finished.Publication = j.Result.Files, *done
	draft := j.Order.PullRequest.Draft || finished.Status == run.NeedsReview
	if pull.Number != 0 && j.Onto != "" {
		return d.update(ctx, pull, finished)
	}
	if pull.Number == 0 {
		if err := stillWanted(ctx, j); err != nil {
			return err
		}
		// Once it is asked for, the answer must be heard, or a canceled run would not know of its pull request.
		saving, cancel := job.Saving(ctx)
		defer cancel()
		proposal := driver.Proposal{Head: d.branch, Base: d.base, Title: title(j.Order), Body: Body(finished, j.Order.TaskPrompt), Draft: draft}
		if pull, err = forge.Propose(saving, d.api, proposal); err != nil {
			return err
		}
	}
	done.PRURL = pull.URL
	j.Log.Printf("pull request %s", pull.URL)
	if labels := j.Order.PullRequest.Labels; len(labels) > 0 {
		if err := d.api.Label(ctx, pull, labels); err != nil {
			j.Log.Printf("its labels were not set: %v", err)
		}
	}
	return d.postStatus(ctx, finished, pull)
}

// update tells a pull request of a follow-up's commit. Its description is left to the people who may have edited it.
func (d *destination) update(ctx context.Context, pull driver.Pull, r run.Run) error {
	if r.Status == run.NeedsReview && !pull.Draft {
		if err := d.api.MarkDraft(ctx, pull); err != nil {
			return fmt.Errorf("make the pull request a draft: %w", err)
		}
	}
	if err := d.postStatus(ctx, r, pull); err != nil {
		return err
	}
	return forge.CommentOnce(ctx, d.api, pull.Thread(), Body(r, d.job.Requests[len(d.job.Requests)-1]))
}

// stillWanted asks the scheduler before a step that cannot be taken back, since word of a cancel may
// still be on its way.
func stillWanted(ctx context.Context, j *job.Job) error {
	standing, err := bus.Heartbeat.AskUntilAnswered(ctx, j.Bus, run.Beat{Claim: j.Claim})
	switch {
	case err != nil:
		return err
	case standing.Stop != nil:
		return &run.Fault{Outcome: *standing.Stop}
	case !standing.Held:
		return errors.New("the task was given to another worker")
	}
	return nil
}

func refuse(format string, args ...any) error { return run.Abort(run.ReasonForge, format, args...) }

func asFault(err error) error {
	_, isFault := errors.AsType[*run.Fault](err)
	_, isSource := errors.AsType[*source.Error](err)
	switch {
	case err == nil || isFault:
		return err
	case isSource || forge.Lasting(err):
		return refuse("%v", err)
	}
	fault := run.Transient(run.ReasonForge, err)
	fault.Retry = true // Even after a stall: the agent's work has been paid for, and this is all that it lacks.
	return fault
}
