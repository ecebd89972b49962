package ecosystem

import (
	"slices"
	"strings"
)

func byPackageName(all []found) map[string]found {
	named := map[string]found{}
	for _, f := range all {
		if nameOf := f.row.family.packageName; nameOf != nil && f.place < foreign {
			named[nameOf(f.project)] = f
		}
	}
	delete(named, "")
	return named
}

// needsOf returns the directories of the repository's other projects that f depends on, at any remove.
func (p *planner) needsOf(f found) (dirs []string) {
	seen := map[string]bool{f.name(): true}
	for queue := []found{f}; len(queue) > 0; queue = queue[1:] {
		for _, needed := range p.directNeedsOf(queue[0]) {
			if !seen[needed.name()] {
				seen[needed.name()], queue, dirs = true, append(queue, needed), append(dirs, needed.dir)
			}
		}
	}
	slices.Sort(dirs)
	return dirs
}

// directNeedsOf goes by the names that stand in a project's manifest.
func (p *planner) directNeedsOf(f found) []found {
	needs, known := p.needs[f.name()]
	if known {
		return needs
	}
	manifest := string(f.read(f.row.family.markers[0]))
	for word := range strings.FieldsFuncSeq(manifest, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"", r) }) {
		if needed, ok := p.named[word]; ok && needed.row.family == f.row.family {
			needs = append(needs, needed)
		}
	}
	p.needs[f.name()] = needs
	return needs
}
