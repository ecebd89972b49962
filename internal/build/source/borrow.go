package source

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/change"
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

// LargeFiles is the LFS server of a commit that was borrowed.
type LargeFiles struct {
	Fetcher            *Fetcher
	Repository, Commit string
	Repo               git.Repo // From Borrow.
}

func (l LargeFiles) open(push bool) (*builder, part, error) {
	address, err := git.ParseAddress(l.Repository)
	b := &builder{job: l.Fetcher.job(0, nil)}
	return b, part{commit: l.Commit, remote: &remote{job: b.job, address: address, typed: true, push: push}}, err
}

// Import stores the content of some objects as blobs in the repository, and returns their ids.
func (l LargeFiles) Import(ctx context.Context, objects []git.Pointer) (ids []string, err error) {
	b, p, err := l.open(false)
	if err != nil {
		return nil, err
	}
	defer p.remote.close()
	err = p.remote.withMirror(ctx, func(m *mirror) error {
		var files []lfsFile
		var paths []string
		for _, object := range objects {
			files, paths = append(files, lfsFile{Pointer: object}), append(paths, change.Quote(m.path("lfs", object.SHA256)))
		}
		if err := b.downloadLFS(ctx, p, l.Repo, m.path("lfs"), files); err != nil {
			return err
		}
		out, err := l.Repo.Output(ctx, terminated(paths, "\n"), "-c", "core.compression=1", "hash-object", "-w", "--no-filters", "--stdin-paths")
		ids = strings.Fields(string(out))
		return err
	})
	return ids, b.explain("repository", "the LFS content of "+p.remote.address.String(), err)
}

// Upload gives the server those of the objects that it lacks.
func (l LargeFiles) Upload(ctx context.Context, objects []git.Pointer, read git.LFSContent) error {
	b, p, err := l.open(true)
	if err != nil {
		return err
	}
	defer p.remote.close()
	server, err := b.lfsServer(ctx, p, l.Repo)
	if err != nil {
		return err
	}
	if server != p.remote {
		defer server.close()
	}
	conn, err := server.connect(ctx)
	if err != nil {
		return err
	}
	return conn.UploadLFS(ctx, server != p.remote, objects, read)
}
