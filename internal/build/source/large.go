package source

import (
	"context"
	"strings"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/git"
)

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
