package host

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/build"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
	"github.com/drydock/drydock/services/workspaces/history"
)

// A pull does not move the box to another snapshot, which would cost it its processes and all that git ignores. It merges
// the new commits into the box's files, and notes the new snapshot as what the workspace's change is made against.

// definition returns the workspace's, as its last pull has left it.
func (s *space) definition() hosting.Definition {
	d := s.Definition
	d.Pulled = s.pulled.Load()
	return d
}

// order answers with what the workspace is made from.
func (s *space) order(context.Context, call) (any, error) {
	return s.definition().Latest().Order.Redacted(), nil
}

// boxAgainstBase returns the box for a job, as one whose change is made against the workspace's present base.
func (s *space) boxAgainstBase(ctx context.Context, j *job.Job) (*boxes.Box, error) {
	d := s.definition()
	if d.Pulled == nil {
		return s.box.For(j), nil
	}
	own := j.Task
	defer func() { j.Task = own }()
	j.Order.WorkspaceSource, j.Prepared = d.Pulled.Source, d.Pulled.Prepared
	snap, _, err := (&build.Builder{Job: j}).Prepare(ctx)
	if err != nil {
		return nil, err
	}
	return s.box.For(j).Against(snap), nil
}

// puller is one pull.
type puller struct {
	*space
	to       hosting.Pulled
	snapshot *snapshot.Snapshot
	outcome  workspace.Pulled
}

func (s *space) pull(ctx context.Context, c call) (any, error) {
	var revision order.Revision
	if err := json.NewDecoder(c.Body).Decode(&revision); err != nil {
		return nil, err
	}
	c.Header.Set(workspace.SessionHeader, c.query("session"))
	who, err := s.caller(c)
	if err != nil {
		return nil, err
	}
	p, d := &puller{space: s}, s.definition().Latest()
	if from := d.Order.WorkspaceSource.Type; from == order.SourceTemplate || from == order.SourceDirectory {
		return nil, problem.Conflict("the workspace's files come from a %s, which has no commits to pull", from)
	}
	if p.to.Source, err = d.Order.WorkspaceSource.At(revision, "ref"); err != nil {
		return nil, err
	}
	var ps input.Problems
	if p.to.Source.Complete(&ps, "workspaceSource"); len(ps) > 0 {
		return nil, ps
	}
	afresh := func(t *run.Task) {
		t.Order, t.Prepared = taskOf(d).Order, run.Prepared{}
		t.Order.WorkspaceSource = p.to.Source
	}
	_, err = s.subjob(ctx, afresh, func(ctx context.Context, j *job.Job) (err error) {
		// Others go on working while the new snapshot is built.
		if p.snapshot, p.to.Prepared, err = (&build.Builder{Job: j}).Prepare(ctx); err != nil {
			return err
		}
		p.to.Prepared.Snapshot = p.snapshot.Key
		written, err := s.fileTurn(ctx, who.turn("pull", "to "+p.snapshot.Commit[:12]), func() ([]string, error) { return p.merge(ctx, j) })
		p.outcome.Written, _ = written.(workspace.Written)
		return err
	})
	return p.outcome, err
}

// merge is the part of a pull that has the turn. It returns the paths that it wrote.
func (p *puller) merge(ctx context.Context, j *job.Job) ([]string, error) {
	p.outcome.From, p.outcome.To = p.definition().Latest().Prepared.BaseCommit, p.snapshot.Commit
	if p.outcome.From == p.outcome.To {
		return nil, p.notePulled()
	}
	if command := change.Unfinished(ctx, p.box.Box); command != "" {
		return nil, problem.Conflict("a git %s is under way in the workspace; finish it or abort it first", command)
	}
	box, err := p.boxAgainstBase(ctx, j)
	if err != nil {
		return nil, err
	}
	if err := p.flush(ctx); err != nil { // A turn starts even if that fails, but then nothing could undo the pull.
		return nil, err
	}
	readAt := p.tracker.Head()
	merged, err := box.MergeInto(ctx, p.snapshot, p.tracker.KeptOut())
	if err != nil {
		return nil, err
	}
	staged, err := merged.PartlyStaged(ctx, p.box.Box)
	if err != nil {
		return nil, err
	}
	if staged != "" {
		return nil, problem.Conflict("pulling would destroy the version of %q that is staged; git add it, or unstage it first", input.Clip(staged))
	}
	update, err := merged.Update(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.checkWritable(ctx, update, readAt); err != nil {
		return nil, err
	}
	if err := p.write(context.WithoutCancel(ctx), merged, update); err != nil {
		return nil, err
	}
	p.outcome.FileCount = len(update.Files)
	for _, conflict := range merged.Conflicts {
		p.outcome.Conflicts = append(p.outcome.Conflicts, run.Conflict(conflict))
	}
	err = p.box.For(j).Against(p.snapshot).SetUpAfter(ctx, update)
	if failed, ok := errors.AsType[*boxes.SetupError](err); ok {
		p.outcome.SetupFailure, err = j.Secrets.Mask(failed.Error()), nil
	}
	return change.PathsOf(update.Files), err
}

// checkWritable refuses an update of the workspace's own directories, or of a file that has changed since it was merged.
func (p *puller) checkWritable(ctx context.Context, update *change.Change, readAt string) error {
	if err := p.flush(ctx); err != nil {
		return err
	}
	since, err := p.tracker.ChangedSince(ctx, readAt)
	if err != nil {
		return err
	}
	own := map[string]bool{p.StatePath: true, p.TmpPath: true}
	for _, f := range update.Files {
		switch {
		case history.IsBelow(f.Path, own):
			return problem.Conflict("the source now has %q, where the workspace keeps files of its own", input.Clip(f.Path))
		case since[f.Path]:
			return problem.Conflict("a process wrote %q during the pull, so nothing was changed; stop it, and try again", input.Clip(f.Path))
		}
	}
	return nil
}

func (p *puller) write(ctx context.Context, merged *change.Merged, update *change.Change) error {
	if err := p.tracker.Overwrite(ctx, update, p.staging()); err != nil {
		return err
	}
	if err := p.notePulled(); err != nil {
		return err
	}
	return merged.Advance(ctx, p.box.Box)
}

func (p *puller) notePulled() error {
	d := p.Definition
	d.Pulled = &p.to
	if err := writeJSON(filepath.Join(p.dir, definitionFile), d); err != nil {
		return err
	}
	p.pulled.Store(d.Pulled)
	return nil
}
