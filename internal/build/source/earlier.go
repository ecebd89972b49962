package source

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/git"
)

// Earlier is another checkout of the same origin, on the same file system, whose files are still those of
// its commit. A new checkout shares by hard link what has not changed since, so nobody may write into
// either's files.
type Earlier struct {
	Checkout
	WorkDir, BaseGitDir string
	// Trusted says that it may be used even if its commit is no ancestor of the new one.
	Trusted bool
}

// isPlain reports whether it is all of one commit, with no submodule and no LFS file.
func (e *Earlier) isPlain(ctx context.Context) bool {
	tree, err := git.Repo{GitDir: e.BaseGitDir}.Line(ctx, "rev-parse", e.Commit+"^{tree}")
	return err == nil && tree == e.Tree && len(e.Sparse) == 0
}

// advance fills a work tree from the earlier one, and checks out only the rest. It returns the paths that
// differ between the two, and the files that it did not write; or nil if the earlier one is of no use.
func (e *Earlier) advance(ctx context.Context, repo git.Repo, p part, h history, found survey) (changed []string, a *advanced, err error) {
	if e == nil || len(p.sparse)+len(found.gitlinks) > 0 || len(e.Commit) != len(p.commit) || !e.Trusted && !h.commits[e.Commit] ||
		tree.Exists(filepath.Join(e.BaseGitDir, "info", "attributes")) != p.verbatim || !e.isPlain(ctx) {
		return nil, nil, nil
	}
	out, err := borrowing(repo, filepath.Join(e.BaseGitDir, "objects")).Output(ctx, nil, "diff-tree", "-r", "-z", "--name-only", "--no-renames", e.Tree, p.commit)
	if changed = git.SplitZ(string(out)); err != nil || slices.ContainsFunc(changed, func(name string) bool { return path.Base(name) == ".gitattributes" }) {
		return nil, nil, err
	}
	// This also refuses the names that git would not check out.
	if err := repo.Run(ctx, nil, nil, "-c", "index.version=2", "read-tree", p.commit); err != nil {
		return nil, nil, err
	}
	a = &advanced{from: e.WorkDir, to: repo.WorkTree, dirs: map[string]bool{".": true}, shared: map[string]bool{}}
	linked, err := a.link(found.files, set.Of(changed))
	if err != nil {
		return nil, nil, err
	}
	var own []string
	for i, name := range found.files {
		a.shared[name] = linked[i]
		if !linked[i] {
			own = append(own, name)
		}
	}
	return changed, a, repo.Run(ctx, terminated(own, "\x00"), nil, "-c", "checkout.workers=0", "checkout-index", "-z", "--stdin")
}

// advanced is a work tree that was filled from an earlier one.
type advanced struct {
	from, to string
	dirs     map[string]bool // Whether each is a real directory in both. Setup may have left a symlink for one.
	shared   map[string]bool
}

// link shares the files that it can, and says which. That takes a call for every file, so one
// goroutine makes the directories while others fill them.
func (a *advanced) link(files []string, except map[string]bool) ([]bool, error) {
	from, err := os.Open(a.from)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	to, err := os.Open(a.to)
	if err != nil {
		return nil, err
	}
	defer to.Close()
	const batch = 256
	linked := make([]bool, len(files))
	var group errgroup.Group
	group.SetLimit(4)
	for start := 0; start < len(files); start += batch {
		names, ready := files[start:min(start+batch, len(files))], linked[start:]
		for i, name := range names {
			ready[i] = !except[name] && a.dir(path.Dir(name))
		}
		group.Go(func() error {
			for i, name := range names {
				ready[i] = ready[i] && unix.Linkat(int(from.Fd()), name, int(to.Fd()), name, 0) == nil
			}
			return nil
		})
	}
	return linked, group.Wait()
}

func (a *advanced) dir(name string) bool {
	ready, known := a.dirs[name]
	if !known {
		if ready = a.dir(path.Dir(name)); ready {
			info, err := os.Lstat(filepath.Join(a.from, name))
			ready = err == nil && info.IsDir() && os.Mkdir(filepath.Join(a.to, name), 0o777) == nil
		}
		a.dirs[name] = ready
	}
	return ready
}

// date returns the time to give a file that was checked out, or zero for one that is shared. It is later
// than the earlier file's, since caches go by a file's time and size.
func (a *advanced) date(name string, usual time.Time) time.Time {
	if a == nil {
		return usual
	} else if a.shared[name] {
		return time.Time{}
	}
	if info, err := os.Lstat(filepath.Join(a.from, name)); err == nil && !info.ModTime().Before(usual) && info.ModTime().Before(usual.Add(time.Hour/2)) {
		return info.ModTime().Add(time.Second)
	}
	return usual
}
