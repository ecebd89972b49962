package source

import (
	"bufio"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/git"
)

const (
	// maxReach is how many commits back a landmark may be, since their files all come along.
	maxReach = 10_000
	// annotatedReach is that for an annotated tag behind a lightweight one. A project that is further
	// from its last annotated tag has stopped making them.
	annotatedReach = 1_000
)

// origin is the branches that a workspace knows its remote to have.
type origin struct {
	Default  string            `json:"defaultBranch,omitempty"`
	Branches map[string]string `json:"branches,omitempty"` // Commits, by short name.
}

// landmarks are the ancestors of a commit that builds and checks measure from: its merge bases with
// the origin's branches, and its nearest tag. A workspace's history reaches them whatever its depth.
type landmarks struct {
	origin // At their merge bases.
	// Through lists the commits on the way there, whose parents the history needs.
	Through []string `json:"through,omitempty"`

	lacksBase, lacksTag bool // More history could show one.
}

// findLandmarks needs only the commits of graph, which must have those of tips.
func findLandmarks(ctx context.Context, graph git.Repo, commit string, tips origin, tags refs) (landmarks, error) {
	l := landmarks{origin: origin{Default: tips.Default, Branches: map[string]string{}}}
	ancestors, err := l.nearestTags(ctx, graph, commit, tags)
	if err != nil {
		return l, err
	}
	for name, tip := range tips.Branches {
		base, err := mergeBase(ctx, graph, commit, tip)
		if err != nil {
			return l, err
		}
		if base == "" {
			l.lacksBase = true
			continue
		}
		l.Branches[name], ancestors = base, append(ancestors, base)
	}
	slices.Sort(ancestors)
	for _, ancestor := range slices.Compact(ancestors) {
		way, err := wayTo(ctx, graph, commit, ancestor)
		if err != nil {
			return l, err
		}
		if len(way) <= maxReach {
			l.Through = append(l.Through, way...)
		}
	}
	return l, nil
}

// nearestTags returns the commits that git describe would start from, with --tags and without.
func (l *landmarks) nearestTags(ctx context.Context, graph git.Repo, commit string, tags refs) (found []string, err error) {
	tagged, annotated := map[string]bool{}, map[string]bool{}
	for _, name := range tags.names("refs/tags/") {
		id := tags.peeled("refs/tags/" + name)
		tagged[id] = true
		if id != tags.ids["refs/tags/"+name] {
			annotated[id] = true
		}
	}
	first, err := nearestOf(ctx, graph, commit, tagged, maxReach)
	if err != nil || first == "" {
		l.lacksTag = len(tagged) > 0
		return nil, err
	}
	if annotated[first] {
		return []string{first}, nil
	}
	second, err := nearestOf(ctx, graph, commit, annotated, annotatedReach)
	if err != nil || second == "" {
		l.lacksTag = len(annotated) > 0
		return []string{first}, err
	}
	return []string{first, second}, nil
}

// nearestOf returns the candidate that the fewest commits lead from to commit, or "" if none is within reach.
func nearestOf(ctx context.Context, graph git.Repo, commit string, candidates map[string]bool, reach int) (string, error) {
	if len(candidates) == 0 {
		return "", nil
	}
	best, err := latestOf(ctx, graph, commit, candidates, reach)
	if err != nil || best == "" {
		return "", err
	}
	// The latest need not be the nearest, since commits can share a date or have a wrong one.
	way, _, err := commitsBetween(ctx, graph, best, commit)
	for err == nil {
		i := slices.IndexFunc(way, func(id string) bool { return candidates[id] })
		if i < 0 {
			break
		}
		var other []string
		if other, _, err = commitsBetween(ctx, graph, way[i], commit); len(other) >= len(way) {
			break
		}
		best, way = way[i], other
	}
	return best, err
}

var errFound = errors.New("found")

