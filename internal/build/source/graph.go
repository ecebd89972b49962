package source

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/git"
)

// landmarkFile is a commit's landmarks, as a mirror keeps them.
type landmarkFile struct {
	landmarks
	Depth int `json:"depth"` // A fetch that is so deep holds them all.
}

// reach brings the history of commit here as far as its landmarks, and returns them. It must be here to
// depth already. What cannot be had within the disk limit is done without.
func (m *mirror) reach(ctx context.Context, commit string, depth int) (landmarks, error) {
	c, err := m.keptLandmarks(ctx, commit)
	if err == nil {
		err = m.ensure(ctx, commit, max(depth, c.Depth))
	}
	if isTooLarge(err) {
		m.logf("the history back to the nearest tag and the default branch is left out, since it is larger than %s", diskField)
		return landmarks{origin: c.origin}, m.ensure(ctx, commit, depth)
	}
	return c.landmarks, err
}

// keptLandmarks finds a commit's landmarks once, so that a cached commit needs no network.
func (m *mirror) keptLandmarks(ctx context.Context, commit string) (c landmarkFile, err error) {
	file := m.path("landmarks", commit)
	if data, err := os.ReadFile(file); err == nil && json.Unmarshal(data, &c) == nil {
		return c, nil
	}
	listed, err := m.listRefs(ctx, "--symref", git.Origin, "HEAD", "refs/heads/*", "refs/tags/*")
	if err != nil {
		return c, err
	}
	tips := defaultIn(listed, []string{listed.head}, "refs/heads/")
	graph, err := m.search(ctx, commit, tips, listed, &c.landmarks)
	if err != nil {
		return c, err
	}
	h, err := cutHistory(ctx, graph, commit, 1, c.landmarks, refs{})
	if err != nil {
		return c, err
	}
	c.Depth = h.depth
	data, err := json.Marshal(c)
	if err != nil {
		return c, err
	}
	if err := os.MkdirAll(m.path("landmarks"), 0o700); err != nil {
		return c, err
	}
	return c, os.WriteFile(file, data, 0o600)
}

// search fills in found from as few commits as will do, and returns the repository that has them. For the
// tip of the default branch, soon after a tag, those that were fetched already are enough.
func (m *mirror) search(ctx context.Context, commit string, tips origin, tags refs, found *landmarks) (graph git.Repo, err error) {
	wanted := append(slices.Collect(maps.Values(tips.Branches)), commit)
	slices.Sort(wanted)
	if wanted = slices.Compact(wanted); len(wanted) == 1 {
		*found, err = findLandmarks(ctx, m.repo(), commit, tips, tags)
		if err != nil || !found.lacksTag || !tree.Exists(m.path("git", "shallow")) {
			return m.repo(), err
		}
	}
	for _, depth := range []int{maxReach, fullDepth} {
		if graph, err = m.fetchCommits(ctx, wanted, depth); err != nil {
			return graph, err
		}
		if *found, err = findLandmarks(ctx, graph, commit, tips, tags); err != nil || !found.lacksBase {
			break
		}
	}
	return graph, err
}

// fetchCommits brings the ancestors of some commits, without their files if the server can leave those out.
func (m *mirror) fetchCommits(ctx context.Context, commits []string, depth int) (git.Repo, error) {
	m.logf("looking for the nearest tag and the default branch in %s", m.address)
	args := []string{"--no-tags", "--filter=tree:0", "--depth=" + strconv.Itoa(depth), git.Origin}
	for i, commit := range commits {
		args = append(args, fmt.Sprintf("%s:refs/drydock/%d", commit, i))
	}
	err := m.fetch(ctx, "commits", commits[0], args...)
	if errorMentions(err, tooOldForParts...) {
		return m.repo(), m.fetchWhole(ctx, commits[0])
	}
	return git.Repo{GitDir: m.path("commits")}, err
}
