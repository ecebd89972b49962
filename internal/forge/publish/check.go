package publish

import (
	"context"
	"crypto/sha1"
	"fmt"
	"path/filepath"

	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/driver"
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
	}
	return d.preflight(ctx)
}

func (d *destination) preflight(ctx context.Context) error {
	empty, err := git.InitBare(ctx, filepath.Join(d.job.Scratch, "probe.git"))
	if err != nil {
		return err
	}
	s, err := d.signer(ctx)
	if err != nil {
		return err
	}
	push := driver.Push{Branch: d.branch, Base: d.base, Creates: d.job.Onto == "", Author: s.author, Committer: s.committer, Signed: s.signs()}
	if err := forge.Preflight(ctx, d.api, d.remote, empty, push); err != nil {
		return fmt.Errorf("pullRequest: %s: %w", d.address, err)
	}
	return s.try(ctx, empty)
}
