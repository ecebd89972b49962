package cli

import (
	"context"
	"io"
	"net/http"
	"slices"

	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/change/worktree"
	"github.com/drydock/drydock/internal/node"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

// ancestors returns the runs that led to r, oldest first, as far as they are still stored.
func (a *app) ancestors(ctx context.Context, r run.Run) (chain []run.Run, err error) {
	for run.IsID(r.Parent) {
		if r, err = a.client.Run(ctx, r.Parent); problem.Is(err, http.StatusNotFound) {
			break
		} else if err != nil {
			return nil, err
		}
		chain = append(chain, r)
	}
	slices.Reverse(chain)
	return chain, nil
}

// changesOf returns the changes of some runs that a user could have applied, each once.
func (a *app) changesOf(ctx context.Context, runs []run.Run) (changes []worktree.Change, err error) {
	for _, r := range runs {
		patch, kept := r.Artifact(run.PatchFile)
		isRepeat := slices.ContainsFunc(changes, func(c worktree.Change) bool { return c.Digest == patch.SHA256 })
		if !kept || isRepeat || r.ChangedFileCount == 0 || len(r.Conflicts) > 0 {
			continue
		}
		c, err := a.changeOf(ctx, r, run.PatchFile)
		if err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// changeOf describes one of a run's patches.
func (a *app) changeOf(ctx context.Context, r run.Run, patchFile string) (worktree.Change, error) {
	c := worktree.Change{
		Base:     r.BaseCommit,
		Patch:    func() (io.ReadCloser, error) { return a.client.Artifact(ctx, r.ID, patchFile) },
		BasePack: func() (io.ReadCloser, error) { return a.openBasePack(ctx, r) },
	}
	patch, kept := r.Artifact(patchFile)
	switch {
	case !r.Status.Final():
		return c, problem.Conflict("%s is still %s; wait for it, or cancel it", r.ID, r.Status)
	case !kept:
		return c, problem.New(http.StatusNotFound, "%s ended before its agent started, so it has no %s", r.ID, patchFile)
	}
	c.Digest = patch.SHA256
	return c, nil
}

// openBasePack finds the commit that was made of a run's uncommitted files. An upload stays on the machine that made it, even with a server.
func (a *app) openBasePack(ctx context.Context, r run.Run) (io.ReadCloser, error) {
	o, err := a.client.Order(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	if o.WorkspaceSource.Upload == "" {
		return nil, problem.NotFound("upload of", r.ID)
	}
	config, err := node.LoadConfig()
	if err != nil {
		return nil, err
	}
	return source.OpenOwnPack(ctx, config.Blobs(), o.WorkspaceSource.Upload)
}
