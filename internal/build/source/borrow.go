package source

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/drydock/drydock/internal/git"
)

// Borrow makes a bare, shallow repository in gitDir that holds one commit of a remote repository as it
// is there: with its gitlinks and LFS pointers, and all of it even if the workspace was sparse. The
// objects are hard links into the cache, so the cache is not held while they are used.
func (f *Fetcher) Borrow(ctx context.Context, repository, commit, gitDir string) (git.Repo, error) {
	address, err := git.ParseAddress(repository)
	if err != nil || !isObjectID(commit) {
		return git.Repo{}, errors.Join(err, errors.New("the source is not a commit of a remote repository"))
	}
	repo, err := initRepo(gitDir, commit, bare)
	if err != nil {
		return repo, err
	}
	r := &remote{job: f.job(0, nil), address: address, typed: true}
	defer r.close()
	err = r.withMirror(ctx, func(m *mirror) error {
		if err := m.ensure(ctx, commit, 1); err != nil {
			return err
		}
		for _, pack := range packsIn(m.repo().GitDir) {
			if err := linkPack(pack, gitDir); err != nil {
				return err
			}
		}
		return os.WriteFile(filepath.Join(gitDir, "shallow"), []byte(commit+"\n"), 0o600)
	})
	if err != nil {
		return repo, r.explain("repository", address, err)
	}
	return repo, createRefs(ctx, repo, map[string]string{"refs/drydock/base": commit})
}

// IsEmpty reports whether commit is the one that stands in for a repository with none.
func IsEmpty(commit string) bool { return commit == emptyCommit }