// latestOf stops git at the first candidate, so that a recent tag costs little in a long history.
func latestOf(ctx context.Context, graph git.Repo, commit string, candidates map[string]bool, reach int) (latest string, err error) {
	err = converse(ctx, graph, func(_ io.Writer, out *bufio.Reader) error {
		for lines := bufio.NewScanner(out); lines.Scan(); {
			if candidates[lines.Text()] {
				latest = lines.Text()
				return errFound
			}
		}
		return nil
	}, "rev-list", "--max-count="+strconv.Itoa(reach), commit)
	if latest != "" {
		return latest, nil
	}
	return "", err
}

// mergeBase returns the best ancestor of all the commits, or "" if graph shows none.
func mergeBase(ctx context.Context, graph git.Repo, commits ...string) (string, error) {
	if commits = slices.Compact(commits); len(commits) == 1 {
		return commits[0], nil
	}
	base, err := graph.Line(ctx, append([]string{"merge-base", "--octopus"}, commits...)...)
	if git.ExitCode(err) == 1 {
		return "", nil
	}
	return base, err
}

// wayTo lists the commits whose parents git must see to count those from an ancestor to commit. If a
// branch that was merged since began before the ancestor, the way leads back to where it began.
func wayTo(ctx context.Context, graph git.Repo, commit, ancestor string) ([]string, error) {
	way, boundary, err := commitsBetween(ctx, graph, ancestor, commit)
	if err != nil || len(boundary) < 2 || len(way) > maxReach {
		return way, err
	}
	oldest, err := mergeBase(ctx, graph, boundary...)
	if err != nil || oldest == "" {
		return way, err
	}
	further, _, err := commitsBetween(ctx, graph, oldest, ancestor)
	if len(way)+len(further) > maxReach {
		return way, err
	}
	return append(way, further...), err
}

// commitsBetween lists from..to, up to one more than maxReach, and their parents that are not among them.
func commitsBetween(ctx context.Context, graph git.Repo, from, to string) (commits, boundary []string, err error) {
	if from == to {
		return nil, nil, nil
	}
	out, err := graph.Line(ctx, "rev-list", "--boundary", "--max-count="+strconv.Itoa(maxReach+1), from+".."+to)
	for id := range strings.FieldsSeq(out) {
		if outside, ok := strings.CutPrefix(id, "-"); ok {
			boundary = append(boundary, outside)
		} else {
			commits = append(commits, id)
		}
	}
	return commits, boundary, err
}

// within returns the branches that point at one of these commits.
func (o origin) within(commits map[string]bool) origin {
	o.Branches = maps.Clone(o.Branches)
	maps.DeleteFunc(o.Branches, func(_, id string) bool { return !commits[id] })
	return o
}

// hasValidBranches reports whether its names and ids can be given to git.
func (o origin) hasValidBranches() bool {
	for name, id := range o.Branches {
		if !validRef(name) || !isObjectID(id) {
			return false
		}
	}
	return o.Default == "" || validRef(o.Default)
}

// pushed returns the origin as it is once branch, at commit, has been pushed to it if it was not there.
func (o origin) pushed(branch, commit string) origin {
	branches := map[string]string{}
	maps.Copy(branches, o.Branches)
	delete(branches, "HEAD")
	if o.Default == "" {
		o.Default = branch
	}
	clashes := branch == "HEAD" || strings.HasPrefix(branch, o.Default+"/") || strings.HasPrefix(o.Default, branch+"/")
	if branches[branch] == "" && !clashes {
		branches[branch] = commit
	}
	o.Branches = branches
	return o
}

// usualDefaults are the names that a default branch is looked for under, where nothing names it.
var usualDefaults = []string{"main", "master", "trunk"}

// defaultIn picks the default branch from a repository's refs: the first of the names, or of the usual
// ones, below the first prefix that has any.
func defaultIn(all refs, names []string, prefixes ...string) origin {
	for _, prefix := range prefixes {
		for _, name := range slices.Concat(names, usualDefaults) {
			if id := all.ids[prefix+name]; id != "" && validRef(name) {
				return origin{Default: name, Branches: map[string]string{name: id}}
			}
		}
	}
	return origin{Branches: map[string]string{}}
}
