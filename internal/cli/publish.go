package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// pullFlags are the fields of an order's pullRequest that the command line can set.
type pullFlags struct {
	wanted, draft bool
	base          string
}

func (p *pullFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&p.wanted, "pr", false, "push the change, and open a pull request")
	cmd.Flags().BoolVar(&p.draft, "draft", false, "open the pull request as a draft")
	cmd.Flags().StringVar(&p.base, "base", "", "the branch that the pull request merges into (default: the source's)")
}

// apply lays the flags over an order's request, which may be nil.
func (p pullFlags) apply(request *order.PullRequest) (*order.PullRequest, error) {
	switch {
	case request != nil:
	case p.wanted:
		request = &order.PullRequest{}
	case p.draft || p.base != "":
		return nil, input.Refuse("--pr", "--draft and --base are for a pull request; add --pr")
	default:
		return nil, nil
	}
	request.Draft, request.Base = request.Draft || p.draft, cmp.Or(p.base, request.Base)
	return request, nil
}

// useUpstreamSource gives an order on a directory, if it wants a pull request, the same commit on the
// directory's remote as its source. What is verified is then what reviewers will see.
func (a *app) useUpstreamSource(ctx context.Context, o *order.Order) error {
	if o.PullRequest == nil || !o.WorkspaceSource.NamesPath() {
		return nil
	}
	upstream, untracked, err := source.Upstream(ctx, o.WorkspaceSource, o.PullRequest.Base)
	if bad, ok := errors.AsType[*source.Error](err); ok {
		return input.Refuse(bad.Field, "%s", bad.Message)
	}
	o.WorkspaceSource = upstream
	if remote() != "" { // A password in the remote's URL is not for a server to keep.
		o.WorkspaceSource = upstream.Redacted()
	}
	if untracked > 0 {
		a.err.line("%s", a.err.paint(yellow, "leaving out "+plural(untracked, "untracked file")+", which a pull request would not have"))
	}
	return err
}

func (a *app) publishCommand() *cobra.Command {
	var attempt attemptFlag
	return attempt.add(a.jsonFlag(a.onRun(&cobra.Command{Use: "publish RUN", Short: "Try again to open a run's pull request, or open one for another attempt"}, func(ctx context.Context, r run.Run, _ []string) error {
		if _, _, err := attempt.of(r); err != nil {
			return err
		}
		r, err := a.client.PublishAttempt(context.WithoutCancel(ctx), r.ID, int(attempt))
		if err != nil {
			return err
		}
		if r, err = a.awaitRun(ctx, r); err != nil {
			return err
		}
		if a.json {
			err = a.out.json(r)
		} else {
			a.summary(r)
		}
		return errors.Join(exitWith(r.Status.ExitCode()), err)
	})))
}
