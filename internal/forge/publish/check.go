package publish

import (
	"context"
	"crypto/sha1"
	"fmt"
	"path/filepath"

	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/pkg/run"
)

// Check finds, before an agent is paid, what would keep its change from being published.
func Check(ctx context.Context, j *job.Job, p run.Prepared) error {
	if j.Order.PullRequest == nil {
		return nil
	}
	return asFault(check(ctx, j, p))
}

func check(ctx context.Context, j *job.Job, p run.Prepared) error {
	switch {
	case source.IsEmpty(p.BaseCommit):
		return refuse("pullRequest: the repository has no commit to merge into; push a first one")
	case len(p.BaseCommit) != 2*sha1.Size:
		return refuse("pullRequest: SHA-256 repositories cannot be published to; remove pullRequest, and use drydock apply")
	}
	d, err := open(ctx, j)
	if err != nil {
		return err
	}
	defer d.remote.Close()
	if err := d.survey(ctx, p); err != nil {
		return err
	}
	if j.Onto != "" {
		pull, err := d.find(ctx)
		if err != nil {
			return err
		}
		if err := d.mayFollow(p.BaseCommit, pull); err != nil {
			return err
		}
	}
	if d.api == nil {
		j.Log.Printf("%s is no forge that Drydock knows, so it will get a branch and no pull request", d.address.Host)
	} else if may, err := d.api.MayPush(ctx); err != nil {
		return err
	} else if !may {
		return refuse("pullRequest: the credential cannot write to %s; give its account write access", d.address)
	}
	// A dry run signs in as a push would, and sends nothing.
	empty := git.Repo{GitDir: filepath.Join(j.Scratch, "probe.git")}
	if err := empty.Run(ctx, nil, nil, "init", "--quiet", "--bare"); err != nil {
		return err
	}
	if err := d.remote.Run(ctx, empty, nil, nil, "push", "--dry-run", "--quiet", git.Origin, ":refs/heads/"+run.BranchOf(j.Run)); err != nil {
		return fmt.Errorf("pullRequest: %s takes no push; it needs a credential that may write: %w", d.address, err)
	}
	return nil
}
