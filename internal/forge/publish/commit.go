package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/state/blob"
)

// maxFile is the largest file that is published. GitHub refuses any larger.
const maxFile = 100 << 20

// build writes the run's commit, unsigned, in repo, which holds its base.
func build(ctx context.Context, j *job.Job, repo git.Repo, s signer) (string, error) {
	patch, err := j.Temp()
	if err != nil {
		return "", err
	}
	if err := blob.Copy(ctx, j.Blobs, j.Work.Change.Patch.SHA256, patch); err != nil {
		return "", err
	}
	when := j.Draft.CreatedAt.UTC().Truncate(time.Second)
	author := object.Signature{Name: s.author.Name, Email: s.author.Email, When: when}
	committer := object.Signature{Name: s.committer.Name, Email: s.committer.Email, When: when}
	large := source.LargeFiles{Fetcher: &j.Fetcher, Repository: j.Order.WorkspaceSource.Repository, Commit: j.Prepared.BaseCommit, Repo: repo}
	return commitPatch(ctx, repo, large, j.Scratch, patch, &object.Commit{
		Author: author, Committer: committer, Message: message(j.Task), ParentHashes: []plumbing.Hash{plumbing.NewHash(j.Prepared.BaseCommit)},
	})
}

// commitPatch gives c its parent's tree with the patch applied, and stores it. The patch is applied
// by the same code as for the verifier.
func commitPatch(ctx context.Context, repo git.Repo, large lfsServer, scratch string, patch *os.File, c *object.Commit) (string, error) {
	objects := filesystem.NewStorageWithOptions(osfs.New(repo.GitDir), cache.NewObjectLRUDefault(), filesystem.Options{KeepDescriptors: true})
	defer objects.Close()
	parent, err := object.GetCommit(objects, c.ParentHashes[0])
	if err != nil {
		return "", fmt.Errorf("read the base commit: %w", err)
	}
	pointers, err := checkFaithful(ctx, repo, scratch, parent, patch)
	if err != nil {
		return "", err
	}
	base := change.Base{GitDir: repo.GitDir, Commit: parent.Hash.String()}
	if base.Tree, err = withContent(ctx, objects, large, parent.TreeHash, pointers); err != nil {
		return "", err
	}
	if _, err := patch.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	applied, err := change.Open(ctx, base, scratch, patch)
	if git.ExitCode(err) > 0 {
		return "", refuse("the change is not one of the repository's own files alone: %v", err)
	} else if err != nil {
		return "", err
	}
	defer applied.Close()
	files, err := storeFiles(ctx, objects, large, applied)
	if err != nil {
		return "", err
	}
	if c.TreeHash, _, err = editTree(objects, parent.TreeHash, files); err != nil {
		return "", fmt.Errorf("build the commit's tree: %w", err)
	}
	id, err := put(objects, c)
	return id.String(), err
}

// storeFiles stores the change's files, and returns them as they are committed: a file that LFS keeps
// goes to its server, and the commit gets its pointer.
func storeFiles(ctx context.Context, objects *filesystem.Storage, large lfsServer, applied *change.Change) ([]change.File, error) {
	filters, err := applied.Filters(ctx, applied.Files)
	if err != nil {
		return nil, err
	}
	files, uploads := slices.Clone(applied.Files), map[git.Pointer]change.Entry{}
	for i, f := range files {
		if !f.New.Exists() || f.New.IsSubmodule() {
			continue
		}
		filter := filters[f.Path]
		if filter != "" && filter != change.LFS {
			return nil, refuseFiltered(f.Path, filter)
		}
		if filter == change.LFS {
			pointer, ok, err := applied.LFSPointer(f.New)
			if err != nil {
				return nil, err
			}
			if ok {
				id, err := put(objects, rawBlob(pointer.Bytes()))
				if err != nil {
					return nil, err
				}
				uploads[pointer], files[i].New.ID = f.New, id.String()
				continue
			}
		}
		err := applied.Use(f.New, func(content *io.SectionReader) error { return storeFile(objects, f.Path, content) })
		if err != nil {
			return nil, err
		}
	}
	if len(uploads) == 0 {
		return files, nil
	}
	content := func(p git.Pointer, use func(*io.SectionReader) error) error { return applied.Use(uploads[p], use) }
	return files, large.Upload(ctx, slices.Collect(maps.Keys(uploads)), content)
}

// storeFile stores a blob without holding it in memory.
func storeFile(objects *filesystem.Storage, name string, content *io.SectionReader) error {
	if content.Size() > maxFile {
		return refuse("%s is larger than %d MiB, which forges refuse", name, maxFile>>20)
	}
	w, writeHeader, err := objects.LazyWriter()
	if err != nil {
		return err
	}
	err = writeHeader(plumbing.BlobObject, content.Size())
	if err == nil {
		_, err = io.Copy(w, content)
	}
	return errors.Join(err, w.Close())
}
