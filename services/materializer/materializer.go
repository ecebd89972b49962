// Package materializer turns a run's source into a snapshot: files, then setup.
// For a run that takes its parent's change to a new base, it also merges that change.
package materializer

import (
	"context"

	"github.com/drydock/drydock/internal/build"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/forge/publish"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/verdict/baseline"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/pkg/run"
)

// Serve starts the service in g.
func Serve(g *bus.Group, w *job.Worker) { w.Serve(g, run.Materialize, materialize) }

func materialize(ctx context.Context, j *job.Job) error {
	j.LogFallback(ctx)
	if !j.VerifyOnly { // An agent that can't start is better known before minutes of setup.
		if _, err := j.Agent(ctx); err != nil {
			return err
		}
	}
	builder := &build.Builder{Job: j, NeedsChecks: true}
	snap, prepared, err := builder.Prepare(ctx)
	if err != nil {
		return err
	}
	prepared.Snapshot, prepared.BaseCommit, prepared.HasChecks = snap.Key, snap.Commit, len(j.Checks(snap)) > 0
	prepared.JudgesTranscript = check.JudgeTranscript(j.Checks(snap))
	j.Result.Prepared = &prepared
	j.Log.Printf("snapshot %.12s of commit %.12s", snap.Key, snap.Commit)
	if err := rebase(ctx, j, snap); err != nil {
		return err
	}
	if err := builder.RequireTools(snap); err != nil {
		return err
	}
	if err := publish.Check(ctx, j, prepared); err != nil {
		return err
	}
	if j.Order.InPlace != nil { // The executor runs them, so there is neither a baseline nor a verifier.
		prepared.HasChecks = false
	}
	if !prepared.HasChecks {
		return builder.RequireChecks(snap)
	}
	j.LogDetection(snap)
	if !j.Reuses(snap) {
		return nil
	}
	recipe, err := baseline.RecipeOf(ctx, j, snap)
	if err != nil {
		return err
	}
	prepared.Baseline, err = baseline.Cached(ctx, j.Blobs, recipe.Key(snap.Key))
	if prepared.Baseline.SHA256 != "" {
		j.Reused("the baseline")
	}
	return err
}

func rebase(ctx context.Context, j *job.Job, onto *snapshot.Snapshot) error {
	if j.Rebasing == nil {
		return nil
	}
	from, err := build.BaseOf(ctx, j, j.Rebasing.From)
	if err != nil {
		return err
	}
	j.Log.Printf("merging the change from commit %.12s into commit %.12s", from.Commit, onto.Commit)
	return boxes.Rebase(ctx, j, j.Rebasing.Change, from, onto)
}
