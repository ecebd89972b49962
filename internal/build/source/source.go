// Package source turns an order's source into files.
//
// Resolve pins a source, as cheaply as it can, to a key that names the outcome. Checkout builds that
// outcome, and is needed only when no snapshot of the key exists.
//
// Every kind of source becomes a git commit first. A repository is fetched into a cache; an archive
// is streamed into one, so nothing is ever unpacked by its own file names; and a path is packed by
// Upload, on the user's machine, so that no service opens a path that an order names. A workspace is
// then built from a fresh pack of that commit and its ancestors, which is why it cannot hold anything
// else that the cache or the user's repository knows.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/order"
)

// layoutVersion is part of every key. Raise it when the same source would give another workspace.
const layoutVersion = 2

// Fetcher resolves and checks out sources. Any number of them, in any process, may share a CacheDir.
type Fetcher struct {
	CacheDir string
	Blobs    blob.Store
	Guard    *egress.Guard
	// Personal is true under the CLI: the user's git and ssh configuration applies, and the
	// order's own host may be private. Other hosts that it leads to get no such pass.
	Personal bool
	// Credential, if set, returns the stored credential for a URL, or empty strings. For an ssh
	// address the password is a private key.
	Credential func(ctx context.Context, url string) (user, password string, err error)
	// Patience is how long a server may be silent before a fetch is given up. Zero is stall.ServerLimit.
	Patience time.Duration
	// Since, if set, is when the caller's task began. A repository that has stalled another task since
	// then is not waited for a second time.
	Since time.Time
}

// Resolved is a source pinned to its content. Its JSON holds no credentials.
type Resolved struct {
	// Key is a digest of all that decides the checkout, but for tags that are later put on its history and
	// branches that later take some of it.
	Key string `json:"key"`
	// Origin names the repository, archive or directory, whatever its content.
	Origin string `json:"origin"`
	// Branch is the branch that was resolved, if any.
	Branch string `json:"branch,omitempty"`
	// Pinned resolves to the same Key later.
	Pinned order.Source `json:"pinned"`

	// address is the repository or URL as the order wrote it, with any credentials, which is why it
	// does not outlive the process.
	address string
}

// Checkout describes a workspace that was built.
type Checkout struct {
	// Commit is the base commit, and the workspace's HEAD.
	Commit string `json:"commit"`
	// Tree is what patches are made against: the commit's tree, with submodules as ordinary
	// directories and LFS files as their content.
	Tree string `json:"tree"`
	// Sparse lists the only directories that were checked out, besides the files at the top and
	// those directly in their parents. It is empty if everything was.
	Sparse []string `json:"sparse,omitempty"`
	// Verbatim says that the files are Tree's bytes, whatever .gitattributes says. The
	// info/attributes of both repositories tell git so.
	Verbatim bool `json:"verbatim,omitempty"`
	// Advanced says that it shares files with the Earlier one, from which it differs at Changed.
	Advanced bool     `json:"-"`
	Changed  []string `json:"-"`
}

// Resolve pins s. It never touches a path that s names. maxBytes bounds what is downloaded, and
// zero is no bound. What is the order's fault is an *Error; any other error may pass.
func (f *Fetcher) Resolve(ctx context.Context, s order.Source, maxBytes int64, log io.Writer) (Resolved, error) {
	j := f.job(maxBytes, log)
	switch {
	case s.Upload != "":
		return j.resolveUpload(ctx, s)
	case s.Type == order.SourceLocal:
		return Resolved{}, fault("path", "a directory can be used only through the CLI, which uploads it")
	case s.Type == order.SourceGit && git.IsPath(s.Repository):
		return Resolved{}, fault("repository", "a path can be used only through the CLI, which uploads it; write an https or ssh address")
	case s.Type == order.SourceGit:
		return j.resolveGit(ctx, s)
	case s.Type == order.SourceURL:
		return j.resolveArchive(ctx, s)
	}
	return Resolved{}, fault("type", "%q is not a kind of source; write git, url or local", s.Type)
}

// Checkout builds the workspace in workDir, and in baseGitDir a bare repository that holds
// Checkout.Tree and that no box may see. Each must be missing or empty; a failure leaves neither.
// With an earlier checkout, it costs only what has changed since.
func (f *Fetcher) Checkout(ctx context.Context, r Resolved, earlier *Earlier, workDir, baseGitDir string, maxBytes int64, log io.Writer) (_ Checkout, err error) {
	for _, dir := range []*string{&workDir, &baseGitDir} {
		if *dir, err = filepath.Abs(*dir); err != nil {
			return Checkout{}, fmt.Errorf("check out %s: %w", r.Origin, err)
		}
		if entries, _ := os.ReadDir(*dir); len(entries) > 0 {
			return Checkout{}, fmt.Errorf("check out %s: %s is not empty", r.Origin, *dir)
		}
	}
	b := &builder{job: f.job(maxBytes, log), base: git.Repo{GitDir: baseGitDir}, earlier: earlier}
	checkout, err := b.build(ctx, r, workDir)
	if err == nil {
		return checkout, nil
	}
	if _, ok := errors.AsType[*Error](err); !ok {
		err = fmt.Errorf("check out %s: %w", r.Origin, err)
	}
	if cleanup := errors.Join(tree.Remove(workDir), tree.Remove(baseGitDir)); cleanup != nil {
		err = errors.Join(err, cleanup)
	}
	return Checkout{}, err
}

// job is one call of a Fetcher.
type job struct {
	*Fetcher
	guard    *egress.Guard // the Fetcher's, and the order's own host once that is known to be open
	maxBytes int64
	log      io.Writer
}

func (f *Fetcher) job(maxBytes int64, log io.Writer) *job {
	if log == nil {
		log = io.Discard
	}
	return &job{Fetcher: f, guard: f.Guard, maxBytes: maxBytes, log: log}
}

func (j *job) logf(format string, args ...any) { fmt.Fprintf(j.log, format+"\n", args...) }

func depthOf(s order.Source) int { return min(cmp.Or(max(s.Depth, 0), order.DefaultDepth), fullDepth) }

// keyOf names a list of values, which must be plain data.
func keyOf(values ...any) string { return digest.Of(append(values, layoutVersion)...) }
