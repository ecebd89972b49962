package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/git"
)

// mirror is the cache entry of one repository, held.
//
//	git/       a bare repository. refs/drydock/COMMIT/DEPTH says that so much of that history is here.
//	commits/   commits without their trees, if a short commit or a landmark had to be looked for
//	landmarks/ those of each commit that a workspace was built from
//	lfs/       LFS objects, by digest
type mirror struct {
	*remote
	*entry
}

const maxPacks = 50

func (r *remote) entryName() string { return repoEntry + keyOf(originOf(r.address)) }

// cachedCommits lists the fetched commits that start with prefix. It takes no lock, so that a warm
// run never waits for another's fetch; what is evicted meanwhile is fetched again by Checkout.
func (r *remote) cachedCommits(prefix string) []string {
	dir := filepath.Join(r.CacheDir, r.entryName())
	marks, _ := filepath.Glob(filepath.Join(globEscape(dir), "git", "refs", "drydock", prefix+"*", "*[0-9]"))
	var commits []string
	for _, mark := range marks {
		commits = append(commits, filepath.Base(filepath.Dir(mark)))
	}
	if len(commits) > 0 {
		touch(dir)
	}
	return slices.Compact(commits)
}

func globEscape(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(path)
}

// withMirror holds the repository's entry during use. An entry that is of no use afterwards is removed.
func (r *remote) withMirror(ctx context.Context, use func(*mirror) error) error {
	e, err := acquire(ctx, r.CacheDir, r.entryName())
	if err != nil {
		return err
	}
	m := &mirror{r, e}
	err = m.repair("git")
	if err == nil {
		err = m.repair("commits")
	}
	if err == nil {
		err = use(m)
	}
	r.noteStall(r.entryName(), err)
	if err != nil && len(r.cachedCommits("")) == 0 {
		_ = e.discard() // Trim gets what this misses
		return err
	}
	e.release()
	return err
}

func (m *mirror) repo() git.Repo { return git.Repo{GitDir: m.path("git")} }

func packsIn(gitDir string) []string {
	packs, _ := filepath.Glob(filepath.Join(globEscape(gitDir), "objects", "pack", "pack-*.pack"))
	return packs
}

// repair undoes a fetch that failed or was killed. Nearly always that was during the download, and
// only temporary files are left. Once a pack is in, the refs and the shallow boundary may each be
// old or new, and the repository is dropped.
func (m *mirror) repair(name string) error {
	gitDir := m.path(name)
	journal := filepath.Join(gitDir, "fetching")
	before, err := os.ReadFile(journal)
	if err != nil {
		return nil
	}
	if string(before) != strconv.Itoa(len(packsIn(gitDir))) {
		return m.remove(gitDir)
	}
	err = filepath.WalkDir(gitDir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || strings.HasPrefix(path, filepath.Join(gitDir, "refs")) && !strings.HasSuffix(path, ".lock") {
			return err
		}
		if name := d.Name(); strings.HasSuffix(name, ".lock") || strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-") || strings.HasPrefix(name, "shallow_") {
			return os.Remove(path)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("repair the source cache: %w", err)
	}
	return os.Remove(journal)
}

// fetch fetches into one of the entry's repositories, whose objects are named like sample.
func (m *mirror) fetch(ctx context.Context, name, sample string, args ...string) error {
	conn, err := m.connect(ctx)
	if err != nil {
		return err
	}
	repo := git.Repo{GitDir: m.path(name)}
	if !tree.Exists(m.path(name, "HEAD")) {
		if _, err := initRepo(repo.GitDir, sample, bare); err != nil {
			return err
		}
	}
	journal := m.path(name, "fetching")
	if err := os.WriteFile(journal, []byte(strconv.Itoa(len(packsIn(repo.GitDir)))), 0o644); err != nil {
		return err
	}
	err = m.bounded(ctx, m.path(name, "objects"), func(ctx context.Context) error {
		return conn.Run(ctx, repo, nil, nil, append([]string{
			"-c", "fetch.unpackLimit=1", // a pack appears whole or not at all
			"fetch", "--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--force",
		}, args...)...)
	})
	if err == nil && name == "git" && len(packsIn(repo.GitDir)) > maxPacks {
		// Unreachable objects stay: they are the histories behind the present shallow boundary.
		err = repo.Run(ctx, nil, nil, "repack", "-a", "-d", "-q", "-n", "--keep-unreachable", "--no-write-bitmap-index")
	}
	if err != nil {
		_ = m.repair(name) // the next holder tries again, and reports
		return err
	}
	return os.Remove(journal)
}

