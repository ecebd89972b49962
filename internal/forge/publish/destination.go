package publish

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/pkg/run"
)

// destination is where a run's change goes.
type destination struct {
	job        *job.Job
	address    git.Address
	grant      forge.Grant
	integrated bool          // The grant is a stored integration's, and not the user's own.
	api        driver.Client // Nil for a remote that is no forge.
	remote     *git.Remote

	branch, base  string
	head, baseTip string // Their commits, or "" for a branch that is not there.
}

func open(ctx context.Context, j *job.Job) (*destination, error) {
	address, err := git.ParseAddress(j.Order.WorkspaceSource.Repository)
	if err != nil {
		return nil, refuse("pullRequest: %v", err)
	}
	d := &destination{job: j, address: address, branch: cmp.Or(j.Onto, run.BranchOf(j.Run))}
	stored, err := j.Grant(ctx, address.String())
	guard := j.Guard
	switch {
	case err != nil:
	case stored != nil:
		d.grant, d.integrated = *stored, true
		if j.Fetcher.Personal {
			guard = guard.With(address.HostPort())
		}
	case j.Fetcher.Personal:
		d.grant, guard, err = forge.Personal(ctx, guard, address)
	default:
		err = &git.RemoteError{Fault: git.Denied, Err: fmt.Errorf("no integration covers %s; add one with: drydock integration add", address)}
	}
	if err != nil {
		return nil, err
	}
	d.api = d.grant.Open(guard)
	d.remote, err = git.Connect(ctx, address, git.Access{Guard: j.Guard, Personal: j.Fetcher.Personal, Typed: true, Push: true, Credential: j.Fetcher.Credential})
	return d, err
}

// survey settles the base, and reads where both branches are.
func (d *destination) survey(ctx context.Context, p run.Prepared) (err error) {
	if d.base = cmp.Or(d.job.Order.PullRequest.Base, p.Branch); d.base == d.branch {
		d.base = ""
	}
	if d.base == "" {
		if d.base, err = d.remote.DefaultBranch(ctx); err != nil {
			return err
		}
	}
	var listing bytes.Buffer
	if err := d.remote.Run(ctx, git.Repo{}, nil, &listing, "ls-remote", "--heads", git.Origin, "refs/heads/"+d.base, "refs/heads/"+d.branch); err != nil {
		return err
	}
	tips := map[string]string{}
	for line := range strings.Lines(listing.String()) {
		commit, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		tips[ref] = commit
	}
	d.head, d.baseTip = tips["refs/heads/"+d.branch], tips["refs/heads/"+d.base]
	// A follow-up's pull request may have been given another base since.
	if d.baseTip == "" && d.api != nil && d.job.Onto == "" {
		return &git.RemoteError{Fault: git.NotFound, Err: fmt.Errorf("pullRequest.base: %s has no branch %q; name one that it has, or push that one", d.address, d.base)}
	}
	return nil
}

func (d *destination) find(ctx context.Context) (driver.Pull, error) {
	if d.api == nil {
		return driver.Pull{}, nil
	}
	return d.api.Find(ctx, d.branch, d.base)
}

// mayFollow refuses a follow-up whose commit would not be what was verified, or would go unseen.
func (d *destination) mayFollow(parent string, pull driver.Pull) error {
	switch {
	case d.job.Onto == "":
	case pull.Number != 0 && !pull.Open:
		return refuse("%s is closed; reopen it, or start a new run", pull.URL)
	case d.head == "":
		return refuse("the branch %s was deleted; start a new run", d.branch)
	case d.head != parent:
		starter, _ := run.StarterOf(d.branch)
		return refuse("%s moved from %.12s to %.12s, and this change was not checked against that; to start from its head: drydock continue %s \"…\"", d.branch, parent, d.head, starter)
	}
	return nil
}

// land puts the run's commit on the branch, unless an earlier try did, and returns its id there.
func (d *destination) land(ctx context.Context, repo git.Repo, pull driver.Pull) (string, error) {
	s, err := d.signer(ctx)
	if err != nil {
		return "", err
	}
	unsigned, err := build(ctx, d.job, repo, s)
	if err != nil {
		return "", err
	}
	if pushed, err := d.earlier(ctx, repo, unsigned); pushed != "" || err != nil {
		return pushed, err
	}
	commit, err := s.sign(ctx, repo, unsigned)
	// With a pull request of its own, the run has pushed; the branch may since have been merged and deleted.
	if err != nil || pull.Number != 0 && d.job.Onto == "" {
		return commit, err
	}
	return commit, d.push(ctx, repo, commit, pull)
}

func (d *destination) push(ctx context.Context, repo git.Repo, commit string, pull driver.Pull) error {
	parent := d.job.Prepared.BaseCommit
	if err := d.mayFollow(parent, pull); err != nil {
		return err
	}
	if d.job.Onto == "" && d.head != "" {
		return refuse("%s already has a branch %s, with other commits", d.address, d.branch)
	}
	// Git leaves out only what is in a tip that both sides have. With none, it would send every file.
	if d.job.Onto == "" && d.baseTip != "" && d.baseTip != parent {
		if err := d.fetch(ctx, repo, d.base, 1); err != nil {
			return err
		}
	}
	if err := stillWanted(ctx, d.job); err != nil {
		return err
	}
	ref := "refs/heads/" + d.branch
	err := d.remote.Run(ctx, repo, nil, nil, "push", "--quiet", "--no-verify", "--force-with-lease="+ref+":"+d.head, git.Origin, commit+":"+ref)
	return explain(ctx, err, repo, commit, d.catchUp())
}

// earlier returns the commit that an earlier try put on the branch, perhaps with a person's commits after it, or "".
func (d *destination) earlier(ctx context.Context, repo git.Repo, unsigned string) (string, error) {
	switch d.head {
	case "", d.job.Prepared.BaseCommit:
		return "", nil
	case unsigned:
		return unsigned, nil
	}
	if err := d.fetch(ctx, repo, d.branch, 100); err != nil {
		return "", err
	}
	return findTwin(ctx, repo, unsigned, "refs/drydock/fetched")
}

// findTwin returns the commit in ref's history that has the tree, the parent and the message of another, or "".
// Its id may differ, since a signature is not the same twice.
func findTwin(ctx context.Context, repo git.Repo, commit, ref string) (string, error) {
	const format = "--format=%H %T %P%n%B"
	own, err := repo.Line(ctx, "log", "-1", "-z", format, commit)
	if err != nil {
		return "", err
	}
	_, wanted, _ := strings.Cut(strings.TrimSuffix(own, "\x00"), " ")
	history, err := repo.Line(ctx, "log", "-z", "--max-count=1000", format, ref)
	for _, entry := range git.SplitZ(history) {
		if id, content, _ := strings.Cut(entry, " "); content == wanted {
			return id, nil
		}
	}
	return "", err
}

func (d *destination) fetch(ctx context.Context, repo git.Repo, branch string, depth int) error {
	return d.remote.Run(ctx, repo, nil, nil, "fetch", "--quiet", "--no-tags", fmt.Sprint("--depth=", depth), git.Origin, "+refs/heads/"+branch+":refs/drydock/fetched")
}
