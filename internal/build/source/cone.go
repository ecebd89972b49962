package source

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// cone is the directories of a sparse checkout, sorted and none inside another. Empty is everything.
type cone []string

func newCone(dirs []string) (cone, error) {
	var all, c cone
	for _, dir := range dirs {
		clean := path.Clean(strings.TrimLeft(dir, "/"))
		if clean == ".." || strings.HasPrefix(clean, "../") || strings.ContainsFunc(clean, unicode.IsControl) {
			return nil, fault("sparse", "%q is not a directory of the repository; write one like services/api", dir)
		}
		all = append(all, clean)
	}
	if slices.Contains(all, ".") {
		return nil, nil
	}
	slices.Sort(all)
	for _, dir := range all {
		if !c.covers(dir) {
			c = append(c, dir)
		}
	}
	return c, nil
}

func (c cone) covers(name string) bool {
	return slices.ContainsFunc(c, func(dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") })
}

// holds reports whether a file is checked out. As in git, so are the files beside each directory
// and beside its parents.
func (c cone) holds(name string) bool {
	parent := name[:strings.LastIndex(name, "/")+1]
	return len(c) == 0 || c.covers(name) || slices.ContainsFunc(c, func(dir string) bool { return strings.HasPrefix(dir, parent) })
}

// patterns is the text of info/sparse-checkout.
func (c cone) patterns() string {
	text := "/*\n!/*/\n"
	seen := map[string]bool{}
	for _, dir := range c {
		dir = globEscape(dir)
		for i := range len(dir) {
			if dir[i] == '/' && !seen[dir[:i]] {
				seen[dir[:i]] = true
				text += "/" + dir[:i] + "/\n!/" + dir[:i] + "/*/\n"
			}
		}
		text += "/" + dir + "/\n"
	}
	return text
}
