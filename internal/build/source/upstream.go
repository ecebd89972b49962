package source

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/pkg/order"
)

// Upstream returns the git source for the same commit as a source on this machine, on that checkout's
// remote. It refuses a checkout with work that base lacks there, which a pull request would carry
// along or miss. An empty base is the branch's own upstream. It also counts the untracked files.
func Upstream(ctx context.Context, s order.Source, base string) (_ order.Source, untracked int, err error) {
	dir, err := realDir("path", pathOf(s))
	if err != nil {
		return s, 0, err
	}
	gitDir := gitDirOf(dir)
	if gitDir == "" {
		return s, 0, unpublishable("%s is not the top of a git checkout; run it from there", dir)
	}
	r, err := openUserRepo(ctx, gitDir, dir)
	if err != nil {
		return s, 0, err
	}
	commit, branch := r.refs.ids["HEAD"], r.branch
	if s.Branch != "" {
		commit, branch, err = r.find(s.Branch)
	}
	if err == nil && s.Commit != "" {
		commit, err = expandIn(ctx, r.Repo, s.Commit, dir)
	}
	if err != nil {
		return s, 0, err
	}
	remote := cmp.Or(r.config.Get("branch."+branch+".remote"), git.Origin)
	address := r.config.Get("remote." + remote + ".url")
	base = cmp.Or(base, strings.TrimPrefix(r.config.Get("branch."+branch+".merge"), "refs/heads/"), branch)
	switch {
	case address == "" || git.IsPath(address):
		return s, 0, unpublishable("%s has no remote with a URL; add one with: git remote add origin URL", dir)
	case commit == "":
		return s, 0, unpublishable("%s has no commit yet; commit and push", dir)
	case base == "":
		return s, 0, unpublishable("%s is on no branch; switch to one, or name one with --base", dir)
	}
	if s.Type == order.SourceLocal {
		if untracked, err = r.checkClean(ctx); err != nil {
			return s, 0, err
		}
		if s.Sparse, err = r.cone(ctx); err != nil {
			return s, 0, err
		}
	}
	if err := r.checkPushed(ctx, commit, remote, base); err != nil {
		return s, 0, err
	}
	s = WithExcludes(ctx, s)
	return order.Source{Type: order.SourceGit, Repository: address, Branch: base, Commit: commit, Depth: s.Depth, Sparse: s.Sparse, Exclude: s.Exclude}, untracked, nil
}

func unpublishable(format string, args ...any) *Error {
	return &Error{Field: "pullRequest", Message: fmt.Sprintf(format, args...)}
}

func (r *userRepo) checkClean(ctx context.Context) (untracked int, err error) {
	settings := r.fileSettings()
	for _, s := range r.config {
		// A filter's command may be anyone's, so none is run. Git asks for one only for a file whose times changed.
		if name, isFilter := strings.CutPrefix(s.Key, "filter."); isFilter {
			name = "filter." + strings.TrimSuffix(name, filepath.Ext(name))
			settings = append(settings, git.Setting{Key: name + ".clean"}, git.Setting{Key: name + ".process"}, git.Setting{Key: name + ".required", Value: "false"})
		}
	}
	out, err := r.With(settings.Env()...).Output(ctx, nil, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
	for _, record := range git.SplitZ(string(out)) {
		if !strings.HasPrefix(record, "?? ") {
			return 0, unpublishable("%s has uncommitted changes, such as %s; commit and push them, or: git stash", r.WorkTree, record[3:])
		}
		untracked++
	}
	return untracked, err
}

func (r *userRepo) checkPushed(ctx context.Context, commit, remote, base string) error {
	tip, err := r.Line(ctx, "rev-parse", "--quiet", "--verify", "refs/remotes/"+remote+"/"+base+"^{commit}")
	if git.ExitCode(err) == 1 {
		return unpublishable("%s has no branch %s that this checkout knows of; push it with: git push -u %[1]s %[2]s", remote, base)
	} else if err != nil {
		return err
	}
	ahead, err := r.Line(ctx, "rev-list", "--count", tip+".."+commit)
	if err == nil && ahead != "0" {
		return unpublishable("%s/%s lacks %s of this checkout's commits, which would end up in the pull request; push them, or name the branch that has them with --base", remote, base, ahead)
	}
	return err
}
