package publish

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/drydock/drydock/pkg/blob"
	"github.com/drydock/drydock/pkg/change"
	"github.com/drydock/drydock/pkg/git"
	"github.com/drydock/drydock/pkg/worker"
)

// maxFile is the largest file that is published. GitHub refuses any larger.
const maxFile = 100 << 20

// build writes the run's commit in repo, which holds its base.
func build(ctx context.Context, j *worker.Job, repo git.Repo, email string) (string, error) {
	patch, err := j.Temp()
	if err != nil {
		return "", err
	}
	if err := blob.Copy(ctx, j.Blobs, j.Work.Change.Patch.SHA256, patch); err != nil {
		return "", err
	}
	author := object.Signature{Name: "Drydock", Email: cmp.Or(email, "drydock@localhost"), When: j.Draft.CreatedAt.UTC().Truncate(time.Second)}
	return commitPatch(ctx, repo, j.Scratch, patch, &object.Commit{
		Author: author, Committer: author, Message: message(j.Task), ParentHashes: []plumbing.Hash{plumbing.NewHash(j.Prepared.BaseCommit)},
	})
}

// commitPatch gives c its parent's tree with the patch applied, and stores it. The patch is applied
// by the same code as for the verifier.
func commitPatch(ctx context.Context, repo git.Repo, scratch string, patch *os.File, c *object.Commit) (string, error) {
	objects := filesystem.NewStorageWithOptions(osfs.New(repo.GitDir), cache.NewObjectLRUDefault(), filesystem.Options{KeepDescriptors: true})
	defer objects.Close()
	parent, err := object.GetCommit(objects, c.ParentHashes[0])
	if err != nil {
		return "", fmt.Errorf("read the base commit: %w", err)
	}
	if err := checkFaithful(ctx, repo, scratch, parent, patch.Name()); err != nil {
		return "", err
	}
	if _, err := patch.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	applied, err := change.Open(ctx, change.Base{GitDir: repo.GitDir, Tree: parent.TreeHash.String()}, scratch, patch)
	if git.ExitCode(err) > 0 {
		return "", refuse("the change is not one of the repository's own files alone: %v", err)
	} else if err != nil {
		return "", err
	}
	defer applied.Close()
	for _, f := range applied.Files {
		content, err := applied.Read(f.New, maxFile)
		if errors.Is(err, change.ErrTooLarge) {
			return "", refuse("%s is larger than %d MiB, which forges refuse", f.Path, maxFile>>20)
		}
		if err == nil && f.New.Exists() {
			_, err = put(objects, rawBlob(content))
		}
		if err != nil {
			return "", err
		}
	}
	if c.TreeHash, _, err = editTree(objects, parent.TreeHash, applied.Files); err != nil {
		return "", fmt.Errorf("build the commit's tree: %w", err)
	}
	id, err := put(objects, c)
	return id.String(), err
}

// checkFaithful refuses a change to what a workspace shows as plain files, and the repository keeps elsewhere.
func checkFaithful(ctx context.Context, repo git.Repo, scratch string, parent *object.Commit, patch string) error {
	tree, err := parent.Tree()
	if err != nil {
		return err
	}
	var paths, attributes bytes.Buffer
	seen := map[string]bool{}
	for _, direction := range []string{"--no-reverse", "--reverse"} { // Each lists one side of a rename.
		listing, err := repo.Output(ctx, nil, "apply", "--numstat", "-z", direction, patch)
		if err != nil {
			return err
		}
		for row := range strings.SplitSeq(strings.TrimSuffix(string(listing), "\x00"), "\x00") {
			name := strings.SplitN(row, "\t", 3)[2]
			paths.WriteString(name + "\x00")
			for at := name; !seen[at]; at = path.Dir(at) {
				seen[at] = true
				if e, err := tree.FindEntry(at); err == nil && e.Mode == filemode.Submodule {
					return refuse("the change edits %s, in the submodule %s, and one pull request cannot hold that", name, at)
				}
				rules := path.Join(at, ".gitattributes")
				if e, err := tree.FindEntry(rules); err == nil && e.Mode.IsRegular() {
					fmt.Fprintf(&attributes, "100644 %s\t%s\x00", e.Hash, rules)
				}
			}
		}
	}
	if attributes.Len() == 0 {
		return nil
	}
	indexed := repo.With("GIT_INDEX_FILE=" + filepath.Join(scratch, "attributes.index"))
	if err := indexed.Run(ctx, &attributes, nil, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	answers, err := indexed.Output(ctx, &paths, "check-attr", "--cached", "-z", "--stdin", "filter")
	for fields := strings.Split(string(answers), "\x00"); len(fields) >= 3; fields = fields[3:] {
		// Any filter, LFS or encryption, means that the repository does not want the file's own bytes.
		if filter := fields[2]; filter != "unspecified" && filter != "unset" {
			return refuse("the change edits %s, which the repository stores through the filter %q; commit it with your own git", fields[0], filter)
		}
	}
	return err
}
