package source

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/git"
)

// userRepo is a repository of the user's. Only commands that read are run in it, and none that
// would start a filter or a fetch that its configuration names: it may belong to someone else.
type userRepo struct {
	git.Repo
	common string // differs from GitDir in a linked worktree
	config git.Config
	refs   refs
	branch string
}

func isGitDir(dir string) bool {
	return tree.Exists(filepath.Join(dir, "HEAD")) && (tree.Exists(filepath.Join(dir, "objects")) || tree.Exists(filepath.Join(dir, "commondir")))
}

// gitDirOf returns the repository whose work tree starts at dir, or "".
func gitDirOf(dir string) string {
	gitDir := filepath.Join(dir, ".git")
	if info, err := os.Stat(gitDir); err == nil && info.Mode().IsRegular() {
		gitDir = follow(gitDir, "gitdir: ")
	}
	if gitDir == "" || !isGitDir(gitDir) {
		return ""
	}
	return gitDir
}

// follow returns the path that one of git's one-line files holds, or "".
func follow(file, prefix string) string {
	data, err := os.ReadFile(file)
	target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if err != nil || !ok {
		return ""
	}
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(file), target)
}

// enclosingTop returns the start of the work tree that dir is in, or else the root.
func enclosingTop(dir string) string {
	for gitDirOf(dir) == "" && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// commonDir returns the part of a repository that its linked worktrees share.
func commonDir(gitDir string) string {
	return cmp.Or(follow(filepath.Join(gitDir, "commondir"), ""), gitDir)
}

func readOnly(gitDir, workTree string) git.Repo {
	return git.Repo{GitDir: gitDir, WorkTree: workTree, Env: []string{"GIT_ALLOW_PROTOCOL=none"}}
}

func openUserRepo(ctx context.Context, gitDir, workTree string) (r *userRepo, err error) {
	r = &userRepo{Repo: readOnly(gitDir, workTree), common: commonDir(gitDir)}
	if r.config, err = r.UserConfig(ctx); err != nil {
		return nil, err
	}
	if r.refs, err = showRefs(ctx, r.Repo, "--head"); err != nil {
		return nil, err
	}
	head, err := r.Line(ctx, "symbolic-ref", "--quiet", "HEAD")
	if branch, ok := strings.CutPrefix(head, "refs/heads/"); ok && validRef(branch) {
		r.branch = branch
	}
	if git.ExitCode(err) == 1 { // detached
		err = nil
	}
	return r, err
}

func (r *userRepo) objects() string { return filepath.Join(r.common, "objects") }

// state is what, besides a commit, a depth and the tips, decides the history that is uploaded.
func (r *userRepo) state() string {
	shallow, _ := os.ReadFile(filepath.Join(r.common, "shallow"))
	tags := maps.Clone(r.refs.ids)
	maps.DeleteFunc(tags, func(name, _ string) bool { return !strings.HasPrefix(name, "refs/tags/") })
	var packs []string
	if r.config.Bool("remote.origin.promisor") { // a partial clone gains content
		packs = packsIn(r.common)
	}
	return keyOf(r.common, tags, shallow, packs, r.remote())
}

// tips returns the default branch and one other as the user last saw them on origin. Where origin has no
// default branch, the repository's own stands in.
func (r *userRepo) tips(branch string) origin {
	head, _ := os.ReadFile(filepath.Join(r.common, originRefs, "HEAD"))
	named := strings.TrimPrefix(strings.TrimSpace(string(head)), "ref: "+originRefs)
	tips := defaultIn(r.refs, []string{named, r.config.Get("init.defaultbranch")}, originRefs, "refs/heads/")
	if id := r.refs.ids[originRefs+branch]; id != "" && branch != "HEAD" {
		tips.Branches[branch] = id
	}
	return tips
}

func (r *userRepo) remote() string {
	address, err := git.ParseAddress(r.config.Get("remote.origin.url"))
	if err != nil {
		return ""
	}
	return address.String()
}

// find is refs.find, and knows the branches that the user has fetched but not checked out. With no
// name it stands in for a HEAD that points at nothing.
func (r *userRepo) find(name string) (commit, branch string, err error) {
	if name == "" {
		return r.refs.onlyBranch(r.WorkTree)
	}
	commit, branch, err = r.refs.find(name, r.WorkTree)
	branchName := strings.TrimPrefix(name, "origin/")
	if id := r.refs.ids[originRefs+branchName]; err != nil && id != "" && branchName != "HEAD" {
		return id, branchName, nil
	}
	return commit, branch, err
}

// submodule returns the clone of a submodule, if there is one and it has commit.
func (r *userRepo) submodule(ctx context.Context, name, path, commit string) *userRepo {
	dir := filepath.Join(r.WorkTree, path)
	for _, gitDir := range []string{gitDirOf(dir), filepath.Join(r.common, "modules", name)} {
		if gitDir == "" || !isGitDir(gitDir) {
			continue
		}
		if !tree.Exists(dir) {
			dir = gitDir
		}
		inner, err := openUserRepo(ctx, gitDir, dir)
		if err == nil && inner.Run(ctx, nil, nil, "cat-file", "-e", commit+"^{commit}") == nil {
			return inner
		}
	}
	return nil
}
