package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/workspace"
)

func (a *app) pullWorkspace() *cobra.Command {
	cmd := a.onWorkspace("pull W [REF]", "Merge the source's new commits into a workspace", 0, 1, func(ctx context.Context, w client.Workspace, rest []string) error {
		revision, err := a.revisionToPull(ctx, w, strings.Join(rest, ""))
		if err != nil {
			return err
		}
		if a.err.terminal {
			a.err.line("%s", a.err.paint(dim, "pulling; new dependencies are installed first"))
		}
		done := a.announceIfSlow("fetching and merging")
		pulled, err := w.Pull(ctx, revision)
		done()
		if err != nil {
			return err
		}
		var unfinished error
		if len(pulled.Conflicts) > 0 || pulled.SetupFailure != "" {
			unfinished = exitWith(1)
		}
		if a.json {
			return errors.Join(unfinished, a.out.json(pulled))
		}
		a.printPulled(pulled)
		return unfinished
	})
	cmd.Long = `Merge the source's new commits into a workspace, and keep the work that was done there.
REF is a branch, a tag or a commit to take in their place; . is a directory's files as they stand.

Exit code: 0 merged, 1 merged but with conflicts or a setup that failed, 2 refused.`
	return a.jsonFlag(cmd)
}

// revisionToPull uploads a source that is on this machine again, the way it was uploaded last unless there is a ref.
func (a *app) revisionToPull(ctx context.Context, w client.Workspace, ref string) (none order.Revision, err error) {
	o, err := w.Order(ctx)
	if err != nil {
		return none, err
	}
	from := o.WorkspaceSource
	if !from.NamesPath() {
		return remoteRevision(ref), nil
	}
	if from.Type == order.SourceLocal {
		ref = cmp.Or(ref, asItStands)
	}
	ref = cmp.Or(ref, from.Branch, "HEAD")
	if own := pathOf(from); remote() == "" && isDir(own) {
		return a.revisionIn(ctx, own, "REF", ref, o)
	}
	shown, err := w.Get(ctx)
	if err != nil {
		return none, err
	}
	return a.findRevision(ctx, "REF", ref, o, shown.BaseCommit)
}

func (a *app) printPulled(pulled workspace.Pulled) {
	if pulled.From == pulled.To {
		a.out.line("already up to date, at commit %.12s", pulled.To)
		return
	}
	a.out.line("pulled %.12s..%.12s, which changed %s", pulled.From, pulled.To, plural(pulled.FileCount, "file"))
	a.conflicts(pulled.Conflicts)
	if pulled.SetupFailure != "" {
		a.out.line("  %s %s", a.out.paint(red, "setup failed:"), pulled.SetupFailure)
	}
}
