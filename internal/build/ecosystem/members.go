package ecosystem

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// members are the directories that a project builds along with itself, as globs from the top of the workspace.
type members struct{ include, exclude []string }

// members reads globs that start at the project. One that starts with ! excludes.
func (p project) members(globs ...string) (m members) {
	for _, glob := range globs {
		if excluded, ok := strings.CutPrefix(glob, "!"); ok {
			m.exclude = append(m.exclude, p.glob(excluded))
		} else {
			m.include = append(m.include, p.glob(glob))
		}
	}
	return m
}

func (m members) has(dir string) bool {
	matches := func(glob string) bool {
		matched, _ := doublestar.Match(glob, dir) // What is no pattern names no member.
		return matched
	}
	return slices.ContainsFunc(m.include, matches) && !slices.ContainsFunc(m.exclude, matches)
}

// owners returns, by name, the projects that are part of another, with the one that each is part of.
func owners(all []found) map[string]found {
	owner := map[string]found{}
	for _, root := range all {
		family := root.row.family
		if root.place >= fixture {
			continue
		}
		var listed members
		if family.members != nil {
			listed = family.members(root.project)
		}
		for _, f := range all {
			if f.row.family != family || f.dir == root.dir || f.holds(root.dir) {
				continue
			}
			_, owned := owner[f.name()]
			_, rootIsOwned := owner[root.name()]
			// Two that list each other must not both drop out.
			if owned || rootIsOwned && !root.holds(f.dir) && ownerOf(owner, root).dir == f.dir {
				continue
			}
			if listed.has(f.dir) || family.absorbs != nil && root.holds(f.dir) && family.absorbs(root.project, f) {
				owner[f.name()] = root
			}
		}
	}
	return owner
}

// ownerOf returns the outermost project that f is part of, or f.
func ownerOf(owner map[string]found, f found) found {
	for range len(owner) {
		next, owned := owner[f.name()]
		if !owned {
			break
		}
		f = next
	}
	return f
}

// tomlWorkspace is how Cargo and uv list members.
type tomlWorkspace struct {
	Members []string `toml:"members"`
	Exclude []string `toml:"exclude"`
}

func (w tomlWorkspace) of(p project) members {
	return members{include: p.members(w.Members...).include, exclude: p.members(w.Exclude...).include}
}
