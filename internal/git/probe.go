package git

import (
	"bytes"
	"context"
	"strings"
)

// DefaultBranch asks which branch the remote's HEAD names. It is "" for an empty repository.
func (r *Remote) DefaultBranch(ctx context.Context) (string, error) {
	var listing bytes.Buffer
	if err := r.Run(ctx, Repo{}, nil, &listing, "ls-remote", "--symref", Origin, "HEAD"); err != nil {
		return "", err
	}
	target, isBranch := strings.CutPrefix(listing.String(), "ref: refs/heads/")
	if !isBranch {
		return "", nil
	}
	branch, _, _ := strings.Cut(target, "\t")
	return branch, nil
}

// TryPush signs in as a push to branch would, and sends nothing. repo may be empty.
func (r *Remote) TryPush(ctx context.Context, repo Repo, branch string) error {
	return r.Run(ctx, repo, nil, nil, "push", "--dry-run", "--quiet", Origin, ":refs/heads/"+branch)
}

// InitBare makes an empty repository in dir.
func InitBare(ctx context.Context, dir string) (Repo, error) {
	repo := Repo{GitDir: dir}
	return repo, repo.Run(ctx, nil, nil, "init", "--quiet", "--bare")
}
