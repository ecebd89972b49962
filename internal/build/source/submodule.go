package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/pkg/order"
)

const maxNesting = 10

// submodule is an entry of .gitmodules.
type submodule struct{ name, url string }

// readSubmodules returns, by path, the submodules of commit that a recursive clone would fetch.
func readSubmodules(ctx context.Context, repo git.Repo, commit string) (map[string]submodule, error) {
	out, err := repo.Output(ctx, nil, "config", "--list", "-z", "--no-includes", "--blob", commit+":.gitmodules")
	if errorMentions(err, "unable to resolve config blob") {
		return nil, nil
	}
	if git.ExitCode(err) > 0 {
		return nil, fault("repository", "its .gitmodules cannot be read: %v", err)
	}
	config := git.ParseConfig(out)
	all := map[string]submodule{}
	for _, s := range config {
		section, ok := strings.CutSuffix(s.Key, ".path")
		if name, is := strings.CutPrefix(section, "submodule."); ok && is && config.Get(section+".update") != "none" {
			all[strings.TrimSuffix(s.Value, "/")] = submodule{name: name, url: config.Get(section + ".url")}
		}
	}
	return all, err
}

// laySubmodules builds the submodules of a part, and returns their trees by path. A gitlink that
// nothing describes stays an empty directory, as in a clone.
func (b *builder) laySubmodules(ctx context.Context, p part, repo git.Repo, gitlinks map[string]string) (map[string]string, error) {
	if len(gitlinks) == 0 {
		return nil, nil
	}
	if p.nesting >= maxNesting {
		return nil, fault("repository", "its submodules nest more than %d deep", maxNesting)
	}
	var declared map[string]submodule
	if p.upload == nil || !p.upload.Local {
		var err error
		if declared, err = readSubmodules(ctx, repo, p.commit); err != nil {
			return nil, err
		}
	}
	trees := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(gitlinks)) {
		var inner part
		var err error
		if p.upload != nil && p.upload.Submodules[path] != nil {
			inner = b.uploaded(p.upload.Submodules[path])
		} else if s, ok := declared[path]; ok {
			inner, err = b.remoteSubmodule(ctx, p, s, gitlinks[path])
		} else {
			continue
		}
		if err == nil {
			inner.nesting = p.nesting + 1
			trees[path], err = b.laySubmodule(ctx, inner, repo.WorkTree, path)
		}
		if e, ok := errors.AsType[*Error](err); ok && strings.HasPrefix(e.Field, "workspaceSource") {
			return nil, fault("repository", "submodule %s: %s", path, e.Message)
		} else if ok {
			return nil, e
		}
		if err != nil {
			return nil, fmt.Errorf("submodule %s: %w", path, err)
		}
	}
	return trees, nil
}

func (b *builder) remoteSubmodule(ctx context.Context, parent part, s submodule, commit string) (part, error) {
	address, err := git.ParseAddress(s.url)
	if parent.remote != nil {
		if strings.HasPrefix(s.url, "./") || strings.HasPrefix(s.url, "../") {
			address, err = parent.remote.address.Join(s.url)
		}
		address = address.Sharing(parent.remote.address)
	}
	if err != nil && parent.upload != nil {
		return part{}, fault("repository", "its commit is not in the repository on disk; run `git submodule update --init --recursive` there")
	}
	if err != nil {
		return part{}, fault("repository", "%v", err)
	}
	if err := b.openOwnHost(ctx, parent); err != nil {
		return part{}, err
	}
	return b.fetched(&remote{job: b.job, address: address}, commit, parent.depth, nil), nil
}

// openOwnHost lets what a repository refers to be on the host that the user named for it.
func (b *builder) openOwnHost(ctx context.Context, p part) error {
	if p.remote == nil || !p.remote.typed || !b.Personal {
		return nil
	}
	conn, err := p.remote.connect(ctx)
	if err != nil {
		return b.explain("repository", p.remote.address, err)
	}
	b.guard = conn.Guard()
	return nil
}

func (b *builder) laySubmodule(ctx context.Context, p part, parent, path string) (string, error) {
	defer p.remote.close()
	// Where a file system ignores case, a symlink can take the place of a submodule's directory.
	dir := parent
	for name := range strings.SplitSeq(path, "/") {
		dir = filepath.Join(dir, name)
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			return "", fault("repository", "its path is not a directory")
		}
	}
	flat, err := b.buildPart(ctx, p, dir)
	if err == nil && p.verbatim {
		// Its commit is made up, and the parent would report it as a change.
		err = tree.Remove(filepath.Join(dir, ".git"))
	}
	return flat, err
}

// SubmoduleCommit is a commit of a submodule of a workspace's top repository.
type SubmoduleCommit struct {
	Source                 order.Source // The workspace's, pinned.
	BaseGitDir, BaseCommit string
	Path, Commit           string
}

// FetchSubmodule makes in gitDir a bare repository with that commit, and none of its history. It comes
// from the address that the base commit gives the submodule, so no agent chooses where to connect.
func (f *Fetcher) FetchSubmodule(ctx context.Context, wanted SubmoduleCommit, gitDir string, maxBytes int64, log io.Writer) error {
	err := (&builder{job: f.job(maxBytes, log)}).fetchSubmodule(ctx, wanted, gitDir)
	if e, ok := errors.AsType[*Error](err); ok {
		return errors.New(e.Message) // The order's field is not at fault.
	}
	return err
}

func (b *builder) fetchSubmodule(ctx context.Context, wanted SubmoduleCommit, gitDir string) error {
	declared, err := readSubmodules(ctx, git.Repo{GitDir: wanted.BaseGitDir}, wanted.BaseCommit)
	if err != nil {
		return err
	}
	s, ok := declared[wanted.Path]
	if !ok || !isObjectID(wanted.Commit) {
		return fmt.Errorf("the top .gitmodules gives no address for %s", wanted.Path)
	}
	top, err := b.top(ctx, Resolved{Pinned: wanted.Source})
	if err != nil {
		return err
	}
	defer top.remote.close()
	top.depth, top.upload = 1, nil
	inner, err := b.remoteSubmodule(ctx, top, s, wanted.Commit)
	if err != nil {
		return err
	}
	defer inner.remote.close()
	repo, err := initRepo(gitDir, wanted.Commit, bare)
	if err != nil {
		return err
	}
	if _, err := inner.fill(ctx, repo); err != nil {
		return err
	}
	_, err = surveyTree(ctx, repo, wanted.Commit, nil, &budget{limit: b.maxBytes})
	return err
}
