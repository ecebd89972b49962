package cli

import (
	"context"
	"os"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/change/worktree"
	"github.com/drydock/drydock/pkg/order"
)

// asItStands is the ref for a directory's files, whether or not they are committed.
const asItStands = "."

// findRevision reads a ref as the user means it: in their checkout of an order's source, from which it uploads
// what the ref names, or else on the source's remote. base is a commit that a checkout of the source would have.
func (a *app) findRevision(ctx context.Context, field, ref string, o order.Order, base string) (none order.Revision, err error) {
	from := o.WorkspaceSource
	dir, err := localCopy(ctx, from, base)
	switch {
	case err != nil:
		return none, err
	case dir == "" && (from.NamesPath() || ref == asItStands):
		return none, input.Refuse(field, "you are not in %s, or in a checkout of it; run this there", from)
	case dir == "":
		return remoteRevision(ref), nil
	}
	return a.revisionIn(ctx, dir, field, ref, o)
}

// revisionIn is findRevision in a directory that holds the source.
func (a *app) revisionIn(ctx context.Context, dir, field, ref string, o order.Order) (none order.Revision, err error) {
	from := o.WorkspaceSource
	at := order.Source{Type: order.SourceLocal, Path: dir, Depth: from.Depth, Exclude: from.Exclude}
	if ref != asItStands {
		checkout := worktree.At(ctx, dir)
		if checkout == nil {
			return none, input.Refuse(field, "%s is not the top of a git repository, so it has no %q; write . for its files as they stand", dir, input.Clip(ref))
		}
		commit, branch := checkout.Resolve(ctx, ref)
		switch {
		case commit == "" && from.NamesPath():
			return none, input.Refuse(field, "%s has no branch, tag or commit %q", dir, input.Clip(ref))
		case commit == "":
			return remoteRevision(ref), nil
		}
		at = order.Source{Type: order.SourceGit, Repository: dir, Branch: branch, Commit: commit, Depth: from.Depth, Sparse: from.Sparse, Exclude: from.Exclude}
	}
	uploaded, err := a.uploadSource(ctx, at, o.Limits)
	return order.Revision{Upload: &uploaded}, err
}

func remoteRevision(ref string) order.Revision {
	return order.Revision{Ref: strings.TrimPrefix(ref, "origin/")}
}

// pathOf returns the directory that a source names, or "".
func pathOf(from order.Source) string {
	if !from.NamesPath() {
		return ""
	}
	return strings.TrimPrefix(from.String(), "file://")
}

// localCopy returns the directory on this machine that holds a source, or "". A path that a server names may be
// anyone's choice, so it counts only if the user is in it.
func localCopy(ctx context.Context, from order.Source, base string) (string, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return "", err
	}
	own := pathOf(from)
	ownIsPart := own != "" && isDir(own) && worktree.At(ctx, own) == nil // A subdirectory, or in no repository.
	here := worktree.Around(ctx, cwd)
	isHere := here != nil && (here.IsSource(ctx, from.String()) || here.Has(ctx, base))
	switch {
	case isHere && !ownIsPart:
		return here.Top, nil
	case own != "" && isDir(own) && (remote() == "" || cwd == own || isHere && within(here.Top, own)):
		return own, nil
	}
	return "", nil
}
