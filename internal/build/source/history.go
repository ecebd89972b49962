package source

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/git"
)

// fullDepth is git's own number for all of a history.
const fullDepth = math.MaxInt32

// history is a commit and its ancestors to some depth.
type history struct {
	Commit string `json:"commit"`
	// Shallow lists the commits that have a parent outside.
	Shallow []string `json:"shallow,omitempty"`
	// Tags holds the ids of the tags that point inside, by their short names.
	Tags map[string]string `json:"tags,omitempty"`
	origin

	// These are known only to whoever cut it.
	commits map[string]bool
	depth   int // The commits on its longest way.
}

// cutHistory finds the history of commit, to depth and on to the landmarks. It follows the parents in the
// objects themselves and not git's view of them, because a cache's shallow boundary moves with every
// fetch that anyone makes.
func cutHistory(ctx context.Context, repo git.Repo, commit string, depth int, l landmarks, tags refs) (history, error) {
	parents, through, levels := map[string][]string{}, set.Of(l.Through), 0
	err := readObjects(ctx, repo, func(read objectReader) error {
		known := map[string][]string{} // nil for a commit that is missing
		load := func(id string) (bool, error) {
			if _, ok := known[id]; !ok {
				data, err := read(id, 64<<10)
				if err != nil {
					return false, err
				}
				known[id] = parentsOf(data)
			}
			return known[id] != nil, nil
		}
		if found, err := load(commit); err != nil {
			return err
		} else if !found {
			return fault("commit", "%s is not a commit", commit)
		}
		parents[commit] = known[commit]
		for level := []string{commit}; len(level) > 0; levels++ {
			var next []string
			for _, id := range level {
				if levels+1 >= depth && !through[id] {
					continue
				}
				whole := true
				for _, parent := range known[id] {
					found, err := load(parent)
					if err != nil {
						return err
					}
					whole = whole && found
				}
				// Git sees none of a shallow commit's parents, so keeping some would leave them unreachable.
				for _, parent := range known[id] {
					if whole && parents[parent] == nil {
						parents[parent], next = known[parent], append(next, parent)
					}
				}
			}
			level = next
		}
		return nil
	})
	if err != nil {
		return history{}, err
	}
	h := history{Commit: commit, Tags: map[string]string{}, commits: map[string]bool{}, depth: levels}
	for id, list := range parents {
		h.commits[id] = true
		if slices.ContainsFunc(list, func(parent string) bool { return parents[parent] == nil }) {
			h.Shallow = append(h.Shallow, id)
		}
	}
	slices.Sort(h.Shallow)
	h.origin = l.within(h.commits)
	for _, name := range tags.names("refs/tags/") {
		if parents[tags.peeled("refs/tags/"+name)] != nil {
			h.Tags[name] = tags.ids["refs/tags/"+name]
		}
	}
	return h, nil
}

// parentsOf returns a commit's parents, and nil only for what is not a commit.
func parentsOf(object []byte) []string {
	if !bytes.HasPrefix(object, []byte("tree ")) {
		return nil
	}
	parents := []string{}
	for _, line := range strings.Split(string(object), "\n")[1:] {
		id, ok := strings.CutPrefix(line, "parent ")
		if !ok || !isObjectID(id) {
			break
		}
		parents = append(parents, id)
	}
	return parents
}

// revisions is the input that makes pack-objects take h and nothing else.
func (h history) revisions() io.Reader {
	var lines []string
	for _, id := range h.Shallow {
		lines = append(lines, "--shallow "+id)
	}
	return terminated(slices.Concat(lines, []string{h.Commit}, slices.Sorted(maps.Values(h.Tags))), "\n")
}

// packObjects looks for no new deltas and keeps those it finds: that is the fastest way, and it
// gives the same bytes each time.
func packObjects(more ...string) []string {
	return append([]string{
		"-c", "core.commitGraph=false", "-c", "pack.useBitmaps=false", "-c", "pack.compression=1",
		"pack-objects", "--quiet", "--revs", "--window=0", "--delta-base-offset",
	}, more...)
}

// export packs the history of commit from one repository into another.
func export(ctx context.Context, from, to git.Repo, commit string, depth int, l landmarks) (history, error) {
	tags, err := showRefs(ctx, from, "--tags")
	if err != nil {
		return history{}, err
	}
	view := borrowing(to, filepath.Join(from.GitDir, "objects"))
	h, err := cutHistory(ctx, view, commit, depth, l, tags)
	if err != nil {
		return history{}, err
	}
	if err := view.Run(ctx, h.revisions(), nil, packObjects(filepath.Join(to.GitDir, "objects", "pack", "pack"))...); err != nil {
		return history{}, fmt.Errorf("pack the history of %s: %w", commit, err)
	}
	return h, nil
}
