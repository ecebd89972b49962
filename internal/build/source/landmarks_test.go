package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/pkg/order"
)

// everyWay runs a test on the repository r as a URL, as a path, and as a clone's work tree.
func everyWay(t *testing.T, test func(t *testing.T, w *world, get func(branch string) workspace)) {
	bothWays(t, func(t *testing.T, w *world, s order.Source) {
		test(t, w, func(branch string) workspace {
			s.Branch, s.Depth = branch, 1
			return w.get(s)
		})
	})
	t.Run("work tree", func(t *testing.T) {
		w := newWorld(t)
		test(t, w, func(branch string) workspace {
			clone := gittest.Repo{T: t, Dir: t.TempDir()}
			clone.Git("clone", "-q", w.root+"/r", ".")
			clone.Git("switch", "-q", branch)
			return w.get(order.Source{Type: order.SourceLocal, Path: clone.Dir, Depth: 1})
		})
	})
}

func TestTheDefaultBranchIsAtItsMergeBase(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, get func(string) workspace) {
		r := w.repo("r")
		ids := commits(r, 6)
		r.Git("switch", "-q", "-c", "topic", ids[2])
		r.Commit("feature", "1")
		r.Git("merge", "-q", "--no-edit", ids[4])
		tip := r.Commit("feature", "2")
		r.Git("switch", "-q", "trunk")

		ws := get("topic")
		equal(t, "refs", ws.Git("rev-parse", "origin/trunk", "origin/HEAD", "origin/topic", "@{upstream}"), strings.Join([]string{ids[4], ids[4], tip, tip}, "\n"))
		equal(t, "what differs", ws.Git("diff", "--name-only", "origin/trunk...HEAD"), "feature")
		equal(t, "the branch's commits", ws.Git("rev-list", "--count", "origin/trunk..HEAD"), "3")
		equal(t, "all commits", ws.Git("rev-list", "--count", "HEAD"), "6")
	})
}

func TestABranchWithNoMergeBaseHasNoDefaultBranch(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, get func(string) workspace) {
		r := w.repo("r")
		r.Commit("a", "1")
		r.Git("switch", "-q", "--orphan", "pages")
		r.Commit("b", "1")
		r.Git("switch", "-q", "trunk")
		equal(t, "refs", get("pages").Git("for-each-ref", "--format=%(refname:short)", "refs/remotes"), "origin/pages")
	})
}

func TestTheNearestTagsAreReached(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, get func(string) workspace) {
		r := w.repo("r")
		ids := commits(r, 8)
		r.Git("tag", "-a", "-m", "Older", "v1", ids[0])
		r.Git("tag", "-a", "-m", "Nearest", "v2", ids[3])
		r.Git("tag", "light", ids[5])
		r.Git("switch", "-q", "-c", "side", ids[2])
		r.Commit("side", "1")
		r.Git("switch", "-q", "trunk")
		r.Git("merge", "-q", "--no-edit", "side")

		ws := get("trunk")
		equal(t, "tags", ws.Git("tag"), "light\nv2")
		equal(t, "git describe", ws.Git("describe", "--abbrev=0"), "v2")
		equal(t, "git describe --tags", ws.Git("describe", "--abbrev=0", "--tags"), "light")
		equal(t, "commits since", ws.Git("rev-list", "--count", "v2..HEAD"), r.Git("rev-list", "--count", "v2..HEAD"))
	})
}

func TestLandmarksGiveWayToTheDiskLimit(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, get func(string) workspace) {
		w.maxBytes = 1 << 20
		r := w.repo("r")
		r.Git("tag", "v1", r.Commit("big", noise(2<<20)))
		r.Commit("big", "no longer")
		equal(t, "commits", get("trunk").Git("rev-list", "--count", "HEAD"), "1")
	})
}

func TestARepositoryWithNoRemoteIsItsOwnOrigin(t *testing.T) {
	w := newWorld(t)
	r := w.repo("r")
	head := r.Commit("a", "1")
	r.Write("a", "uncommitted")
	ws := w.asItStands(r.Dir)
	ws.Git("fetch", "-q", "origin")
	equal(t, "origin's branch", ws.Git("rev-parse", "origin/trunk"), head)
	equal(t, "upstream", ws.Git("rev-parse", "@{upstream}"), head)
}

func TestAFetchThatMovesNoMergeBaseKeepsTheKey(t *testing.T) {
	w := newWorld(t)
	r := w.repo("r")
	first := r.Commit("a", "1")
	r.Git("switch", "-q", "-c", "topic")
	second := r.Commit("a", "2")
	r.Commit("a", "3")
	keyWith := func(tip string) string {
		r.Git("update-ref", "refs/remotes/origin/trunk", tip)
		return w.get(local(r.Dir)).resolved.Key
	}
	before := keyWith(first)
	equal(t, "key", keyWith(r.Git("commit-tree", "-p", first, "-m", "Later", first+"^{tree}")), before)
	equal(t, "a new merge base has the old key", keyWith(second) == before, false)
}

func TestTheUsersExcludes(t *testing.T) {
	w := newWorld(t)
	gittest.Repo{T: t, Dir: gittest.Home(t, "")}.Write(".config/git/ignore", "# editors\n*.swp\r\n\n")
	r := w.repo("r")
	r.Commit("sub/a", "1")
	r.Write(".git/info/exclude", "/top\nnotes/\n")
	for want, s := range map[string]order.Source{
		"[*.swp /top notes/]": local(r.Dir), "[*.swp notes/]": local(r.Dir + "/sub"), "[*.swp]": w.remote("r"),
		"[]": {Type: order.SourceLocal, Path: r.Dir, Exclude: []string{}},
	} {
		s = WithExcludes(t.Context(), s)
		equal(t, "patterns", fmt.Sprint(s.Exclude), want)
		ws := w.get(s)
		ws.Write("a.swp", "")
		equal(t, "git ignores it", ws.Git("status", "--porcelain") == "", len(s.Exclude) > 0)
	}
	gittest.Repo{T: t, Dir: gittest.Home(t, "[core]\nexcludesFile = ~/mine\n")}.Write("mine", "*.tmp\n")
	equal(t, "patterns", fmt.Sprint(WithExcludes(t.Context(), w.remote("r")).Exclude), "[*.tmp]")
}