// bounded stops work when dir has grown by more than the limit. Git has no such limit for a fetch.
func (m *mirror) bounded(ctx context.Context, dir string, work func(context.Context) error) error {
	if m.maxBytes <= 0 {
		return work(ctx)
	}
	before, err := tree.Size(dir)
	if err != nil {
		return err
	}
	over := func() bool {
		size, err := tree.Size(dir)
		return err == nil && size-before > m.maxBytes
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel(nil)
	wg.Go(func() {
		for sleep.For(ctx, 100*time.Millisecond) {
			if over() {
				cancel(tooLarge(m.maxBytes))
			}
		}
	})
	err = work(ctx)
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if err == nil && over() {
		return tooLarge(m.maxBytes)
	}
	return err
}

// ensure brings the history of commit here, to depth.
func (m *mirror) ensure(ctx context.Context, commit string, depth int) error {
	marks, _ := os.ReadDir(m.path("git", "refs", "drydock", commit))
	for _, mark := range marks {
		if have, err := strconv.Atoi(mark.Name()); err == nil && have >= depth {
			return nil
		}
	}
	m.logf("fetching %.12s from %s", commit, m.address)
	mark := fmt.Sprintf("refs/drydock/%s/%d", commit, depth)
	err := m.fetch(ctx, "git", commit, "--depth="+strconv.Itoa(depth), git.Origin, commit+":"+mark)
	switch {
	case errorMentions(err, "not our ref", "couldn't find remote ref", "no such remote ref"):
		return unknownCommit(commit, m.address)
	case errorMentions(err, tooOldForParts...):
		if err = m.fetchWhole(ctx, commit); err != nil {
			return err
		}
	case err != nil:
		return err
	}
	if _, err := expandIn(ctx, m.repo(), commit, m.address); err != nil {
		return errors.Join(err, os.RemoveAll(m.path("git", "refs", "drydock", commit)))
	}
	return m.repo().Run(ctx, nil, nil, "update-ref", mark, commit)
}

// tooOldForParts is what git says of a server that cannot give a part of a history.
var tooOldForParts = []string{"unadvertised object", "does not support shallow"}

var everyRef = []string{"--prune", git.Origin, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"}

// fetchWhole fetches every branch and tag in full.
func (m *mirror) fetchWhole(ctx context.Context, sample string) error {
	option := "--update-shallow"
	if tree.Exists(m.path("git", "shallow")) {
		option = "--unshallow"
	}
	return m.fetch(ctx, "git", sample, append([]string{option}, everyRef...)...)
}

func errorMentions(err error, phrases ...string) bool {
	e, ok := errors.AsType[*git.Error](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(e.Stderr, phrase) })
}

// expand finds the commit that a short one stands for. No server does that for a client, so every
// commit is fetched, but none of their files.
func (m *mirror) expand(ctx context.Context, prefix string) (string, error) {
	listed, err := m.list(ctx, "")
	if err != nil {
		return "", err
	}
	ids := slices.Collect(maps.Values(listed.ids))
	if len(ids) == 0 {
		return "", unknownCommit(prefix, m.address)
	}
	m.logf("looking for commit %s in %s", prefix, m.address)
	// The depth makes git give up at once on a server of static files. With only a filter it would
	// start a fetch for the first missing object, which starts another, without end.
	name := "commits"
	err = m.fetch(ctx, name, ids[0], append([]string{"--filter=tree:0", "--depth=" + strconv.Itoa(fullDepth)}, everyRef...)...)
	if errorMentions(err, "does not support shallow") {
		name, err = "git", m.fetchWhole(ctx, ids[0])
	}
	if err != nil {
		return "", err
	}
	return expandIn(ctx, git.Repo{GitDir: m.path(name)}, prefix, m.address)
}
